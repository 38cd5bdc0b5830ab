"""Writing a file's rows with augmented copies, in constant memory."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from autoaug.augmenter import Augmenter
from autoaug.data.config import load_config
from autoaug.data.dataset import JOINER, cell_label, cell_text, joined
from autoaug.data.readers import Record, Table, file_format, find_column, read_file
from autoaug.data.writers import arrow_schema, write_file
from autoaug.errors import UserError
from autoaug.labels import label_key
from autoaug.policy import Policy
from autoaug.progress import Progress

ADDED = {"source_row": int, "augmented": bool}
# Operations learn from an even sample of about this much text, and this much is in memory at a time.
_FIT_CHARACTERS, _BATCH_CHARACTERS = 4_000_000, 400_000
_ROW_OVERHEAD = 50
# Copy c of row r has the id r + c * this, so the first copy is what a plain call on all rows gives.
_COPY_STRIDE = 2**40


@dataclass
class Summary:
    """`skipped` counts the rows that lack a text, or a label that is needed."""

    rows: int = 0
    copies: int = 0
    unchanged: int = 0
    skipped: int = 0


@dataclass
class _Source:
    """A file that can be read again and again. `label` is None if labels are not needed."""

    path: Path
    text: Sequence[str]
    label: str | None
    columns: dict[str, None] = field(default_factory=dict)

    def open(self) -> Table:
        table = read_file(self.path, self.text[0])
        self.text = [table.column(name, "--text") for name in self.text]
        self.label = self.label and table.column(self.label, "--label")
        self.columns |= dict.fromkeys(table.columns)
        return table

    def rows(self) -> Iterator[tuple[Record, str, str | None]]:
        """Each record with its text and its label's key, which is None for a row that cannot be augmented."""
        table = self.open()
        for place, record in table.records:
            if len(self.text) == 1:
                text = cell_text(table, place, record, self.text[0])
            else:
                text = joined(cell_text(table, place, record, column) for column in self.text)
            label = cell_label(table, place, record, self.label) if self.label else ""
            yield record, text, None if label is None or not text or text.isspace() else label_key(label)


def apply_policy(
    policy: Policy,
    file: Path,
    out: Path,
    progress: Progress,
    *,
    copies: int | None = None,
    seed: int = 0,
    text: str | None = None,
    label: str | None = None,
    dataset: Path | None = None,
    balance: bool = False,
    originals: bool = True,
) -> Summary:
    kind = file_format(out)
    if out.is_dir():
        raise UserError(f"{out}: this is a folder. Name a file with --out.")
    config = load_config(dataset) if dataset else None
    inputs = (
        [file, *(source.file for source in (config.train, config.test) if source and source.file)] if config else [file]
    )
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise UserError(f"{out}: this is an input, which would be lost. Name another file with --out.")
    label = (label or (config.label if config else "label")) if balance or policy.needs("labels") else None
    source = _Source(file, [text] if text else config.text.join if config else ["text"], label)

    progress.stage("Reading")
    counts, characters = Counter[str | None](), 0
    for record, row_text, key in source.rows():
        counts[key] += 1
        characters += len(row_text) + _ROW_OVERHEAD
        if not record.keys() <= source.columns.keys():
            source.columns |= dict.fromkeys(record)
    columns = list(source.columns)
    if clash := [name for name in ADDED if find_column(name, columns)]:
        raise UserError(
            f"{file}: it has a column {clash[0]!r}, which would be replaced. Rename it, or use the original file."
        )
    if not counts.keys() - {None}:
        raise UserError(f"{file}: no row has a text{' and a label' if label else ''}. Is it the right file?")
    augment = _fit(policy, source, dataset, every=characters // _FIT_CHARACTERS + 1)
    schema = arrow_schema(source.open(), columns, **ADDED) if kind == "parquet" else None

    copies = (0 if balance else 1) if copies is None else copies
    largest = max(count for key, count in counts.items() if key is not None)
    wanted = {
        key: largest * (1 + copies) - count if balance and key is not None else count * copies
        for key, count in counts.items()
    }
    summary = Summary(counts.total(), sum(wanted.values()), 0, counts[None])
    progress.plan(summary.copies + summary.rows * originals)
    progress.stage("Writing")

    def batches() -> Iterator[list[Record]]:
        for batch in _pending(source, counts, wanted, originals):
            yield _finished(batch, source, augment, seed, summary)
            progress.advance(len(batch))

    write_file(out, [*columns, *ADDED], batches(), schema)
    return summary


def _fit(policy: Policy, source: _Source, dataset: Path | None, every: int) -> Augmenter:
    texts, keys, seen = [], [], Counter[str]()
    if policy.learns:
        for _, text, key in source.rows():
            if key is not None:
                # The first rows of every class are taken, so that a rare one is not thinned out.
                if seen[key] % every == 0 or seen[key] < 20:
                    texts.append(text)
                    keys.append(key)
                seen[key] += 1
    names = None if dataset else source.open().class_names.get(source.label or "")
    return policy.fit(texts, keys if source.label else None, dataset=dataset, label_names=names)


# An output row: its record, text and label, the row that it comes from, and which copy it is (-1: the original).
_Pending = tuple[Record, str, str | None, int, int]


def _pending(
    source: _Source, counts: Counter[str | None], wanted: dict[str | None, int], originals: bool
) -> Iterator[list[_Pending]]:
    batch: list[_Pending] = []
    seen, size = dict.fromkeys(counts, 0), 0
    for row, (record, text, key) in enumerate(source.rows()):
        # A class's copies are spread evenly over its rows.
        copies = (seen[key] + 1) * wanted[key] // counts[key] - seen[key] * wanted[key] // counts[key]
        seen[key] += 1
        for copy in range(-originals, copies):
            batch.append((record, text, key, row, copy))
            size += len(text) + _ROW_OVERHEAD
            if size > _BATCH_CHARACTERS:
                yield batch
                batch, size = [], 0
    yield batch


def _finished(batch: list[_Pending], source: _Source, augment: Augmenter, seed: int, summary: Summary) -> list[Record]:
    records = [{**record, "source_row": row, "augmented": copy >= 0} for record, _, _, row, copy in batch]
    todo = [n for n, (_, _, key, _, copy) in enumerate(batch) if copy >= 0 and key is not None]
    ids = [batch[n][3] + batch[n][4] * _COPY_STRIDE for n in todo]
    new_texts = augment([batch[n][1] for n in todo], [batch[n][2] for n in todo], seed=seed, rows=ids)
    summary.unchanged += sum(key is None and copy >= 0 for _, _, key, _, copy in batch)
    for n, new in zip(todo, new_texts, strict=True):
        if new == batch[n][1]:
            summary.unchanged += 1
        elif len(source.text) == 1:
            records[n][source.text[0]] = new
        else:
            records[n] |= _unjoined(batch[n][0], source.text, batch[n][1], new)
    return records


def _unjoined(record: Record, columns: Sequence[str], old: str, new: str) -> dict[str, Any]:
    """Edits keep line breaks, so each column gets its lines back. A rewritten text goes in the first column."""
    used = [column for column in columns if str(record.get(column) or "").strip()]
    lines = new.split(JOINER)
    if len(lines) != old.count(JOINER) + 1:
        return dict.fromkeys(used, "") | {used[0]: new}
    parts = {}
    for column in used:
        count = str(record[column]).count(JOINER) + 1
        parts[column], lines = JOINER.join(lines[:count]), lines[count:]
    return {column: part for column, part in parts.items() if part != str(record[column])}
