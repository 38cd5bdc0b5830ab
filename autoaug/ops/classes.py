"""Rewrites that use a row's class."""

from collections.abc import Mapping, Sequence

import numpy as np

from autoaug.ops.corpus import Corpus
from autoaug.ops.registry import operation
from autoaug.ops.rows import Rows
from autoaug.text.arrays import Ints, lengths
from autoaug.text.batch import Batch
from autoaug.text.characters import SPACE, UNSPACED

MOST_KEYWORDS = 100
_REACH = f"how far the choice reaches: 0.1 is the {MOST_KEYWORDS // 10} nearest words, 1 the {MOST_KEYWORDS}"
# Every class gets the same phrases, so the model learns to find the keyword among words that say nothing.
_PHRASES = (
    "it was {}",
    "this is about {}",
    "so {}",
    "a story of {}",
    "that is really {} .",
    "they talk about {} again",
    "what a {} day",
    "i think it is {}",
    "the {} of it",
    "there is some {} here .",
)


def _cut(rows: Rows, texts: Sequence[str], *, at_least: int) -> Ints:
    """In each text, where its last words begin: the magnitude's share of them, with nothing protected cut."""
    batch = Batch(texts)
    free = rows.protection.free(batch)
    opens = (batch.kinds[batch.start - 1] & SPACE != 0) | (batch.kinds[batch.start] & UNSPACED != 0)
    opens[1:] &= free[1:] | free[:-1]
    at = batch.start[opens]
    at = at[at > batch.row_start[batch.row[opens]]]
    first = at.searchsorted(batch.row_start)
    parts = at.searchsorted(batch.row_end) - first + 1
    taken = np.maximum((rows.magnitude * parts + rows.random()).astype(np.int64), at_least)
    inner = np.append(at, 0).take(first + parts - taken - 1, mode="clip") - batch.row_start
    return np.where(taken >= parts, 0, np.where(taken == 0, lengths(texts), inner))


def names(corpus: Corpus) -> Mapping[str, str | None]:
    return corpus.names


def rows_by_class(corpus: Corpus) -> Mapping[str, Sequence[str]]:
    return {label: list(dict.fromkeys(texts)) for label, texts in corpus.by_class.items()}


def keywords(corpus: Corpus) -> Mapping[str, Sequence[str]]:
    # Imported here, so that policies without this operation load no torch.
    from autoaug.models.keywords import class_keywords

    return class_keywords(corpus.model, corpus.by_class, corpus.names, MOST_KEYWORDS)


@operation(
    rewrites=True,
    learn=names,
    needs=("labels", "names"),
    magnitude="share of the text, from its end, that gives way to the name; 1 leaves the name alone",
)
def class_name(rows: Rows, names: Mapping[str, str | None]) -> list[str]:
    """Uses the name of the row's class as its text."""
    cuts = _cut(rows, rows.texts, at_least=0).tolist()
    return [
        text[:cut] + name if (name := names[label]) and cut < len(text) else text
        for text, label, cut in zip(rows.texts, rows.labels, cuts, strict=True)
    ]


@operation(rewrites=True, learn=keywords, needs=("labels", "model"), languages=("en",), magnitude=_REACH)
def class_keywords(rows: Rows, keywords: Mapping[str, Sequence[str]]) -> list[str]:
    """Uses a word that the encoder finds typical of the class as the text."""
    return [word or text for text, word in zip(rows.texts, rows.among_the_first(keywords), strict=True)]


@operation(rewrites=True, learn=keywords, needs=("labels", "model"), languages=("en",), magnitude=_REACH)
def class_phrase(rows: Rows, keywords: Mapping[str, Sequence[str]]) -> list[str]:
    """Uses a short stock phrase around a word that is typical of the class as the text."""
    drawn = zip(rows.texts, rows.among_the_first(keywords), rows.integers(len(_PHRASES)).tolist(), strict=True)
    return [_PHRASES[n].format(word) if word else text for text, word, n in drawn]


@operation(
    rewrites=True,
    learn=rows_by_class,
    needs=("labels",),
    magnitude="share of the text that comes from the other row",
)
def class_splice(rows: Rows, donors: Mapping[str, Sequence[str]]) -> list[str]:
    """Ends a row with the end of another row of its class."""
    others = []
    for text, label, u, v in zip(rows.texts, rows.labels, rows.random().tolist(), rows.random().tolist(), strict=True):
        pool = donors[label]
        n = int(u * len(pool))
        others.append(pool[n] if pool[n] != text else pool[(n + 1 + int(v * (len(pool) - 1))) % len(pool)])
    heads, tails = _cut(rows, rows.texts, at_least=0).tolist(), _cut(rows, others, at_least=1).tolist()
    return [
        text[:head] + other[tail:] if head < len(text) and other != text else text
        for text, other, head, tail in zip(rows.texts, others, heads, tails, strict=True)
    ]
