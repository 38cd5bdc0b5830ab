"""Writing rows in the format of a file's extension, whole or not at all."""

import csv
import gzip
import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO, TypeVar

from autoaug.data import conll, excel
from autoaug.data.readers import Record, Table, file_format
from autoaug.documents import is_gzip, replacing
from autoaug.errors import UserError

T = TypeVar("T")
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=str).encode


def _to_json(value: Any) -> str:
    try:
        return _encode(value)
    except ValueError:
        # JSON has no NaN or infinity, and null is what pandas writes for them.
        return _encode(json.loads(json.dumps(value, default=str), parse_constant=lambda _: None))


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    items = iter(items)
    while batch := list(islice(items, size)):
        yield batch


def write_file(path: Path, columns: list[str], batches: Iterable[list[Record]], schema: Any = None) -> None:
    """`schema` is the Arrow schema, which Parquet needs."""
    kind = file_format(path, written=True)
    records = chain.from_iterable(batches)
    rows = chain([columns], ([_cell(record.get(column)) for column in columns] for record in records))
    with replacing(path) as scratch:
        if kind == "parquet":
            import pyarrow
            import pyarrow.parquet

            with pyarrow.parquet.ParquetWriter(scratch, schema) as parquet:
                for batch in batches:
                    parquet.write_batch(pyarrow.RecordBatch.from_pylist(batch, schema))
        elif kind == "xlsx":
            excel.write(scratch, path, rows)
        else:
            with _text_file(scratch) as file:
                if kind == "conll":
                    file.writelines(conll.sentences(path, columns, records))
                elif kind == "jsonl":
                    file.writelines(_to_json(record) + "\n" for record in records)
                elif kind == "json":
                    file.write("[")
                    file.writelines((",\n" if n else "\n") + _to_json(record) for n, record in enumerate(records))
                    file.write("\n]\n")
                else:
                    csv.writer(file, delimiter="\t" if kind == "tsv" else ",").writerows(rows)


@contextmanager
def _text_file(path: Path) -> Iterator[TextIO]:
    with path.open("wb") as file:
        # Without a name and a time in it, the same rows give the same bytes.
        stream = gzip.GzipFile("", "wb", 6, file, mtime=0) if is_gzip(path) else file
        # Half of a surrogate pair has no UTF-8, so it is written as the escape that JSON reads back.
        with io.TextIOWrapper(stream, "utf-8", "backslashreplace", newline="") as text:
            yield text


def _cell(value: Any) -> Any:
    return _to_json(value) if type(value) in (list, dict) else value


def arrow_schema(table: Table, columns: list[str], **added: type) -> Any:
    """A Parquet file's own schema, or else one that fits every row, with further columns after it."""
    import pyarrow

    schema = table.schema
    try:
        for batch in batched((record for _, record in table.records), 2048) if schema is None else ():
            found = pyarrow.schema({name: pyarrow.array([row.get(name) for row in batch]).type for name in columns})
            schema = pyarrow.unify_schemas([schema or found, found], promote_options="permissive")
    except (pyarrow.ArrowException, OverflowError, UnicodeEncodeError) as error:
        raise UserError(f"{table.source}: Parquet cannot hold these rows ({error}). Write .jsonl instead.") from None
    for name, kind in added.items():
        schema = schema.append(pyarrow.field(name, pyarrow.from_numpy_dtype(kind)))
    return schema
