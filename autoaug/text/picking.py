"""Ways to draw the parts of a batch that an edit will change. Magnitude is the expected share drawn."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from autoaug.text.arrays import Ints, Mask, changes, encode, ranges
from autoaug.text.batch import Batch
from autoaug.text.draws import STRIDE, Keys, derive, uniform
from autoaug.text.picked import Picked
from autoaug.text.protection import Protection

_STOPS = np.isin(np.arange(128), encode(".!?\n\t"))


@dataclass(slots=True)
class Draw:
    """One step's view of a batch. `labelled` holds the (start, end) of spans that must stay as they are."""

    batch: Batch
    protection: Protection
    labelled: Ints
    keys: Keys
    magnitude: float

    def free(self, among: Mask | None = None) -> Mask:
        return self.protection.free(self.batch, self.labelled, among)

    def fixed_spans(self) -> Ints:
        return np.concatenate([self.protection.spans(self.batch), self.labelled])

    def candidates(self, start: Ints, end: Ints, row: Ints) -> Picked:
        """Gives spans their keys, from their row's key and their place in that row."""
        origin = self.keys - self.batch.row_start.view(np.uint64) * STRIDE
        return Picked(self.batch, start, end, derive(origin.take(row) + start.view(np.uint64) * STRIDE, 1))

    def per_row(self, salt: int) -> NDArray[np.float64]:
        return uniform(derive(self.keys, salt))

    def count(self, among: Ints) -> Ints:
        """The magnitude's share of a number for each row, rounded at random so that short texts get theirs."""
        return (self.magnitude * among + self.per_row(2)).astype(np.int64)


Picker = Callable[[Draw], Picked]


def each_word(draw: Draw) -> Picked:
    batch = draw.batch
    words = draw.candidates(batch.start, batch.end, batch.row)
    return words[draw.free(among=uniform(words.keys) < draw.magnitude).nonzero()[0]]


def word_pairs(draw: Draw) -> Picked:
    """Neighbouring words of one sentence, two by two."""
    batch, free = draw.batch, draw.free()
    row = batch.row
    pairable = (
        free[:-1] & free[1:] & (row[:-1] == row[1:]) & ~_STOPS.take(batch.codes.take(batch.end[:-1]), mode="clip")
    )
    # Rows pair off their even or their odd words at random, so that any neighbours can meet.
    phase = batch.first_word + ((draw.per_row(3) < 0.5) & (batch.word_count > 2))
    left = (pairable & ((np.arange(len(row)) - phase.take(row)) & 1 == 0)[:-1]).nonzero()[0]
    rows = len(batch.texts)
    chance = draw.magnitude * np.bincount(row, free, rows) / np.maximum(2 * np.bincount(row[left], None, rows), 1)
    left = left[uniform(draw.candidates(batch.start[left], batch.end[left], row[left]).keys) < chance[row[left]]]
    both = np.stack([left, left + 1], axis=1).ravel()
    return draw.candidates(batch.start[both], batch.end[both], row[both])


def word_run(draw: Draw) -> Picked:
    """One run of words in each row, less the protected ones inside it."""
    batch = draw.batch
    free = draw.free().nonzero()[0]
    first = free.searchsorted(batch.first_word)
    among = free.searchsorted(batch.first_word + batch.word_count) - first
    count = draw.count(among)
    run = free[ranges(first + (draw.per_row(3) * (among - count + 1)).astype(np.int64), count)]
    return draw.candidates(batch.start[run], batch.end[run], np.arange(len(count)).repeat(count))


def some_of_each_row(draw: Draw, parts: Picked) -> Picked:
    """The magnitude's share of the parts, and never just one of a row, so that they can trade places."""
    row = parts.row
    among = np.bincount(row, minlength=len(draw.keys))
    count = draw.count(among)
    count = np.where(count == 1, 2 * ((draw.per_row(3) < 0.5) & (among > 1)), count)
    parts, row = parts[count[row] > 0], row[count[row] > 0]
    order = np.lexsort((parts.random(), row))
    first = np.maximum.accumulate(np.where(changes(row), np.arange(len(row)), 0))
    return parts[np.sort(order[np.arange(len(row)) - first < count[row]])]
