"""Writing rows in the format of a file's extension, whole or not at all."""

import csv
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from autoaug.data.readers import Record, Table, file_format
from autoaug.documents import replacing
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
    kind = file_format(path)
    with replacing(path) as scratch:
        if kind == "parquet":
            import pyarrow
            import pyarrow.parquet

            with pyarrow.parquet.ParquetWriter(scratch, schema) as parquet:
                for batch in batches:
                    parquet.write_batch(pyarrow.RecordBatch.from_pylist(batch, schema))
            return
        # Half of a surrogate pair has no UTF-8, so it is written as the escape that JSON reads back.
        with scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            if kind == "jsonl":
                for batch in batches:
                    file.writelines([_to_json(record) + "\n" for record in batch])
                return
            writer = csv.writer(file, delimiter="\t" if kind == "tsv" else ",")
            writer.writerow(columns)
            for batch in batches:
                writer.writerows([[_cell(record.get(column)) for column in columns] for record in batch])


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
