"""Many texts as one array, with their words."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from autoaug.text.arrays import Ints, Mask, changes, encode, lengths, ranges
from autoaug.text.characters import INSIDE, JOINER, LETTER, UNSPACED, classify

# Large enough to spread NumPy's cost per call, small enough to stay in the processor's cache.
CHUNK_CHARACTERS = 200_000


class Batch:
    """All places are indexes into `text`, where a line break stands before and after each row.

    A word is a run of letters and digits with the apostrophes and hyphens inside it. In scripts
    that put no spaces between words, each grapheme cluster counts as one.
    """

    # For operations that need them: each row's label, and the (start, end) of all labelled spans.
    labels: Sequence[Any] = ()
    spans: Ints = np.empty((0, 2), np.int64)

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self.text = "\n".join(["", *texts, ""])
        self.codes = encode(self.text)
        size = lengths(texts)
        self.row_end = (size + 1).cumsum()
        self.row_start = self.row_end - size
        self.kinds, self.rare = classify(self.text, self.codes)
        self._rare_kinds = self.kinds[self.rare]
        self._present = int(np.bitwise_or.reduce(self._rare_kinds))
        self.joiners = self._joiners()
        self.start, self.end = self._words()
        self.first_word = self.start.searchsorted(self.row_start)
        self.word_count = np.append(self.first_word[1:], len(self.start)) - self.first_word

    def mark(self, spans: Sequence[Sequence[Sequence[Any]]], labels: Sequence[Any]) -> Ints:
        """Takes each row's spans, as places in the row, and returns the row of each."""
        row = np.arange(len(spans)).repeat(lengths(spans))
        self.spans = np.array([span[:2] for some in spans for span in some], np.int64).reshape(-1, 2)
        self.spans += self.row_start[row, None]
        self.labels = labels
        return row

    def has(self, kind: int) -> bool:
        """Whether any character is of a rare kind."""
        return bool(self._present & kind)

    def places(self, kind: int) -> Ints:
        """Where the characters of a rare kind stand."""
        return self.rare[self._rare_kinds & kind != 0]

    @cached_property
    def row(self) -> Ints:
        """The row of each word."""
        return np.arange(len(self.texts)).repeat(self.word_count)

    def slices(self, start: Ints, end: Ints) -> list[str]:
        text = self.text
        return [text[a:b] for a, b in zip(start.tolist(), end.tolist(), strict=True)]

    def words_within(self, start: Ints, end: Ints) -> Ints:
        """The words that overlap any of these spans."""
        first = self.end.searchsorted(start, "right")
        return ranges(first, np.maximum(self.start.searchsorted(end) - first, 0))

    def outlines(self, words: Ints | slice = slice(None)) -> Ints:
        """A rough key for each word, from its ends and length, alike in upper and lower case ASCII.

        Looking it up in a table rules out most words before Python has to see any.
        """
        start, end = self.start[words], self.end[words]
        ends = np.minimum(self.codes.take(start), 128) & 31
        ends <<= 5
        ends |= np.minimum(self.codes.take(end - 1), 128) & 31
        ends <<= 4
        return np.minimum(end - start, 15) | ends

    def _joiners(self) -> Ints:
        at = self.places(JOINER)
        before, after = self.kinds[at - 1], self.kinds[at + 1]
        return at[(before & after & LETTER) > ((before | after) & UNSPACED)]

    def _words(self) -> tuple[Ints, Ints]:
        letter = (self.kinds & LETTER).astype(bool)
        letter[self.joiners] = True
        edges = (letter[1:] != letter[:-1]).nonzero()[0]
        edges += 1
        if self.has(UNSPACED):
            at = self.places(UNSPACED)
            at = np.sort(np.concatenate([at, at + 1]))
            at = at[changes(at) & letter[at - 1] & letter[at] & (self.kinds[at] & INSIDE == 0)]
            edges = np.sort(np.concatenate([edges, at, at]))
        return edges[::2].copy(), edges[1::2].copy()


def outline_table(words: Iterable[str]) -> Mask:
    """The table in which `Batch.outlines` finds these words."""
    table = np.zeros(1 << 14, bool)
    table[Batch(list(words)).outlines()] = True
    return table


def chunks(texts: Sequence[str]) -> list[slice]:
    """Cuts a list of texts into batches of a good size."""
    total = sum(map(len, texts))
    rows = len(texts) // (total // CHUNK_CHARACTERS + 1) + 1
    return [slice(start, start + rows) for start in range(0, len(texts), rows)]
