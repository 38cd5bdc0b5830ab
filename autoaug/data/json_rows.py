"""JSON Lines and JSON arrays, a row at a time."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from autoaug.data.formats import FileOptions, Record, lines, open_data
from autoaug.errors import UserError
from autoaug.limits import DEEPEST, LONGEST_TEXT, check_depth, too_deep

_EXAMPLE = '{"text": "...", "label": "..."}'
_CHUNK = 65_536
_FIRST, _NEXT = re.compile(r"\s*\[\s*(?:(\])|(?=\{))"), re.compile(r"\s*(?:(\])|,\s*(?=\{))")
_decode = json.JSONDecoder().raw_decode


def is_array(path: Path, options: FileOptions) -> bool:
    with open_data(path, options) as file:
        return file.read(_CHUNK).lstrip().startswith("[")


def _object(text: str, start: int, path: Path, place: str, number: int) -> tuple[Record, int] | None:
    """The object that starts here and where it ends, unless it is broken or cut off."""
    try:
        record, end = _decode(text, start)
    except RecursionError:
        raise too_deep(f"{path}: {place} {number}") from None
    except ValueError:
        return None
    # Counting brackets spares nearly every row the walk.
    if text.count("[", start, end) + text.count("{", start, end) > DEEPEST:
        check_depth(record, f"{path}: {place} {number}")
    return (record, end) if isinstance(record, dict) else None


def read_lines(path: Path, options: FileOptions) -> Iterator[tuple[int, Record]]:
    for number, line in enumerate(lines(path, options), 1):
        # Files that were joined end to end each bring a byte-order mark.
        if text := line.removeprefix("\ufeff").strip():
            found = _object(text, 0, path, "line", number)
            if not found or found[1] < len(text):
                raise UserError(
                    f"{path}: line {number}: this is not a whole JSON object. Put one on each line, "
                    f"as in {_EXAMPLE}, or make the file one array of them."
                )
            yield number, found[0]


def read_array(path: Path, options: FileOptions) -> Iterator[tuple[int, Record]]:
    text, at, number = "", 0, 1
    with open_data(path, options) as file:
        while not ((mark := (_FIRST if number == 1 else _NEXT).match(text, at)) and mark[1]):
            if mark and (found := _object(text, mark.end(), path, "row", number)):
                yield number, found[0]
                at, number = found[1], number + 1
                continue
            # The row may only be cut off by the end of what has been read.
            text, at = text[at:], 0
            unfinished = mark or text.strip() in ("", "[", ",")
            more = file.read(min(len(text) + _CHUNK, max(LONGEST_TEXT - len(text), 0))) if unfinished else ""
            if not more:
                raise UserError(
                    f"{path}: row {number}: there is no whole JSON object of up to {LONGEST_TEXT:,} characters at "
                    f"{text.strip()[:60]!r}. Write the rows as [{_EXAMPLE}, ...]."
                )
            text += more
        if (text[mark.end() :] + file.read(_CHUNK)).strip():
            raise UserError(f"{path}: more follows the array's end, after row {number - 1}. Put all rows in one array.")
