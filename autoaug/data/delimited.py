"""CSV and TSV files as people save them."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from autoaug.documents import open_text, require_file
from autoaug.errors import UserError

_LINES_TO_JUDGE = 50
csv.field_size_limit(2**31 - 1)


def _delimiter(path: Path) -> str:
    """The one that cuts most of the first rows into the same number of cells, two or more."""
    with open_text(path) as file:
        lines = list(islice(file, _LINES_TO_JUDGE))
    if lines and lines[0].startswith("sep=") and len(lines[0].rstrip("\r\n")) == 5:
        return lines[0][4]

    def agreement(delimiter: str) -> int:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=delimiter) if len(row) > 1)
        return max(widths.values(), default=0)

    usual = "\t" if path.suffix.lower() == ".tsv" else ","
    # A delimiter that is not in the header is just a character of the texts.
    header = next((line for line in lines if line.strip()), "")
    likely = [usual, *(mark for mark in "\t;,|" if mark in header or agreement(mark) >= 0.8 * len(lines) > 8)]
    return max(likely, key=agreement)


def _quotes_are_text(path: Path) -> bool:
    """Whether a tab-separated file was written without quoting, as most are, and has stray quotes."""
    with open_text(path) as file:
        try:
            rows = csv.reader(file, delimiter="\t", strict=True)
            spans_lines = sum(1 for _ in rows) < rows.line_num
        except csv.Error:
            return True
        # Two stray quotes would swallow the lines between them, each of which is a whole row.
        file.seek(0)
        return spans_lines and len({line.count("\t") for line in file if line.strip()}) == 1


def cells(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the line that it starts on. Every cell is the text that was typed."""
    require_file(path)
    delimiter = _delimiter(path)
    literal = delimiter == "\t" and _quotes_are_text(path)
    with open_text(path) as file:
        rows = csv.reader(file, delimiter=delimiter, strict=True, quoting=csv.QUOTE_NONE if literal else 0)
        line = 1
        try:
            for row in rows:
                if any(cell.strip() for cell in row):
                    yield line, row
                line = rows.line_num + 1
        except csv.Error:
            raise UserError(
                f"{path}: line {line}: a quote is opened and not closed at the end of its cell. "
                'Put the whole cell in quotes and double those inside it: "He said ""hi""".'
            ) from None
