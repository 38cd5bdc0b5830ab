"""Which words no edit may touch."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from autoaug.text.arrays import Ints, Mask, bounds, changes
from autoaug.text.batch import Batch
from autoaug.text.characters import DIGIT, GLUE, LETTER, SPACE, UNSPACED
from autoaug.text.negations import negations

# By opening bracket, since a search for one literal character is many times faster than for a set.
_PLACEHOLDERS = {
    "{": re.compile(r"\{[^{}\n]{1,60}\}"),
    "[": re.compile(r"\[[^\[\]\n]{1,40}\]"),
    "<": re.compile(r"<[/\w][^<>\n]{0,200}>"),
    "%": re.compile(r"%\(\w+\)\w"),
}


class Protection:
    """The user's terms and placeholders, which always stay, and codes and negations."""

    def __init__(self, terms: Iterable[str] = (), language: str = "en") -> None:
        self.language = language
        forms = {unicodedata.normalize(form, term) for term in terms for form in ("NFC", "NFD")}
        patterns = [_term_pattern(form) for form in sorted(forms, key=lambda form: (-len(form), form))]
        # A look-ahead, so that terms which overlap are all found.
        self._terms = re.compile(f"(?=({'|'.join(patterns)}))", re.IGNORECASE) if patterns else None

    def spans(self, batch: Batch) -> Ints:
        """The (start, end) of each term and placeholder."""
        found = [bounds(pattern.finditer(batch.text)) for key, pattern in _PLACEHOLDERS.items() if key in batch.text]
        if self._terms:
            # Row by row, so that a term never spans two.
            rows = zip(batch.row_start.tolist(), batch.row_end.tolist(), strict=True)
            terms = [match.span(1) for row in rows for match in self._terms.finditer(batch.text, *row)]
            found.append(np.array(terms, np.int64).reshape(-1, 2))
        return np.concatenate(found) if found else np.empty((0, 2), np.int64)

    def free(self, batch: Batch, labelled: Ints | None = None, among: Mask | None = None) -> Mask:
        """Marks the words that may be edited. Asking only `among` some saves looking at the others."""
        free = np.ones(len(batch.start), bool) if among is None else among.copy()
        free[code_words(batch)] = False
        for spans in (self.spans(batch), labelled):
            if spans is not None and len(spans):
                free[batch.words_within(spans[:, 0], spans[:, 1])] = False
        free[negations(self.language).find(batch, free.nonzero()[0])] = False
        return free

    def survives(self, before: str, after: str) -> bool:
        """Whether a rewrite has kept every one of the user's terms."""
        return self._terms is None or all(term in after for term in self._terms.findall(before))


def _term_pattern(term: str) -> str:
    term = term.strip()
    pattern = r"\s+".join(re.sub("['’]", "['’]", re.escape(part)) for part in term.split())
    first, last = Batch([term]).kinds[[1, -2]] & (LETTER | UNSPACED) == LETTER
    # Neighbours from scripts without spaces, which start at U+0E00, do not make it part of a longer word.
    letter = r"[^\W_\u0e00-\u0eff\u3040-\u9fff]"
    return (f"(?<!{letter})" if first else "") + pattern + (f"(?!{letter})" if last else "")


def code_words(batch: Batch) -> Ints:
    """The words of each stretch between spaces that has a digit, or a sign such as @ or / before a letter."""
    at = batch.places(DIGIT | GLUE)
    glued = (batch.kinds[at + 1] & LETTER != 0) & (batch.codes[at - 1] != ord("."))
    at = at[glued | (batch.kinds[at] & DIGIT != 0)]
    if not len(at):
        return at
    breaks = (batch.kinds & (SPACE | UNSPACED)).astype(bool).nonzero()[0]
    after = breaks.searchsorted(at)
    after = after[changes(after)]
    return batch.words_within(breaks[after - 1] + 1, breaks[after])
