"""Labels, and the names that their classes go by."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from autoaug.errors import UserError, listed

Label = str | int | float | bool
LabelNames = Mapping[Any, str | None] | Iterable[str | None]

NAMES_REMEDY = (
    "Supply them in dataset.yaml, as in `label_names: {0: complaint, 1: praise}`, or in Python as `label_names=`."
)
_MISSING = ("None", "nan", "<NA>")
_CODE = re.compile(
    r"[-+\d .]*|(?:label|class|category|cat|cluster|topic|type|group)? ?(?:[a-z]?[\d .]*|[a-z]{1,3} ?\d[\d .]*)"
    r"|true|false|yes|no",
)


def plain(values: Iterable[Any]) -> list[Any]:
    """A list of Python values from a list, an array, a tensor, a Series or a dataset's column."""
    return values.tolist() if hasattr(values, "tolist") else list(values)


def label_key(label: Any) -> str:
    """The same string for 1, 1.0, "1" and an array's 1, since a label changes type between files."""
    if hasattr(label, "item"):
        label = label.item()
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def label_keys(labels: Iterable[Any], count: int) -> list[str]:
    keys = [label if type(label) is str else _checked_key(label) for label in plain(labels)]
    if len(keys) != count:
        raise UserError(f"There are {count} texts and {len(keys)} labels. Give one label for each text.")
    return keys


def _checked_key(label: Any) -> str:
    several = isinstance(label, list | tuple | dict) or bool(getattr(label, "shape", ()))
    if several or str(label) in _MISSING:
        raise UserError(f"A row has the label {label!r}. Give each row one label, or leave the row out.")
    return label_key(label)


def spellings(key: str) -> list[str]:
    """The keys of `label_names` that can mean a label."""
    return [key, key.lower(), {"true": "1", "false": "0"}.get(key.lower(), key)]


def readable(label: str) -> str:
    """`card_arrival` and `CardArrival` as words."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[_/]+|(?<=\w)-(?=\w)", " ", label.removeprefix("__label__"))
    return " ".join(words.split())


def class_names(keys: Iterable[str], label_names: LabelNames | None = None) -> dict[str, str | None]:
    """The name of each class: the one given, else its label in words, else None for a bare code."""
    given = named_keys(label_names)
    entries = {key: next((form for form in spellings(key) if form in given), None) for key in keys}
    names: dict[str, str | None] = {}
    for key, entry in entries.items():
        name = readable((key if entry is None else given[entry]) or "")
        names[key] = None if _CODE.fullmatch(name.lower()) else name
    # A name left over while a code goes without one is a list that counts from 0 for labels that do not.
    unnamed = [key for key, entry in entries.items() if entry is None and not names[key]]
    if unnamed and (unused := [entry for entry in given if entry not in entries.values()]):
        raise UserError(
            f"label_names has names for {listed(unused)}, which are not labels, and none for {listed(unnamed)}. "
            "Write it as a mapping from each label to its name."
        )
    return names


def named_keys(label_names: LabelNames | None) -> dict[str, str | None]:
    pairs = (
        label_names.items()
        if isinstance(label_names, Mapping)
        else enumerate(() if label_names is None else plain(label_names))
    )
    return {label_key(label): name for label, name in pairs}
