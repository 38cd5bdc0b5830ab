"""What an edit changed, word by word."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal

import regex

from autoaug.text.characters import PATTERNS, UNSPACED

Piece = tuple[Literal["same", "removed", "added"], str]
# Spaces are no tokens: each would match every other, which takes seconds on a long row.
_TOKEN = regex.compile(rf"(?:(?!{PATTERNS[UNSPACED]})(?=\w)\X)+|(?=\S)\X")


def differences(before: str, after: str) -> Iterator[Piece]:
    """Pieces in reading order. Those not added make up `before`, and those not removed make up `after`."""
    for kind, pieces in groupby((piece for piece in _aligned(before, after) if piece[1]), lambda piece: piece[0]):
        yield kind, "".join(text for _, text in pieces)


def _aligned(before: str, after: str) -> Iterator[Piece]:
    old, new = list(_TOKEN.finditer(before)), list(_TOKEN.finditer(after))
    old_end = new_end = 0
    for a, b, size in SequenceMatcher(None, [m[0] for m in old], [m[0] for m in new]).get_matching_blocks():
        for one, other in zip(old[a : a + size], new[b : b + size], strict=True):
            yield from _changed(before[old_end : one.start()], after[new_end : other.start()])
            yield "same", one[0]
            old_end, new_end = one.end(), other.end()
    yield from _changed(before[old_end:], after[new_end:])


def _changed(removed: str, added: str) -> list[Piece]:
    """A space that both have at one end is no part of the change."""
    if removed == added:
        return [("same", removed)]
    lead = removed[0] if removed[:1] == added[:1] and removed[0].isspace() else ""
    removed, added = removed.removeprefix(lead), added.removeprefix(lead)
    tail = removed[-1] if removed[-1:] == added[-1:] and removed[-1].isspace() else ""
    removed, added = removed.removesuffix(tail), added.removesuffix(tail)
    return [("same", lead), ("removed", removed), ("added", added), ("same", tail)]
