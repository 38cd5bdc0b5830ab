"""Rewrites that say a text again in other words, passage by passage."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field, StringConstraints

from autoaug.data.aliases import Alias, Model
from autoaug.errors import UserError
from autoaug.ops.corpus import Corpus
from autoaug.ops.registry import operation
from autoaug.ops.rows import Rows
from autoaug.text.draws import STRIDE, derive, uniform
from autoaug.text.faithful import faithful, passages
from autoaug.text.protection import Protection
from autoaug.writing.prompts import Prompt, answers

Variants = Annotated[int, Field(ge=1, le=16)]
Pivots = Annotated[
    list[Annotated[str, StringConstraints(pattern="^[a-z]{2,3}$")]],
    Field(min_length=1, max_length=16),
    BeforeValidator(lambda pivots: [pivots] if isinstance(pivots, str) else pivots),
]
_SHARE = "share of sentences reworded, of those whose rewording is faithful"
_ASK = "Say this in other words, in the same language and with the same meaning. Reply with the new text only.\n\n"
_SHOWN = (
    *(_ASK + "Where can I buy a ticket for the night train?", "Which place sells tickets for the overnight train?"),
    *(_ASK + "The soup was not warm, but we liked the bread.", "We enjoyed the bread, though the soup wasn't hot."),
)
_LANGUAGES = {"en": "English", "de": "German", "fr": "French", "es": "Spanish", "it": "Italian", "ro": "Romanian"}
_LANGUAGES |= {"pt": "Portuguese", "nl": "Dutch", "ru": "Russian", "zh": "Chinese", "ja": "Japanese"}


def _passages(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(text[start:end] for text in texts for start, end in passages(text)))


@dataclass
class Rewordings:
    """`known` has those of the fitted rows from the start, so that workers need neither the model nor its cache."""

    model: Model
    protection: Protection
    known: dict[str, list[str]] = field(default_factory=dict, kw_only=True)

    def made(self, passages: Sequence[str]) -> list[list[str]]:
        raise NotImplementedError

    def learn(self, passages: Iterable[str]) -> None:
        if new := [passage for passage in dict.fromkeys(passages) if passage not in self.known]:
            for old, options in zip(new, self.made(new), strict=True):
                self.known[old] = [one for one in options if one != old and faithful(old, one, self.protection)]

    def __call__(self, rows: Rows) -> list[str]:
        drawn = []
        for text, key in zip(rows.texts, rows.keys, strict=True):
            spans = passages(text)
            draws = uniform(derive(key + np.arange(len(spans), dtype=np.uint64) * STRIDE, 0)) / rows.magnitude
            drawn.append([(*span, u) for span, u in zip(spans, draws.tolist(), strict=True) if u < 1])
        self.learn(text[start:end] for text, some in zip(rows.texts, drawn, strict=True) for start, end, _ in some)
        texts = []
        for text, some in zip(rows.texts, drawn, strict=True):
            for start, end, u in reversed(some):
                if options := self.known[text[start:end]]:
                    text = text[:start] + options[int(u * len(options))] + text[end:]
            texts.append(text)
        return texts


@dataclass
class Paraphrases(Rewordings):
    variants: int

    def prompts(self, passages: Sequence[str]) -> list[Prompt]:
        shown = _SHOWN if self.protection.language == "en" else ()
        return [Prompt(self.model, (*shown, _ASK + one), len(one), n) for one in passages for n in range(self.variants)]

    def made(self, passages: Sequence[str]) -> list[list[str]]:
        said = answers(self.prompts(passages))
        return [said[n : n + self.variants] for n in range(0, len(said), self.variants)]


@dataclass
class RoundTrips(Rewordings):
    pivots: Sequence[str]

    def made(self, passages: Sequence[str]) -> list[list[str]]:
        home = self.protection.language
        trips = [self._into(self._into(passages, home, pivot), pivot, home) for pivot in self.pivots]
        return [list(options) for options in zip(*trips, strict=True)]

    def _into(self, texts: Sequence[str], source: str, target: str) -> list[str]:
        """A model with languages in its name is Marian's kind, which takes the bare text. Others are told."""
        name = self.model.model.replace("{source}", source).replace("{target}", target)
        if name == self.model.model and not {source, target} <= _LANGUAGES.keys():
            raise UserError(f"back_translate can ask {name} for {', '.join(_LANGUAGES)} only. Use a Marian model.")
        ask = "" if name != self.model.model else f"translate {_LANGUAGES[source]} to {_LANGUAGES[target]}: "
        model = self.model.model_copy(update={"model": name})
        said = iter(answers([Prompt(model, (ask + text,), len(text), None) for text in texts if text]))
        return [text and next(said) for text in texts]


def paraphrase_prompts(corpus: Corpus, *, model: str = "writer", variants: int = 2) -> list[Prompt]:
    writer = Paraphrases(corpus.resolve(model, "local", "server"), corpus.protection, variants)
    return writer.prompts(_passages(corpus.texts))


def paraphrases(corpus: Corpus, *, model: str = "writer", variants: int = 2) -> Rewordings:
    found = Paraphrases(corpus.resolve(model, "local", "server"), corpus.protection, variants)
    found.learn(_passages(corpus.texts))
    return found


def round_trips(corpus: Corpus, *, model: str = "translator", pivots: Sequence[str] = ()) -> Rewordings:
    language = corpus.protection.language
    pivots = [pivot for pivot in pivots if pivot != language] or (["de", "fr"] if language == "en" else ["en"])
    found = RoundTrips(corpus.resolve(model, "local"), corpus.protection, pivots)
    found.learn(_passages(corpus.texts))
    return found


@operation(rewrites=True, learn=paraphrases, asks=paraphrase_prompts, needs=("model",), costly=True, magnitude=_SHARE)
def paraphrase(rows: Rows, rewordings: Rewordings, *, model: Alias = "writer", variants: Variants = 2) -> list[str]:
    """Has an instruction model say sentences in other words."""
    return rewordings(rows)


@operation(rewrites=True, learn=round_trips, needs=("model",), costly=True, magnitude=_SHARE)
def back_translate(
    rows: Rows, rewordings: Rewordings, *, model: Alias = "translator", pivots: Pivots | None = None
) -> list[str]:
    """Translates sentences into another language and back."""
    return rewordings(rows)
