"""Writing a file's rows with augmented copies, in constant memory."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from autoaug.augmenter import Augmenter
from autoaug.data.config import DatasetConfig, Text, load_config
from autoaug.data.formats import GUESSED
from autoaug.data.layout import Layout
from autoaug.data.readers import Record, Table, file_format, find_column, read_file
from autoaug.data.writers import arrow_schema, write_file
from autoaug.errors import UserError, listed
from autoaug.labels import label_key
from autoaug.policy import Policy
from autoaug.progress import Progress
from autoaug.tasks import TASKS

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
    """A file that can be read again and again. With `by_class`, a row's label matters to its copies."""

    open: Callable[[], Table]
    layout: Layout
    by_class: bool

    def rows(self) -> Iterator[tuple[Record, Any, Any, str | None]]:
        """Each record with its text, its label and its class's key, which is None if it cannot be augmented."""
        table, layout = self.open(), self.layout
        labelled, one = layout.label is not None, layout.task.one_label
        for place, record in table.records:
            text, label = layout.read(table, place, record)
            usable = text is not None and not (labelled and label is None)
            yield record, text, label, None if not usable else label_key(label) if self.by_class and one else ""


def apply_policy(
    policy: Policy,
    file: Path,
    out: Path,
    progress: Progress,
    *,
    copies: int | None = None,
    seed: int = 0,
    text: Sequence[str] = (),
    label: str | None = None,
    dataset: Path | None = None,
    balance: bool = False,
    originals: bool = True,
    text_only: bool = False,
) -> Summary:
    kind = file_format(out, written=True)
    if policy.feature_steps and not text_only:
        raise UserError(
            f"The policy's steps {listed(dict.fromkeys(step.op for step in policy.feature_steps))} act inside the "
            "model, so a file cannot hold them. Train with FeatureTrainer, or leave them out with --text-only."
        )
    policy = policy.text_only()
    if out.is_dir():
        raise UserError(f"{out}: this is a folder. Name a file with --out.")
    if file.suffix.lower() in (".yaml", ".yml"):
        raise UserError(f"{file}: these are settings. Name the file of rows here, and give this one as --dataset.")
    config = load_config(dataset) if dataset else None if text else _guessed(file)
    sources = [s for s in (config.train, config.test, config.unlabeled) if s and s.file] if config else []
    inputs = {source.file: source for source in sources if source.file and source.file.exists()}
    if out.exists() and any(path.exists() and out.samefile(path) for path in [file, *inputs]):
        raise UserError(f"{out}: this is an input, which would be lost. Name another file with --out.")
    named = Text.model_validate(text) if text else config.text if config else None
    by_class = balance or policy.needs("labels")
    options = next((source for path, source in inputs.items() if file.exists() and file.samefile(path)), GUESSED)
    opened = partial(read_file, file, named.first if named else "text", options)
    given = (label or config.label, config.task, config.label_names) if config else (label, None, None)
    layout = Layout.of(
        table := opened(),
        named,
        *given,
        settings=("--text or --dataset", "--label or --dataset"),
        needs_labels=by_class,
    )
    if layout.label:
        policy.require_kept_labels()
    if balance and not layout.task.one_label:
        raise UserError(f"--balance is for rows with one label each, and the task is {layout.task.name}.")
    source = _Source(opened, layout if by_class or layout.task.has_spans else replace(layout, label=None), by_class)

    progress.stage("Reading")
    counts, characters, found = Counter[str | None](), 0, dict.fromkeys(table.columns)
    for record, row_text, _, key in source.rows():
        counts[key] += 1
        characters += _size(row_text)
        if not record.keys() <= found.keys():
            found |= dict.fromkeys(record)
    columns = list(found)
    if clash := [name for name in ADDED if find_column(name, columns)]:
        raise UserError(
            f"{file}: it has a column {clash[0]!r}, which would be replaced. Rename it, or use the original file."
        )
    if not counts.keys() - {None}:
        raise UserError(
            f"{file}: no row has a text{' and a label' if source.layout.label else ''}. Is it the right file?"
        )
    # A generator's requests are counted when it is fitted, so it is fitted on every row.
    every = 1 if any(step.operation.costly for step in policy.steps) else characters // _FIT_CHARACTERS + 1
    augment = _fit(policy, source, dataset, every)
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


def _guessed(file: Path) -> DatasetConfig | None:
    """The settings that `init` would write, for a file whose columns have none of the usual names."""
    table = read_file(file, "text")
    if any(all(map(table.find, task.text_columns)) for task in TASKS):
        return None
    try:
        return load_config(file)
    except UserError:
        # The message about the missing column says better what to do.
        return None


def _size(text: Any) -> int:
    return _ROW_OVERHEAD + (len(text) if isinstance(text, str) else sum(map(len, text or ())))


def _fit(policy: Policy, source: _Source, dataset: Path | None, every: int) -> Augmenter:
    texts, labels, seen, layout = [], [], Counter[str](), source.layout
    for _, text, label, key in source.rows():
        if key is not None:
            # The first rows of every class are taken, so that a rare one is not thinned out.
            if seen[key] % every == 0 or seen[key] < 20:
                texts.append(text)
                labels.append(label)
            seen[key] += 1
            if not policy.learns:
                break
    names = None if dataset else source.open().class_names.get(layout.label or "")
    return policy.fit(
        texts, labels if layout.label else None, task=layout.task.name, dataset=dataset, label_names=names
    )


# An output row: its record, text, label and key, the row that it comes from, and which copy it is (-1: the original).
_Pending = tuple[Record, Any, Any, str | None, int, int]


def _pending(
    source: _Source, counts: Counter[str | None], wanted: dict[str | None, int], originals: bool
) -> Iterator[list[_Pending]]:
    batch: list[_Pending] = []
    seen, size = dict.fromkeys(counts, 0), 0
    for row, (record, text, label, key) in enumerate(source.rows()):
        # A class's copies are spread evenly over its rows.
        copies = (seen[key] + 1) * wanted[key] // counts[key] - seen[key] * wanted[key] // counts[key]
        seen[key] += 1
        for copy in range(-originals, copies):
            batch.append((record, text, label, key, row, copy))
            size += _size(text)
            if size > _BATCH_CHARACTERS:
                yield batch
                batch, size = [], 0
    yield batch


def _finished(batch: list[_Pending], source: _Source, augment: Augmenter, seed: int, summary: Summary) -> list[Record]:
    records = [{**record, "source_row": row, "augmented": copy >= 0} for record, _, _, _, row, copy in batch]
    todo = [n for n, (_, _, _, key, _, copy) in enumerate(batch) if copy >= 0 and key is not None]
    ids = [batch[n][4] + batch[n][5] * _COPY_STRIDE for n in todo]
    made = augment.examples([batch[n][1] for n in todo], [batch[n][2] for n in todo], seed=seed, rows=ids)
    summary.unchanged += sum(key is None and copy >= 0 for _, _, _, key, _, copy in batch)
    for n, text, label in zip(todo, *made, strict=True):
        if text == batch[n][1]:
            summary.unchanged += 1
        else:
            records[n] |= source.layout.changes(batch[n][0], text, label)
    return records
