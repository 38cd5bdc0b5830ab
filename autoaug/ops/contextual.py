"""Edits whose words come from a model: by nearness in a space of vectors, or by what fits the context."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from autoaug.data.aliases import Alias, Model
from autoaug.ops.corpus import Corpus
from autoaug.ops.lexical import table
from autoaug.ops.registry import operation
from autoaug.text.arrays import encode
from autoaug.text.characters import scripts
from autoaug.text.edits import Edits
from autoaug.text.function_words import FUNCTION_WORDS
from autoaug.text.negations import negations
from autoaug.text.picked import Picked, cased_like

# Longer texts go to the model in windows of this many words.
_WINDOW = 60
_CHOICES = 5
_BY_CLASS = {"by_class": ("labels", "names")}


def _acceptable(old: str, new: str, language: str) -> bool:
    """Models put opposites and negations right beside a word, and those would change the label."""
    old, new = old.lower(), new.lower()
    first, second = scripts(encode(old[0] + new[0]))
    opposite = language == "en" and new in table("antonyms").get(old, ())
    return new != old and first == second and not opposite and not negations(language).holds(new)


@lru_cache(maxsize=50_000)
def _acceptable_among(old: str, options: tuple[str, ...], language: str) -> list[str]:
    """Vectors put `of` beside `and`, and a vocabulary's words of two letters are mostly the starts of others."""
    grammar = FUNCTION_WORDS if language == "en" else frozenset()
    whole = [new for new in options if new.lower() not in grammar and (len(new) > 2 or not new.isascii())]
    return [] if old.lower() in grammar else [new for new in whole if _acceptable(old, new, language)]


def _added(words: Picked, new: list[str | None]) -> Edits:
    return words.insert([word and word.lower() for word in new])


def in_place(words: Picked, new: list[str | None]) -> Edits:
    return words.replace([word and cased_like(old, word) for old, word in zip(words.texts, new, strict=True)])


@dataclass(frozen=True)
class Neighbours:
    model: Model
    language: str

    def draw(self, words: Picked, among: int = _CHOICES) -> list[str | None]:
        from autoaug.models.vectors import load_vectors

        found = zip(words.texts, load_vectors(self.model).nearest(words.texts), strict=True)
        return words.choose([_acceptable_among(old, tuple(near), self.language)[:among] for old, near in found])


def neighbours(corpus: Corpus, *, model: str = "encoder") -> Neighbours:
    from autoaug.models.vectors import load_vectors

    load_vectors(found := corpus.resolve(model, "local", "vectors"))
    return Neighbours(found, corpus.protection.language)


@operation(learn=neighbours, needs=("model",), magnitude="share of words with a vector, less those of grammar")
def embedding_replace(words: Picked, neighbours: Neighbours, *, model: Alias = "encoder") -> Edits:
    """Replaces words with one of their five nearest neighbours."""
    return in_place(words, neighbours.draw(words))


@operation(learn=neighbours, needs=("model",), magnitude="share of words with a vector, less those of grammar")
def embedding_insert(words: Picked, neighbours: Neighbours, *, model: Alias = "encoder") -> Edits:
    """Adds one of a word's five nearest neighbours after it."""
    return _added(words, neighbours.draw(words))


@dataclass(frozen=True)
class Filler:
    model: str
    language: str
    names: Mapping[str, str | None]

    def draw(self, words: Picked, *, after: bool, by_class: bool) -> list[str | None]:
        """A word for the place of each, or for a gap after it. All the gaps of a window are filled in one pass."""
        from autoaug.models.masked import load_masked

        batch, row = words.batch, words.row
        word = batch.start.searchsorted(words.start)
        first = word - (word - batch.first_word[row]) % _WINDOW
        last = np.minimum(first + _WINDOW, batch.first_word[row] + batch.word_count[row])
        begin = np.where(first == batch.first_word[row], batch.row_start[row], batch.start[first])
        finish = np.minimum(np.append(batch.start, len(batch.text))[last], batch.row_end[row])
        windows: dict[int, list[str]] = {}
        places = (array.tolist() for array in (first, row, begin, words.start, words.end, finish))
        at = 0
        for key, n, begins, start, end, ends in zip(*places, strict=True):
            if key not in windows:
                name = self.names.get(batch.labels[n]) if by_class else None
                windows[key], at = [f"{name}: " if name else ""], begins
            else:
                windows[key][-1] = ""
            windows[key][-1] += batch.text[at:end] + " " if after else batch.text[at:start]
            windows[key].append(batch.text[end:ends])
            at = end
        chosen: list[str | None] = []
        model = load_masked(self.model)
        guesses = model.guesses(list(windows.values()))
        for old, (options, chances), u in zip(words.texts, guesses, words.random().tolist(), strict=True):
            fit = [n for n, new in enumerate(options) if _acceptable(old, new, self.language)][:_CHOICES]
            edges = chances[fit].cumsum()
            chosen.append(options[fit[edges.searchsorted(u * edges[-1])]] if fit and model.knows(old) else None)
        return chosen


def filler(corpus: Corpus, *, model: str = "masked") -> Filler:
    from autoaug.models.masked import load_masked

    load_masked(name := corpus.resolve(model, "local").model)
    return Filler(name, corpus.protection.language, corpus.names)


@operation(learn=filler, needs=("model",), needs_with=_BY_CLASS)
def mlm_replace(words: Picked, filler: Filler, *, model: Alias = "masked", by_class: bool = False) -> Edits:
    """Replaces words with others that a masked language model finds likely there."""
    return in_place(words, filler.draw(words, after=False, by_class=by_class))


@operation(learn=filler, needs=("model",), needs_with=_BY_CLASS, magnitude="share of words that one is put after")
def mlm_insert(words: Picked, filler: Filler, *, model: Alias = "masked", by_class: bool = False) -> Edits:
    """Adds words that a masked language model finds likely there."""
    return _added(words, filler.draw(words, after=True, by_class=by_class))
