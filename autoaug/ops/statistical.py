"""Edits that draw words from the fitted rows."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain

import numpy as np

from autoaug.ops.corpus import Corpus
from autoaug.ops.registry import operation
from autoaug.text.arrays import Ints, Pieces, encode
from autoaug.text.characters import scripts
from autoaug.text.edits import Edits
from autoaug.text.picked import Picked


class Vocabulary:
    """Words to draw by their frequency, each time from the script of the word at hand."""

    def __init__(self, counts: Mapping[str, int]) -> None:
        words = sorted(counts)
        script = scripts(encode("".join(word[0] for word in words)))
        order = script.argsort(kind="stable")
        words = [words[n] for n in order.tolist()]
        self.index = {word: n for n, word in enumerate(words)}
        self._scripts = script[order]
        self._edges = np.cumsum([0, *(counts[word] for word in words)])
        self._cased = Pieces.of([*words, *map(str.capitalize, words), *map(str.upper, words)])

    def draw(self, near: Picked, case: Ints, other_than: Ints | None = None) -> tuple[Picked, Pieces]:
        """Those for whose script there is a word, and one for each."""
        script = scripts(near.initials)
        low = self._edges[self._scripts.searchsorted(script)]
        room = self._edges[self._scripts.searchsorted(script, "right")] - low
        if other_than is None:
            ticket = low + near.integers(room)
        else:
            own = np.where(other_than < 0, 0, self._edges[other_than + 1] - self._edges[other_than])
            room -= own
            ticket = low + near.integers(room)
            ticket += own * (ticket >= self._edges[other_than])
        word = self._edges.searchsorted(ticket, "right") - 1 + len(self.index) * case
        return near[room > 0], self._cased[word[room > 0]]

    def find(self, words: Picked) -> Ints:
        """The index of each word, or -1."""
        index = self.index
        return np.array([index.get(word.lower(), -1) for word in words.texts], np.int64)


def all_words(corpus: Corpus) -> Vocabulary:
    return Vocabulary(Counter(chain.from_iterable(corpus.words())))


def uninformative_words(corpus: Corpus) -> Vocabulary:
    """The words of lowest IDF that make up half of the running text, less those that point to a class."""
    rows = corpus.words()
    counts = Counter(chain.from_iterable(rows))
    labels = corpus.labels or [None] * len(rows)
    sizes = Counter(labels)
    in_rows = {label: Counter[str]() for label in sizes}
    for words, label in zip(rows, labels, strict=True):
        in_rows[label].update(set(words))
    spread = Counter(chain.from_iterable(map(set, rows)))
    chosen, room = {}, counts.total() / 2
    for word in sorted(spread, key=lambda word: (-spread[word], word)):
        if room <= 0 or spread[word] < 2:
            break
        room -= counts[word]
        rates = [in_rows[label][word] / size for label, size in sizes.items()]
        if len(rates) == 1 or max(rates) <= 4 * (sum(rates) - max(rates)) / (len(rates) - 1):
            chosen[word] = counts[word]
    return Vocabulary(chosen)


@operation(learn=all_words)
def unigram_replace(words: Picked, vocabulary: Vocabulary) -> Edits:
    """Replaces words with others from the fitted rows, drawn by frequency."""
    some, new = vocabulary.draw(words, words.case, other_than=vocabulary.find(words))
    return some.replace(new)


@operation(learn=uninformative_words, magnitude="share of uninformative words replaced")
def tfidf_replace(words: Picked, vocabulary: Vocabulary) -> Edits:
    """Replaces uninformative words with other uninformative ones."""
    index = vocabulary.find(words)
    words = words[index >= 0]
    some, new = vocabulary.draw(words, words.case, other_than=index[index >= 0])
    return some.replace(new)


@operation(learn=uninformative_words, magnitude="share of words that one is put after")
def tfidf_insert(words: Picked, vocabulary: Vocabulary) -> Edits:
    """Adds uninformative words."""
    some, new = vocabulary.draw(words, words.case & 2)
    return some.insert(new)
