"""Data files as streams of rows."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from autoaug.data.delimited import cells
from autoaug.documents import open_text, require_file
from autoaug.errors import UserError, listed, suggest

Record = dict[str, Any]
FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
}
_TITLE_ROWS = 20


@dataclass
class Table:
    """`records` yields each row with its place: a line of a text file, else a row number."""

    source: str
    columns: list[str]
    records: Iterator[tuple[int, Record]]
    place: str = "line"
    class_names: dict[str, list[str]] = field(default_factory=dict)
    schema: Any = None

    def column(self, name: str, setting: str) -> str:
        found = find_column(name, self.columns)
        if found is None:
            hint = suggest(name, self.columns)
            raise UserError(
                f"{self.source}: there is no column {name!r}. The columns are {listed(self.columns)}. "
                f"{hint + ' ' if hint.startswith('Did') else ''}Name the right one with {setting}"
                f"{'. If those are values, add a header line' if self.place == 'line' else ''}."
            )
        return found


def find_column(name: str, columns: Sequence[str]) -> str | None:
    alike = [column for column in columns if column.strip().casefold() == name.strip().casefold()]
    return name if name in columns else alike[0] if len(alike) == 1 else None


def file_format(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise UserError(f"{path}: the name does not end in a known format. Use one of {listed(FORMATS)}.")
    return FORMATS[path.suffix.lower()]


def read_file(path: Path, wanted: str) -> Table:
    """`wanted` is a column's name, by which a header is told from titles above it."""
    require_file(path)
    kind = file_format(path)
    if kind == "parquet":
        return _parquet(path)
    return _json_lines(path) if kind == "jsonl" else _delimited(path, wanted)


def _first(path: Path, rows: Iterable[Any], count: int) -> list[Any]:
    first = list(islice(rows, count))
    if not first:
        raise UserError(f"{path}: the file is empty. Is it the right one?")
    return first


def _delimited(path: Path, wanted: str) -> Table:
    rows = cells(path)
    top = _first(path, rows, _TITLE_ROWS)
    at = next((n for n, (_, row) in enumerate(top) if find_column(wanted, row) is not None), 0)
    header_line, header = top[at]
    if twice := [name for name in header if name.strip() and header.count(name) > 1]:
        raise UserError(f"{path}: line {header_line}: two columns are named {twice[0]!r}. Rename one.")
    # An unnamed column is kept if it is in use, as the index that pandas writes is.
    columns = [name if name.strip() else f"Unnamed: {n}" for n, name in enumerate(header)]
    while not header[len(columns) - 1].strip() and not any(
        "".join(row[len(columns) - 1 : len(columns)]).strip() for _, row in cells(path)
    ):
        columns.pop()

    def records() -> Iterator[tuple[int, Record]]:
        width = len(columns)
        for line, row in chain(top[at + 1 :], rows):
            if len(row) > width and any(cell.strip() for cell in row[width:]):
                raise UserError(
                    f"{path}: line {line}: there are {len(row)} cells, and the header has {width}. "
                    "Put quotes around a text that holds the separator."
                )
            # Files that were joined end to end repeat their header.
            if row != header:
                yield line, dict(zip(columns, row + [""] * (width - len(row)), strict=False))

    return Table(str(path), columns, records())


def _json_lines(path: Path) -> Table:
    def records() -> Iterator[tuple[int, Record]]:
        with open_text(path) as file:
            for line, text in enumerate(file, 1):
                if text.isspace():
                    continue
                try:
                    record = json.loads(text.removeprefix("\ufeff"))
                except (json.JSONDecodeError, RecursionError):
                    record = None
                if not isinstance(record, dict):
                    raise UserError(
                        f"{path}: line {line}: this is not a whole JSON object. JSON Lines has one on each line, "
                        'as in {"text": "...", "label": "..."}.'
                    )
                yield line, record

    rows = records()
    top = _first(path, rows, 1000)
    return Table(str(path), list(dict.fromkeys(key for _, record in top for key in record)), chain(top, rows))


def _parquet(path: Path) -> Table:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)
    except pyarrow.ArrowInvalid:
        raise UserError(f"{path}: this is not a whole Parquet file. Is it the right one?") from None
    schema = file.schema_arrow
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    names = {name: kind["names"] for name, kind in features.items() if isinstance(kind, dict) and "names" in kind}
    rows = chain.from_iterable(batch.to_pylist() for batch in file.iter_batches(2048))
    return Table(str(path), schema.names, enumerate(rows, 1), "row", names, schema)


def read_hub(name: str, config: str | None, split: str) -> Table:
    """A Hugging Face dataset, from the Hub or from a folder."""
    import datasets

    try:
        if any((Path(name) / file).is_file() for file in ("state.json", "dataset_dict.json")):
            data = datasets.load_from_disk(name)
        else:
            data = datasets.load_dataset(name, config, split=split)
        if isinstance(data, datasets.DatasetDict):
            if split not in data:
                raise ValueError(f"There is no split {split!r}. {suggest(split, data)}")
            data = data[split]
    except (OSError, ValueError, RuntimeError, datasets.exceptions.DatasetsError) as error:
        raise UserError(
            f"{name}: this Hugging Face dataset could not be loaded. Check `hub`, `config`, `split` and the "
            f"network. The cause: {error}"
        ) from None
    names = {name: kind.names for name, kind in data.features.items() if isinstance(kind, datasets.ClassLabel)}
    rows = chain.from_iterable(batch.to_pylist() for batch in data.with_format("arrow").iter(2048))
    return Table(f"{name} ({split})", data.column_names, enumerate(rows, 1), "row", names)
