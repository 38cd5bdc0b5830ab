"""Labels, and the names that their classes go by."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Label = str | int | float | bool
LabelNames = Mapping[Any, str | None] | Sequence[str | None]

NAMES_REMEDY = "Supply them in dataset.yaml, as in `label_names: {0: complaint, 1: praise}`."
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


def readable(label: str) -> str:
    """`card_arrival` and `CardArrival` as words."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[_/]+|(?<=\w)-(?=\w)", " ", label.removeprefix("__label__"))
    return " ".join(words.split())


def class_names(keys: Iterable[str], label_names: LabelNames | None = None) -> dict[str, str | None]:
    """The name of each class: the one given, else its label in words, else None for a bare code."""
    given = named_keys(label_names)
    names: dict[str, str | None] = {}
    for key in keys:
        name = readable(given.get(key, given.get(key.lower(), key)) or "")
        names[key] = None if _CODE.fullmatch(name.lower()) else name
    return names


def named_keys(label_names: LabelNames | None) -> dict[str, str | None]:
    pairs = label_names.items() if isinstance(label_names, Mapping) else enumerate(label_names or ())
    return {label_key(label): name for label, name in pairs}
