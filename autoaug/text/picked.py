"""What an operation is handed: the parts of a batch that were drawn, and ways to change them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autoaug.text.arrays import Codes, Ints, Mask, Pieces, changes, ranges
from autoaug.text.batch import Batch
from autoaug.text.characters import BLANK, INSIDE, LETTER, OPENER, SPACE, UNSPACED, UPPER, skip
from autoaug.text.draws import Keys, derive, uniform
from autoaug.text.edits import Edits

# One text for all, or one for each, where None leaves that one as it is.
New = str | Sequence[str | None] | Pieces


def cased_like(model: str, word: str) -> str:
    if not model[0].isupper():
        return word
    return word.upper() if len(model) > 1 and model.isupper() else word[0].upper() + word[1:]


@dataclass(slots=True)
class Picked:
    """Words, letters, phrases or sentences, in the order of the text. None is protected."""

    batch: Batch
    start: Ints
    end: Ints
    keys: Keys

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, which: Mask | Ints) -> "Picked":
        return Picked(self.batch, self.start[which], self.end[which], self.keys[which])

    @property
    def texts(self) -> list[str]:
        return self.batch.slices(self.start, self.end)

    @property
    def pieces(self) -> Pieces:
        return Pieces(self.batch.codes, self.start, self.end - self.start)

    @property
    def row(self) -> Ints:
        return self.batch.row_end.searchsorted(self.start)

    @property
    def initials(self) -> Codes:
        return self.batch.codes[self.start]

    @property
    def unspaced(self) -> Mask:
        return self.batch.kinds[self.start] & UNSPACED != 0

    @property
    def case(self) -> Ints:
        """0 for lower case, 1 for a capital at the start, 2 for capitals at both ends."""
        first = self.batch.kinds[self.start] & UPPER != 0
        both = first & (self.batch.kinds[self.end - 1] & UPPER != 0) & (self.end - self.start > 1)
        return first.astype(np.int64) + both

    def random(self) -> NDArray[np.float64]:
        """A fresh number in [0, 1) for each, decided by the seed, the row and the place in it."""
        self.keys = derive(self.keys, 0)
        return uniform(self.keys)

    def integers(self, below: int | Ints) -> Ints:
        return (self.random() * below).astype(np.int64)

    def choose(self, options: Sequence[Sequence[Any] | None]) -> list[Any]:
        """One of each one's options, or None where it has none."""
        draws = self.random().tolist()
        return [some[int(u * len(some))] if some else None for some, u in zip(options, draws, strict=True)]

    def look_up(self, table: Mapping[str, Sequence[str]]) -> tuple["Picked", list[str]]:
        """Those that a lower-case table has, and one entry for each, in the case of the original."""
        texts = self.texts
        entries = [table.get(text.lower()) for text in texts]
        hits = [n for n, entry in enumerate(entries) if entry]
        found = self[np.array(hits, np.int64)]
        chosen = found.choose([entries[n] for n in hits])
        for n in found.case.nonzero()[0].tolist():
            chosen[n] = cased_like(texts[hits[n]], chosen[n])
        return found, chosen

    def letter(self, where: Callable[[Ints], Mask] | None = None) -> "Picked":
        """One letter, with its accents, from each that has any at a place that `where` accepts."""
        size = self.end - self.start
        at = ranges(self.start, size)
        fit = self.batch.kinds.take(at) & (LETTER | INSIDE) == LETTER
        at = at[fit & where(at) if where else fit]
        first = at.searchsorted(self.start)
        count = at.searchsorted(self.end) - first
        some = count.nonzero()[0]
        start = at[(first + self.integers(count))[some]]
        return Picked(self.batch, start, self.letter_end(start), self.keys[some])

    def letter_end(self, at: Ints) -> Ints:
        """The end of the grapheme cluster at each place."""
        return skip(self.batch.kinds, at + 1, INSIDE) if self.batch.has(INSIDE) else at + 1

    def replace(self, new: New) -> Edits:
        """Puts a new text in place of each."""
        picked, pieces = self._given(new)
        return Edits(picked.start, picked.end, pieces)

    def append(self, new: New) -> Edits:
        """Adds a text right after each."""
        picked, pieces = self._given(new)
        return Edits(picked.end, picked.end, pieces)

    def insert(self, new: New) -> Edits:
        """Adds a word after each, with a space where the script has spaces."""
        picked, pieces = self._given(new)
        spaced = ~picked.unspaced
        size = pieces.size + spaced
        start = size.cumsum() - size
        codes = pieces.codes.take(ranges(pieces.start - spaced, size))
        codes[start[spaced]] = ord(" ")
        return picked.append(Pieces(codes, start, size))

    def delete(self) -> Edits:
        """Removes each with the spaces on one side of it. A text keeps at least one word."""
        picked, kinds = self._sparing_one(), self.batch.kinds
        after = skip(kinds, picked.end, BLANK)
        # Neighbours go as one span, or both would claim the space between them.
        first = np.ones(len(picked) + 1, bool)
        first[1:-1] = picked.start[1:] != after[:-1]
        start, end, after = picked.start[first[:-1]], picked.end[first[1:]], after[first[1:]]
        before = skip(kinds, start - 1, BLANK, -1) + 1
        left, right = start - before, after - end
        opens = kinds[start - 1] & (SPACE | OPENER | UNSPACED) != 0
        take_right = np.where(left > 0, (right > 0) & (right <= left), opens)
        start, end = np.where(take_right, start, before), np.where(take_right, after, end)
        return Edits(start, end, Pieces.repeated("", len(start)))

    def _sparing_one(self) -> "Picked":
        batch, row = self.batch, self.row
        words = batch.start.searchsorted(self.end) - batch.start.searchsorted(self.start)
        emptied = np.bincount(row, words, len(batch.texts)) >= batch.word_count
        at = emptied[row].nonzero()[0]
        if not len(at):
            return self
        at = at[np.lexsort((self[at].random(), row[at]))]
        stays = np.zeros(len(self), bool)
        stays[at[changes(row[at])]] = True
        return self[~stays]

    def _given(self, new: New) -> tuple["Picked", Pieces]:
        if isinstance(new, Pieces):
            return self, new
        if isinstance(new, str):
            return self, Pieces.repeated(new, len(self))
        if len(new) != len(self):
            raise ValueError(f"The operation gave {len(new)} texts for {len(self)} picked parts.")
        given = [text for text in new if text is not None]
        picked = self if len(given) == len(new) else self[np.array([text is not None for text in new])]
        return picked, Pieces.of(given)
