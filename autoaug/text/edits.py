"""Replacements for spans, and the one function that applies them."""

from dataclasses import dataclass

import numpy as np

from autoaug.text.arrays import Ints, Pieces, changes, decode, ranges
from autoaug.text.batch import Batch


@dataclass(slots=True)
class Edits:
    """Each span from `start` to `end` gives way to one piece. They are in order and do not overlap."""

    start: Ints
    end: Ints
    pieces: Pieces

    def moved(self, places: Ints, *, ends: bool = False) -> Ints:
        """Where places outside the edits stand afterwards. An insertion at a span's edge stays outside it."""
        growth = np.zeros(len(self.start) + 1, np.int64)
        (self.pieces.size - self.end + self.start).cumsum(out=growth[1:])
        done = self.start.searchsorted(places) if ends else self.end.searchsorted(places, "right")
        return places + growth[done]


def apply(batch: Batch, edits: Edits) -> list[str]:
    """The batch's texts with the edits made and all else as it was."""
    if not len(edits.start):
        return list(batch.texts)
    pieces, removed = edits.pieces, edits.end - edits.start
    growth = pieces.size - removed
    fill = pieces.codes.take(ranges(pieces.start, pieces.size))
    if growth.any():
        shift = growth.cumsum()
        codes = batch.codes
        if removed.any():
            kept = np.ones(len(codes), bool)
            kept[ranges(edits.start, removed)] = False
            codes = codes[kept]
        if len(fill):
            at = ranges(edits.start + shift - growth, pieces.size)
            old = np.ones(len(codes) + len(fill), bool)
            old[at] = False
            grown = np.empty(len(old), np.uint32)
            grown[old] = codes
            grown[at] = fill
            codes = grown
    else:
        codes = batch.codes.copy()
        codes[ranges(edits.start, removed)] = fill
    text = decode(codes)
    # Where most rows have changed, splitting is quicker than slicing, and right unless one has line breaks.
    if 2 * len(edits.start) > len(batch.texts) and not (lines := text.split("\n", len(batch.texts) + 1))[-1]:
        return lines[1:-1]
    rows = batch.row_end.searchsorted(edits.start)
    rows = rows[changes(rows)]
    starts, ends = edits.moved(batch.row_start[rows] - 1) + 1, edits.moved(batch.row_end[rows])
    texts = list(batch.texts)
    for row, start, end in zip(rows.tolist(), starts.tolist(), ends.tolist(), strict=True):
        texts[row] = text[start:end]
    return texts
