"""Mistakes of the user's, worded so that they can be put right."""

import difflib
import re
from collections.abc import Iterable


class UserError(ValueError):
    """Names what is wrong, where, and the remedy. The command prints it and exits with 2."""


def listed(names: Iterable[object], most: int = 30) -> str:
    shown = [repr(name) for name in names]
    more = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else all of them."""
    known = list(known)
    # Two letters that changed places look less alike to difflib than two that differ.
    nearest = [one for one in known if sorted(one) == sorted(name.lower())] or difflib.get_close_matches(
        name.lower(), known, n=1
    )
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from {listed(known)}."


def printable(text: str) -> str:
    """Spells out control characters, so that a user's text cannot steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)
