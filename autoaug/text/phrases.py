"""Finding the entries of a table, which may be several words long."""

import re
from collections.abc import Iterable

import numpy as np

from autoaug.text.batch import Batch, outline_table
from autoaug.text.draws import uniform
from autoaug.text.picked import Picked
from autoaug.text.picking import Draw
from autoaug.text.protection import code_words

_FREE_START = re.compile(r"(?<=[\s(\"'“‘])")
_FREE_END = re.compile(r"[.,;:!?)\"'”’]*\s")


def folded(phrase: str) -> str:
    return phrase.lower().replace("’", "'")


def entry_key(phrase: str) -> str:
    """An entry in capitals is an abbreviation, and must not match a word: `US` is not `us`."""
    return phrase if phrase.isupper() else folded(phrase)


class Phrases:
    """A picker of whole phrases, the longest where several start at one word.

    An entry is picked even if it holds a digit or a negation, because its table asks for that. It is
    left alone inside an address or a code, a placeholder, a labelled span or a protected term.
    """

    def __init__(self, phrases: Iterable[str]) -> None:
        # By first word: how many characters stand before that word, and the whole phrase.
        self._entries: dict[str, list[tuple[int, str]]] = {}
        ordered = sorted({entry_key(phrase) for phrase in phrases}, key=lambda phrase: (-len(phrase), phrase))
        batch = Batch(ordered)
        for row in batch.word_count.nonzero()[0].tolist():
            start, end = batch.start[batch.first_word[row]], batch.end[batch.first_word[row]]
            entry = (int(start - batch.row_start[row]), ordered[row])
            self._entries.setdefault(folded(batch.text[start:end]), []).append(entry)
        self._outlines = outline_table(self._entries)

    def __call__(self, draw: Draw) -> Picked:
        batch, text = draw.batch, draw.batch.text
        likely = self._outlines.take(batch.outlines()).nonzero()[0]
        matches = [
            (start - lead, start - lead + len(phrase))
            for start, end in zip(batch.start[likely].tolist(), batch.end[likely].tolist(), strict=True)
            for lead, phrase in self._entries.get(folded(text[start:end]), ())
            if phrase in (found := text[start - lead : start - lead + len(phrase)], folded(found))
        ]
        start, end = np.array(matches, np.int64).reshape(-1, 2).T
        first, last = batch.start.searchsorted(start), batch.start.searchsorted(end)
        spans = draw.fixed_spans()
        fixed = np.sort(batch.words_within(spans[:, 0], spans[:, 1]))
        fit = (batch.end[last - 1] <= end) & (fixed.searchsorted(first) == fixed.searchsorted(last))
        coded = code_words(batch)
        for n in (coded.searchsorted(first) != coded.searchsorted(last)).nonzero()[0].tolist():
            fit[n] &= bool(_FREE_START.match(text, start[n]) and _FREE_END.match(text, end[n]))
        start, end = start[fit], end[fit]
        apart = np.ones(len(start), bool)
        apart[1:] = start[1:] >= np.maximum.accumulate(end)[:-1]
        start, end = start[apart], end[apart]
        phrases = draw.candidates(start, end, batch.row_end.searchsorted(start))
        return phrases[uniform(phrases.keys) < draw.magnitude]
