"""Excel workbooks, a row at a time."""

import datetime
import math
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from autoaug.data.columns import folded, narrowed
from autoaug.data.formats import Row, setting
from autoaug.data.headers import TITLE_ROWS
from autoaug.errors import UserError, listed, suggest
from autoaug.limits import LONGEST_TEXT, most_unpacked, too_long, too_packed

_MOST_ROWS, _LONGEST_CELL, _LARGEST_WHOLE_NUMBER = 1_048_576, 32_767, 10**15
# Excel spells what XML cannot hold as _x001B_, so a text's own `_x001B_` needs its first character spelled too.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


@contextmanager
def _workbook(path: Path, *, results: bool = False) -> Iterator[Any]:
    import openpyxl

    with path.open("rb") as file:
        try:
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > most_unpacked(path.stat().st_size):
                raise too_packed(path)
            # Its warnings are about styles and extensions, which do not matter here.
            with warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(file, read_only=True, data_only=results, keep_links=False)
            for sheet in book.worksheets:
                # Some programs state too small a size, and rows beyond it would be lost.
                sheet.reset_dimensions()
            yield book
        except UserError:
            raise
        # openpyxl has no error of its own for a damaged file, and lets out whatever its parsers meet.
        except Exception:
            raise UserError(
                f"{path}: this is not a whole .xlsx workbook. Save it again from the spreadsheet, with no password."
            ) from None


def find_sheet(path: Path, wanted: str) -> str:
    """The one that has the wanted column, or else the only one with a table."""
    with _workbook(path) as book:
        shown = narrowed([sheet.title for sheet in book.worksheets], lambda name: book[name].sheet_state == "visible")
        tops = {
            name: [
                [folded(str(cell)) for cell in row if cell is not None] for row in islice(book[name].values, TITLE_ROWS)
            ]
            for name in shown
        }
    sheets = narrowed(
        shown,
        lambda name: any(tops[name]),
        lambda name: not wanted.isdigit() and any(folded(wanted) in row for row in tops[name]),
        lambda name: any(len(row) > 1 for row in tops[name]),
    )
    if len(sheets) != 1:
        raise UserError(
            f"{path}: the rows could be in any of the sheets {listed(sheets)}. To choose, {setting(path, 'sheet: ...')}"
        )
    return sheets[0]


def _results(path: Path, sheet: str) -> Iterator[tuple[int, Any]]:
    with _workbook(path, results=True) as book:
        yield from enumerate(book[sheet].rows, 1)


def read(path: Path, sheet: str) -> Iterator[Row]:
    """Each row that is not empty. Numbers and dates keep their types, and a formula gives its saved result."""
    from openpyxl.utils.escape import unescape

    results = _results(path, sheet)
    with _workbook(path) as book:
        if sheet not in book.sheetnames:
            raise UserError(f"{path}: there is no sheet {sheet!r}. {suggest(sheet, book.sheetnames)}")
        for number, cells in enumerate(book[sheet].rows, 1):
            if number > _MOST_ROWS:
                raise UserError(f"{path}: a sheet ends at row {_MOST_ROWS:,}, and this one goes on. Save it as CSV.")
            if any(cell.data_type == "f" for cell in cells):
                saved = next(row for at, row in results if at == number)
                # pandas saves a text such as `=) thanks` as a formula, which then has no result.
                cells = [
                    cell if result.value is None and result.data_type == "n" else result
                    for cell, result in zip(cells, saved, strict=True)
                ]
            values = ("" if cell.value is None else cell.value for cell in cells)
            row = [unescape(value) if isinstance(value, str) else value for value in values]
            if len(text := "".join(map(str, row))) > LONGEST_TEXT:
                raise too_long(f"{path}: row {number}")
            if text.strip():
                yield number, row


def _fits(value: Any) -> bool:
    """Whether Excel has a type that holds this value, other than text."""
    if isinstance(value, datetime.date):
        return value.year >= 1900 and not getattr(value, "tzinfo", None)
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or (isinstance(value, int) and abs(value) < _LARGEST_WHOLE_NUMBER)


def write(scratch: Path, path: Path, rows: Iterable[list[Any]]) -> None:
    """`path` is the name that `scratch` will get, for messages."""
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)

    def text_cell(value: Any, number: int) -> Any:
        text = _UNSAFE.sub(lambda match: f"_x{ord(match[0]):04X}_", str(value))
        # openpyxl would cut it short. Excel counts an emoji as two.
        if len(text.encode("utf-16-le")) > 2 * _LONGEST_CELL:
            raise UserError(
                f"{path}: row {number}: a cell holds {_LONGEST_CELL:,} characters at most. Write .csv instead."
            )
        cell = WriteOnlyCell(sheet, text)
        # Else `=1+1` would be a formula, and `#N/A` an error.
        cell.data_type = "s"
        return cell

    with closing(book.create_sheet("rows")) as sheet:
        for number, row in enumerate(rows, 1):
            if number > _MOST_ROWS:
                raise UserError(f"{path}: a sheet holds {_MOST_ROWS:,} rows at most. Write .csv instead.")
            # NaN, which differs from itself, is an empty cell.
            sheet.append(
                [value if _fits(value) else text_cell(value, number) if value == value else None for value in row]
            )
    book.save(scratch)
