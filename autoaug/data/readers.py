"""Data files as streams of rows."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from autoaug.data import conll, excel, fasttext, json_rows
from autoaug.data.columns import KNOWN_NAMES, find_column, folded, plain_columns
from autoaug.data.delimited import cells
from autoaug.data.formats import GUESSED, FileOptions, Record, Row, file_format, lines, setting
from autoaug.data.headers import find_layout
from autoaug.data.plain_text import text_format
from autoaug.documents import require_file
from autoaug.errors import UserError, listed, suggest
from autoaug.limits import LONGEST_TEXT, MOST_COLUMNS, too_long

__all__ = ["Record", "Table", "file_format", "find_column", "read_file", "read_hub", "read_texts"]
_ROWS_TO_JUDGE = 1000


@dataclass
class Table:
    """`records` yields each row with its place: a line of a text file, else a row number.

    `aliases` gives the numbered columns that are plainly `text` and `label`. `hint` is the setting to try
    when the columns look wrong.
    """

    source: str
    columns: list[str]
    records: Iterator[tuple[int, Record]]
    place: str = "line"
    class_names: dict[str, list[str]] = field(default_factory=dict)
    schema: Any = None
    headerless: bool = False
    aliases: dict[str, str] = field(default_factory=dict)
    hint: str = ""

    def find(self, name: str) -> str | None:
        return find_column(name, self.columns) or self.aliases.get(name)

    def column(self, name: str, setting: str) -> str:
        if (found := self.find(name)) is None:
            near = suggest(name, self.columns)
            raise UserError(
                f"{self.source}: there is no column {name!r}. The columns are {listed(self.columns)}. "
                f"{near + ' ' if near.startswith('Did') else ''}Name the right one with {setting}.{self.hint}"
            )
        return found


def read_file(path: Path, wanted: str, options: FileOptions = GUESSED) -> Table:
    """`wanted` is a column's name, by which a header is told from titles above it, and a sheet from others."""
    require_file(path)
    kind = options.format or ("csv" if options.delimiter else file_format(path))
    if kind == "txt":
        kind = text_format(path, wanted, options)
    if kind == "parquet":
        return _parquet(path)
    if kind == "xlsx":
        sheet = options.sheet or excel.find_sheet(path, wanted)
        return _grid(path, lambda: excel.read(path, sheet), wanted, options.header, "row")
    if kind in ("csv", "tsv"):
        return _grid(path, lambda: cells(path, options, tabs=kind == "tsv"), wanted, options.header, "line")
    if kind in ("json", "jsonl"):
        if json_rows.is_array(path, options):
            return _keyed(path, json_rows.read_array(path, options), "row")
        return _keyed(path, json_rows.read_lines(path, options))
    if kind == "lines":
        texts = ((n, {"text": line.rstrip("\r\n")}) for n, line in enumerate(lines(path, options), 1) if line.strip())
        return _keyed(
            path, texts, hint=f" It was read as one text a line. If it is a table, {setting(path, 'format: csv')}"
        )
    return _keyed(path, conll.read(path, options) if kind == "conll" else fasttext.read(path, options))


def read_texts(path: Path, wanted: str, options: FileOptions = GUESSED) -> list[str]:
    """The texts of a file that needs no labels: the lines of a .txt, or a column of any other format."""
    require_file(path)
    plain = not (options.format or options.delimiter) and file_format(path) == "txt"
    if plain and text_format(path, wanted, options) not in ("fasttext", "conll"):
        options = options.model_copy(update={"format": "lines"})
    table = read_file(path, wanted, options)
    column = table.columns[0] if plain else table.column(wanted, "`text` in dataset.yaml")
    texts = []
    for place, record in table.records:
        value = record.get(column)
        if isinstance(value, list) and all(isinstance(token, str) for token in value):
            value = " ".join(value)
        if isinstance(value, list | dict | bytes):
            raise UserError(f"{path}: {table.place} {place}: {column!r} does not hold a text. Name another column.")
        # NaN, which pandas leaves for a missing text, differs from itself.
        if value is not None and value == value and str(value).strip():
            texts.append(str(value))
    if not texts:
        raise UserError(f"{path}: no row has a text in {column!r}. Is it the right file?")
    return texts


def _first(path: Path, rows: Iterable[Any]) -> list[Any]:
    first = list(islice(rows, _ROWS_TO_JUDGE))
    if not first:
        raise UserError(f"{path}: the file is empty. Is it the right one?")
    if wide := [place for place, row in first if len(row) > MOST_COLUMNS]:
        raise UserError(f"{path}: row {wide[0]}: over {MOST_COLUMNS:,} columns are too many. Is it the right file?")
    return first


def _keyed(path: Path, rows: Iterator[tuple[int, Record]], place: str = "line", hint: str = "") -> Table:
    top = _first(path, rows)
    columns = list(dict.fromkeys(key for _, record in top for key in record))
    return Table(str(path), columns, chain(top, rows), place, hint=hint)


def _grid(path: Path, read: Callable[[], Iterator[Row]], wanted: str, header: bool | None, place: str) -> Table:
    rows = read()
    top = _first(path, rows)
    layout = find_layout(path, place, top, read, wanted, header)
    body = top[layout.start :]
    table = Table(str(path), layout.columns, layout.records(chain(body, rows)), place, headerless=not layout.header)
    # `apply` writes a headerless file's numbers as the header of its output.
    if table.columns[0].isdigit():
        table.aliases = plain_columns(table.columns, [record for _, record in layout.records(body)])
    if header is None and KNOWN_NAMES.isdisjoint(map(folded, table.columns)):
        table.hint = (
            f" If the first row holds their names, {setting(path, 'header: true')}"
            if table.headerless
            else f" If those are values, {setting(path, 'header: false')}"
        )
    return table


def _arrow_rows(source: str, batches: Iterable[Any]) -> Iterator[tuple[int, Record]]:
    import pyarrow

    done = 0
    try:
        for batch in batches:
            rows = list(enumerate(batch.to_pylist(), done + 1))
            for number, record in rows if batch.nbytes > LONGEST_TEXT else ():
                if any(isinstance(value, str) and len(value) > LONGEST_TEXT for value in record.values()):
                    raise too_long(f"{source}: row {number}")
            done += len(rows)
            yield from rows
    except (pyarrow.ArrowException, OSError, UnicodeError):
        raise UserError(f"{source}: the rows after row {done} are damaged. Copy the data again.") from None


def _parquet(path: Path) -> Table:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)
        schema = file.schema_arrow
        features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UserError(f"{path}: this is not a whole Parquet file ({error}). Is it the right one?") from None
    # Tags and sets of labels are lists of a ClassLabel.
    kinds = {name: kind.get("feature", kind) for name, kind in features.items() if isinstance(kind, dict)}
    names = {name: kind["names"] for name, kind in kinds.items() if "names" in kind}
    return Table(str(path), schema.names, _arrow_rows(str(path), file.iter_batches(2048)), "row", names, schema)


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
    kinds = {name: getattr(kind, "feature", kind) for name, kind in data.features.items()}
    names = {name: kind.names for name, kind in kinds.items() if isinstance(kind, datasets.ClassLabel)}
    source = f"{name} ({split})"
    return Table(source, data.column_names, _arrow_rows(source, data.with_format("arrow").iter(2048)), "row", names)
