"""Which format a data file has, the settings that say how to read it, and its lines."""

import codecs
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, Literal, TextIO

from pydantic import field_validator

from autoaug.documents import Document, is_gzip, open_text
from autoaug.errors import UserError, listed
from autoaug.limits import LONGEST_TEXT, too_long

Record = dict[str, Any]
# A row of cells, with its line or its number in a sheet.
Row = tuple[int, list[Any]]
FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".conll": "conll",
    ".txt": "txt",
}


class FileOptions(Document):
    """Each of these is found from the file unless it is given."""

    format: Literal["csv", "tsv", "json", "jsonl", "parquet", "xlsx", "conll", "fasttext", "lines"] | None = None
    header: bool | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise UserError(f"There is no encoding {name!r}. Use one such as utf-8, utf-16 or cp1252.") from None
        return "utf-8-sig" if name and codecs.lookup(name).name == "utf-8" else name

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, mark: str | None) -> str | None:
        if mark in ("tab", "\\t"):
            return "\t"
        if mark is not None and (len(mark) != 1 or mark in '"\r\n'):
            raise UserError(f'{mark!r} cannot part cells. Give one character in quotes, such as ";", or the word tab.')
        return mark


GUESSED = FileOptions.model_construct()


def setting(path: Path, choice: str) -> str:
    """The end of a message about a file that can be read in more than one way."""
    return f"write {{file: {path.name}, {choice}}} for it in dataset.yaml."


def file_format(path: Path, *, written: bool = False) -> str:
    kind = FORMATS.get((Path(path.stem) if is_gzip(path) else path).suffix.lower())
    if written and kind in (None, "txt"):
        endings = [ending for ending, name in FORMATS.items() if name != "txt"]
        raise UserError(f"{path}: the name does not end in a known format to write. Use one of {listed(endings)}.")
    if kind is None:
        raise UserError(
            f"{path}: the name does not end in a known format. Use one of {listed(FORMATS)}. "
            f"To read it under this name, {setting(path, 'format: ...')}"
        )
    if is_gzip(path) and kind in ("parquet", "xlsx"):
        raise UserError(f"{path}: .{kind} is packed already, and .gz is for text formats. Use a plain .{kind} file.")
    return kind


def open_data(path: Path, options: FileOptions) -> AbstractContextManager[TextIO]:
    return open_text(path, options.encoding, f"Save the file as UTF-8, or {setting(path, 'encoding: ...')}")


def lines(path: Path, options: FileOptions) -> Iterator[str]:
    """With their endings."""
    with open_data(path, options) as file:
        for number, line in enumerate(iter(partial(file.readline, LONGEST_TEXT + 1), ""), 1):
            if len(line) > LONGEST_TEXT:
                raise too_long(f"{path}: line {number}")
            yield line
