"""A dataset.yaml for a data file, from the names and the cells of its columns."""

import os
from pathlib import Path
from typing import Any

from autoaug.data.columns import PAIRS, filled, find_column, is_multilabel, label_columns, label_parts, text_columns
from autoaug.data.readers import Record, Table, read_file
from autoaug.errors import UserError, listed
from autoaug.labels import class_names, label_key
from autoaug.plain_yaml import one_line

_SAMPLE, _MOST_NAMES = 2000, 30
_TASKS = [
    ("tagging", {"text": "tokens", "label": "tags"}),
    ("tagging", {"text": "tokens", "label": "ner_tags"}),
    ("tagging", {"text": "text", "label": "spans"}),
    ("qa", {"question": "question", "context": "context", "answers": "answers"}),
]
_COMMENTS = {
    "train": "The training rows. Paths are relative to this file.",
    "task": "What the model learns from these columns.",
    "text": "The column of texts, or two for pairs.",
    "label": "The column of labels.",
}
_OPTIONAL = """
# Rows that are measured once, after the choice is made. Without them, the gain is cross-validated.
# test: test.csv

# The texts' language, and terms that no operation may change.
# language: en
# protect: [credit card]

# How long to search: a number of trials, or {minutes: 10}.
# search: {trials: 100}
"""


def guess_settings(path: Path) -> dict[str, Any]:
    """The keys of a dataset.yaml in the file's folder."""
    return _guess(path, path.name)[0]


def init(path: Path, out: Path | None = None) -> Path:
    """Writes a commented dataset.yaml, beside the data unless `out` names a file or a folder."""
    out = out or path.parent
    out = out / "dataset.yaml" if out.is_dir() or not out.suffix else out
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise UserError(f"{out}: settings are written as YAML. Give --out a name that ends in .yaml.")
    relative = os.path.relpath(path.parent.resolve() / path.name, out.parent.resolve())
    settings, records = _guess(path, Path(relative).as_posix())
    parts = [f"# {_COMMENTS[key]}\n{key}: {one_line(value)}\n" for key, value in settings.items()]
    content = ("\n".join(parts + _names_to_give(settings, records)) + _OPTIONAL).encode()
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        with out.open("xb") as file:
            file.write(content)
    except FileExistsError:
        raise UserError(f"{out}: this file is there already. Remove it, or name another with --out.") from None
    return out


def _guess(path: Path, name: str) -> tuple[dict[str, Any], list[Record]]:
    table = read_file(path, "text")
    records = _sample(table)
    train = {"file": name, "header": False} if table.headerless else name
    return {"train": train} | (_named_task(table) or _classification(table, records)), records


def _sample(table: Table) -> list[Record]:
    """Evenly from the whole file, since many are sorted by label."""
    records, every = [], 1
    for n, (_, record) in enumerate(table.records):
        if n % every == 0:
            records.append(record)
        if len(records) == 2 * _SAMPLE:
            records, every = records[::2], 2 * every
    if not records:
        raise UserError(f"{table.source}: it has a header and no rows. Is it the right file?")
    return records


def _named_task(table: Table) -> dict[str, Any] | None:
    for task, names in _TASKS:
        columns = {key: find_column(name, table.columns) for key, name in names.items()}
        if all(columns.values()):
            return {"task": task} | (columns if task == "tagging" else {})
    return None


def _classification(table: Table, records: list[Record]) -> dict[str, Any]:
    pairs = ([column for name in pair if (column := find_column(name, table.columns))] for pair in PAIRS)
    texts = next((pair for pair in pairs if len(pair) == 2), None)
    texts = texts or [_only(table, "text", text_columns(table.columns, records))]
    others = [name for name in table.columns if name not in texts]
    varying = [name for name in others if len(set(map(str, filled(records, name)))) > 1]
    label = _only(table, "label", label_columns(varying, records) or label_columns(others, records))
    task = {"task": "multilabel"} if is_multilabel(records, label) else {}
    return task | {"text": texts if len(texts) > 1 else texts[0], "label": label}


def _only(table: Table, key: str, candidates: list[str]) -> str:
    if len(candidates) == 1:
        return candidates[0]
    problem = (
        f"the {key} could be in any of the columns {listed(candidates)}"
        if candidates
        else f"none of the columns {listed(table.columns)} looks like the {key}"
    )
    raise UserError(
        f"{table.source}: {problem}. Write a dataset.yaml beside it with the lines "
        f"`train: {one_line(Path(table.source).name)}`, `text: COLUMN` and `label: COLUMN`.{table.hint}"
    )


def _names_to_give(settings: dict[str, Any], records: list[Record]) -> list[str]:
    """A `label_names` line to fill in, if the labels are bare codes."""
    if settings.get("task") in ("tagging", "qa"):
        return []
    values = filled(records, settings["label"])
    labels = [part for value in values for part in label_parts(value)] if "task" in settings else values
    names = class_names({label_key(label).strip() for label in labels})
    codes = sorted((key for key, name in names.items() if not name), key=lambda key: (len(key), key))
    if not 0 < len(codes) <= _MOST_NAMES:
        return []
    return [
        "# Put a name in place of each null, unless the file stores them. Class names often help most.\n"
        f"# label_names: {one_line(dict.fromkeys(codes))}\n"
    ]
