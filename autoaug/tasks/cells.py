"""Lists and mappings in the cells of a CSV file."""

import ast
import json
from contextlib import suppress
from typing import Any


def structure(cell: Any) -> Any:
    """The list or mapping that a cell spells, in JSON or as pandas writes it, or else the cell itself."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(cell.strip())
    return cell
