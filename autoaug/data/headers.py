"""Finding the header among rows of cells, or that there is none."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autoaug.data.columns import KNOWN_NAMES, count_words, folded
from autoaug.data.formats import Record, Row, setting
from autoaug.errors import UserError

TITLE_ROWS = 20
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")


@dataclass
class Layout:
    """`names` has each column's name by its position, and the values begin at the row `start`."""

    place: str
    header: list[Any] | None
    start: int
    width: int
    names: dict[int, str]

    @property
    def columns(self) -> list[str]:
        return list(self.names.values())

    def records(self, rows: Iterable[Row]) -> Iterator[tuple[int, Record]]:
        columns, width, header = self.columns, self.width, self.header
        gaps = len(columns) < width
        for number, row in rows:
            # Files that were joined end to end repeat their header.
            if row == header:
                continue
            if len(row) != width:
                if any(str(cell).strip() for cell in row[width:]):
                    raise UserError(
                        f"{self.place} {number}: there are {len(row)} cells, and the table has {width} columns. "
                        "Put quotes around a text that holds the separator, or give each column a name."
                    )
                row = row + [""] * (width - len(row))
            yield number, dict(zip(columns, [row[n] for n in self.names] if gaps else row, strict=False))


class _Evidence:
    """What the first rows show. A value tends to recur in its column, as labels do, and a name does not."""

    def __init__(self, top: list[Row], wanted: str) -> None:
        self.rows = [{n: folded(str(cell)) for n, cell in enumerate(row) if str(cell).strip()} for _, row in top]
        # A column's number is also a likely label, so it says nothing.
        self.wanted = None if wanted.isdigit() else folded(wanted)
        self.counts = Counter(cell for row in self.rows for cell in row.items())

    def recurring(self, at: int) -> set[str]:
        copies = self.rows.count(self.rows[at])
        return {cell for n, cell in self.rows[at].items() if self.counts[n, cell] > copies}

    def names(self, at: int) -> set[str]:
        return {cell for cell in self.rows[at].values() if cell == self.wanted or cell in KNOWN_NAMES}

    def has_sentence(self, at: int) -> bool:
        return any(count_words(cell) > 3 or cell[-1] in ".!?" for cell in self.rows[at].values())

    def named_header(self) -> int | None:
        """A row with two known names, or with one that is not just a value among values."""
        found, values_above = [], False
        for at, row in enumerate(self.rows[:TITLE_ROWS]):
            names, recurring = self.names(at), self.recurring(at)
            fresh = names - recurring
            if self.wanted in fresh:
                enough = not (values_above and recurring)
            else:
                enough = len(row) > 1 and not values_above and not self.has_sentence(at)
            if fresh and (len(names) > 1 or enough):
                found.append(at)
            values_above |= len(row) > 1 and bool(recurring)
        return max(found, key=lambda at: (self.wanted in self.names(at), len(self.names(at)) > 1), default=None)

    def first_full(self) -> int:
        """Titles fill one cell, even where a comma has cut them in two."""
        usual = Counter(map(len, self.rows)).most_common(1)[0][0]
        return next(at for at, row in enumerate(self.rows) if len(row) >= min(usual, 2))

    def is_header(self, at: int) -> bool | None:
        """For a row without known names. None if it could be either."""
        cells = list(self.rows[at].values())
        # pandas numbers unnamed columns from 0.
        if len(cells) > 1 and cells == [str(n) for n in range(len(cells))]:
            return True
        if self.recurring(at) or any(map(_NUMBER.fullmatch, cells)):
            return False
        if not self.has_sentence(at):
            return True
        # A survey's question beside a name, or a text beside the one label that no other row has.
        lone = Counter(n for (n, _), count in self.counts.items() if count == 1)
        odd_one_out = len(self.rows) > 10 and any(lone[n] == 1 for n in self.rows[at])
        return None if odd_one_out and self.wanted is not None else False


def _header_row(path: Path, place: str, top: list[Row], wanted: str, header: bool | None) -> int | None:
    if header is False:
        return None
    evidence = _Evidence(top, wanted)
    if (named := evidence.named_header()) is not None:
        return named
    at = evidence.first_full()
    verdict = header or evidence.is_header(at)
    if verdict is None:
        raise UserError(
            f"{path}: {place} {top[at][0]} could be a header or a row of values. "
            f"To say which, {setting(path, 'header: true or false')}"
        )
    return at if verdict else None


def find_layout(
    path: Path, place: str, top: list[Row], read: Callable[[], Iterator[Row]], wanted: str, header: bool | None
) -> Layout:
    """`top` holds the first rows, and `read` gives all of them again. `place` is the word for a row's number."""
    at = _header_row(path, place, top, wanted, header)
    widths = Counter(len(row) for _, row in top)
    number, given = (0, None) if at is None else top[at]
    # A sheet leaves out the empty cells that end a row. In a text file, a longer row is a stray separator.
    width = max(widths) if place == "row" else len(given) if given else widths.most_common(1)[0][0]
    names = {n: str(name) for n, name in enumerate(given or ()) if str(name).strip()}
    # An unnamed column is kept if it is in use, as the index that pandas writes is.
    unnamed = set(range(width)) - names.keys()
    for line, row in read() if unnamed else ():
        for n in [n for n in unnamed if line > number and n < len(row) and str(row[n]).strip()]:
            names[n] = f"Unnamed: {n}" if given else str(n + 1)
            unnamed.remove(n)
        if not unnamed:
            break
    if twice := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise UserError(f"{path}: {place} {number}: two columns are named {twice[0]!r}. Rename one.")
    return Layout(
        f"{path}: {place}", given, 0 if at is None else at + 1, width, dict(sorted(names.items())) or {0: "1"}
    )
