"""CSV and TSV files as people save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from autoaug.data.formats import GUESSED, FileOptions, lines, setting
from autoaug.documents import require_file
from autoaug.errors import UserError
from autoaug.limits import LONGEST_TEXT

_LINES_TO_JUDGE = 50
# The limit is the whole process's, so a higher one stays.
csv.field_size_limit(max(csv.field_size_limit(), LONGEST_TEXT))


def _cut(top: list[str], delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(row for row in csv.reader(top, delimiter=delimiter) if "".join(row).strip())
    return rows


def _delimiter(path: Path, top: list[str], usual: str) -> str:
    """The one that cuts most of the first rows into the same number of cells, two or more."""
    cuts = {mark: _cut(top, mark) for mark in dict.fromkeys(usual + "\t;,|")}
    agreeing = {
        mark: max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0) for mark, rows in cuts.items()
    }
    # A delimiter that is not in the first line, which may be a title, is just a character of a few texts.
    first = next((line for line in top if line.strip()), "")
    likely = [mark for mark in cuts if mark == usual or mark in first or agreeing[mark] > len(cuts[mark]) / 2 > 1]
    everywhere = [mark for mark in likely if agreeing[mark] == len(cuts[mark]) > 1]
    if "\t" in everywhere:
        return "\t"
    if len(everywhere) > 1:
        raise UserError(
            f"{path}: both {everywhere[0]!r} and {everywhere[1]!r} cut every row alike. To say which parts the cells, "
            + setting(path, f'delimiter: "{everywhere[1]}"')
        )
    return max(likely, key=agreeing.__getitem__)


def _quotes_are_text(path: Path, options: FileOptions) -> bool:
    """Whether a tab-separated file was written without quoting, as most are, and has stray quotes."""
    try:
        rows = csv.reader(lines(path, options), delimiter="\t", strict=True)
        spans_lines = sum(1 for _ in rows) < rows.line_num
    except csv.Error:
        return True
    # Two stray quotes would swallow the lines between them, each of which is a whole row.
    return spans_lines and len({line.count("\t") for line in lines(path, options) if line.strip()}) == 1


def cells(path: Path, options: FileOptions = GUESSED, *, tabs: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the line that it starts on. Every cell is the text that was typed."""
    require_file(path)
    top = list(islice(lines(path, options), _LINES_TO_JUDGE))
    # Excel takes the delimiter from such a first line.
    stated = re.fullmatch(r'sep=([^"\r\n])\s*', "".join(top[:1]))
    skipped = 1 if stated else 0
    usual = "\t" if tabs or path.suffix.lower() == ".tsv" else ","
    delimiter = options.delimiter or (stated[1] if stated else _delimiter(path, top, usual))
    seconds = [row[1] for row in _cut(top[skipped:], delimiter) if len(row) > 1]
    rows = csv.reader(
        islice(lines(path, options), skipped, None),
        delimiter=delimiter,
        strict=True,
        quoting=csv.QUOTE_NONE if delimiter == "\t" and _quotes_are_text(path, options) else csv.QUOTE_MINIMAL,
        skipinitialspace=delimiter != " " and {cell[:1] for cell in seconds} == {" "},
    )
    line = skipped + 1
    try:
        for row in rows:
            if "".join(row).strip():
                yield line, row
            line = skipped + rows.line_num + 1
    except csv.Error as error:
        within = f"within {LONGEST_TEXT:,} characters" if "limit" in str(error) else "at the end of its cell"
        raise UserError(
            f"{path}: line {line}: a quote is opened and not closed {within}. "
            'Put the whole cell in quotes and double those inside it: "He said ""hi""".'
        ) from None
