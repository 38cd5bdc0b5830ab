"""Which columns of a table hold its examples, and what task they are of."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from types import NoneType
from typing import Any, Self

from autoaug.data.config import Text
from autoaug.data.readers import Record, Table
from autoaug.errors import UserError
from autoaug.labels import named_keys
from autoaug.tasks import CLASSIFICATION, TASKS, Task, TaskName, Tokens, task_of
from autoaug.tasks.base import as_text
from autoaug.tasks.cells import structure

JOINER = "\n"
_ROWS_TO_JUDGE = 200


@dataclass(frozen=True)
class Layout:
    """With `joined`, the text columns are read as one text. `label` is None if labels are not to be read.

    `per_token` are further columns with an entry for each token, which an edit leaves meaningless.
    """

    task: Task
    text: tuple[str, ...]
    label: str | None
    joined: bool = False
    hidden_label: int | None = None
    per_token: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        table: Table,
        text: Text | None,
        label: str | None,
        task: TaskName | None,
        names: Mapping[str, str | None] | None,
        *,
        settings: tuple[str, str] = ("`text` in dataset.yaml", "`label` in dataset.yaml"),
        needs_labels: bool = True,
    ) -> Self:
        """What is not given follows from the table. `settings` say where the user names the text and the label."""
        if tags := table.find("ner_tags"):
            table.aliases.setdefault("tags", tags)
        joined = bool(text and len(text.join) > 1)
        named = text.pair or text.join if text else None
        usual = _usual(table, task, 1 if joined or not named else len(named), named, label)
        columns = tuple(table.column(name, settings[0]) for name in named or usual.text_columns)
        wanted = label or usual.label_column
        # Spans move with their text, so they are read even where no step needs labels.
        there = label or needs_labels or usual.has_spans or table.find(wanted)
        label = table.column(wanted, settings[1]) if there else None
        if label in columns:
            raise UserError(f"{table.source}: {label!r} is named as both the text and the label. Change one.")
        top = list(islice(table.records, _ROWS_TO_JUDGE))
        table.records = chain(top, table.records)
        names = named_keys(table.class_names.get(label or "")) | dict(names or {})
        found = _task(usual, task, names, [record for _, record in top], columns[:1] if joined else columns, label)
        if len(found.text_columns) != (1 if joined else len(columns)) or (joined and found.has_spans):
            raise UserError(
                f"{table.source}: the task {found.name} takes the text from {' and '.join(found.text_columns)}. "
                f"Name {('one column', 'two columns')[len(found.text_columns) - 1]} with {settings[0]}."
            )
        others = [name for name in table.columns if name not in (*columns, label)] * isinstance(found, Tokens)
        per_token = tuple(
            name
            for name in others
            if all(_count(row.get(name)) == _count(row.get(columns[0])) for _, row in top)
            and any(isinstance(structure(row.get(name)), list) for _, row in top)
        )
        # Hugging Face datasets mark a hidden label with -1.
        return cls(found, columns, label, joined, -1 if label in table.class_names else None, per_token)

    def read(self, table: Table, place: int, record: Record) -> tuple[Any, Any]:
        """The row's text and label, each None if it has none."""
        first, label = record.get(self.text[0]), record.get(self.label or "")
        # The usual row, on which `apply` spends much of its time.
        if self.task is CLASSIFICATION and type(first) is str and not self.joined and type(label) in (str, NoneType):
            return first if first.strip() else None, (label and label.strip()) or None if self.label else None
        try:
            cells = [record.get(column) for column in self.text]
            text = self.task.text_from([_joined(cells)] if self.joined else cells)
            label = self.task.label_from(record.get(self.label)) if self.label else None
            if not self.task.one_label and text is not None and label is not None:
                self.task.spans(text, label)
                self.task.classes(text, label)
        except UserError as error:
            raise UserError(f"{table.source}: {table.place} {place}: {error}") from None
        return text, None if self.hidden_label is not None and label == self.hidden_label else label

    def stored_text(self, record: Mapping[str, Any]) -> Any:
        """Of a row that is held in Python, and needs no parsing."""
        cells = [record[column] for column in self.text]
        return _joined(cells) if self.joined else cells[0] if len(cells) == 1 else tuple(cells)

    def changes(self, record: Mapping[str, Any], text: Any, label: Any) -> Record:
        """The cells that hold this augmented example in place of the record's."""
        if self.joined:
            return _unjoined(record, self.text, text)
        if self.task is CLASSIFICATION:
            return {self.text[0]: text}
        cells = dict(zip(self.text, text if len(self.text) > 1 else [text], strict=True))
        if self.task.has_spans and self.label:
            cells[self.label] = label
        edited = self.per_token and list(text) != list(self.task.text_from([record[self.text[0]]]))
        stale = dict.fromkeys(self.per_token if edited else ())
        return {column: _spelled_like(record[column], cell) for column, cell in cells.items()} | stale


def _usual(table: Table, task: TaskName | None, count: int, text: Sequence[str] | None, label: str | None) -> Task:
    """The task whose usual columns the table has."""

    def has(names: Sequence[str]) -> bool:
        return all(map(table.find, names))

    options = [one for one in TASKS if task in (None, one.name) and (not text or len(one.text_columns) == count)]
    # A question and a context that are named in the settings may be a plain pair.
    options.sort(key=lambda one: bool(text and label) and one.has_spans)
    whole = [one for one in options if has([*(text or one.text_columns), label or one.label_column])]
    unlabelled = [one for one in options if not one.has_spans and has(text or one.text_columns)]
    named = [one for one in TASKS if one.name == task]
    # Editing a context by itself would leave its answers pointing at nothing.
    moved = [one for one in TASKS if one.has_spans and one.text_columns[-1] in (text or ()) and has([one.label_column])]
    return [*whole, *moved, *unlabelled, *named, CLASSIFICATION][0]


def _task(
    usual: Task,
    name: TaskName | None,
    names: Mapping[str, str | None],
    records: Sequence[Record],
    text: Sequence[str],
    label: str | None,
) -> Task:
    cells = [structure(record.get(label or "")) for record in records]
    cell = next((cell for cell in cells if isinstance(cell, list | dict) and cell), None)
    if usual.has_spans:
        name = name or usual.name
    elif usual.name == "multilabel" and not name and any(isinstance(cell, str) and "," in cell for cell in cells):
        name = "multilabel"
    first = next((record[text[0]] for record in records if record.get(text[0])), "")
    tokens = usual.text_columns == ("tokens",) and text[0].strip().lower() == "tokens"
    tokens |= isinstance(cell, list) and isinstance(structure(first), list)
    return task_of([""] if tokens or len(text) > 1 else "", cell, name, names)


def _count(cell: Any) -> int | None:
    return len(items) if isinstance(items := structure(cell), list) else None


def _joined(cells: Sequence[Any]) -> str:
    return JOINER.join(part for part in map(as_text, cells) if part.strip())


def _spelled_like(old: Any, new: Any) -> Any:
    """What came as a string, in JSON or with spaces between its items, goes back that way."""
    if isinstance(new, str) or not isinstance(old, str):
        return new
    return " ".join(map(str, new)) if isinstance(structure(old), str) else json.dumps(new, ensure_ascii=False)


def _unjoined(record: Mapping[str, Any], columns: Sequence[str], new: str) -> Record:
    """Edits keep line breaks, so each column gets its lines back. A rewritten text goes in the first column."""
    old = {column: part for column in columns if (part := as_text(record.get(column))).strip()}
    lines = new.split(JOINER)
    if len(lines) != JOINER.join(old.values()).count(JOINER) + 1:
        return dict.fromkeys(old, "") | {next(iter(old)): new}
    parts = {}
    for column, part in old.items():
        count = part.count(JOINER) + 1
        parts[column], lines = JOINER.join(lines[:count]), lines[count:]
    return {column: part for column, part in parts.items() if part != old[column]}
