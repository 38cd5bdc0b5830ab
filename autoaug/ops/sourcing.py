"""Rewrites that put another row of the same class in a row's place: a generated one, or one from the pool."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import Field

from autoaug.data.aliases import Alias
from autoaug.data.split import canonical
from autoaug.documents import digest
from autoaug.ops.corpus import Corpus
from autoaug.ops.registry import operation
from autoaug.ops.rows import Rows
from autoaug.text.faithful import clean
from autoaug.writing.prompts import Prompt, answers

Ranked = Mapping[str, Sequence[str]]
_SHOWN, _SHOWN_CHARACTERS = 3, 300
MOST_RETRIEVED = 100


def _prompts(corpus: Corpus, model: str, rows: int) -> list[tuple[str, Prompt]]:
    writer, prompts = corpus.resolve(model, "local", "server"), []
    for label, texts in corpus.by_class.items():
        kind = f'the class "{corpus.names[label]}"' if corpus.names[label] else "one class"
        first = f"Write an example text of {kind}. Reply with the text only."
        again = f"Write another text of {kind}, in the same style but with other content."
        # By their hashes, so that folds which share these rows make the same prompt and share its answer.
        pool = sorted(set(texts), key=digest)[: 4 * rows]
        for n in range(rows):
            shown = [_shortened(text) for text in sorted(pool, key=lambda text: digest([n, text]))[:_SHOWN]]
            turns = (first, *(turn for text in shown for turn in (text, again)))
            prompts.append((label, Prompt(writer, turns, max(map(len, shown)), n)))
    return prompts


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS].rsplit(" ", 1)[0]


def generation_prompts(corpus: Corpus, *, model: str = "writer", rows: int = 12) -> list[Prompt]:
    return [prompt for _, prompt in _prompts(corpus, model, rows)]


def generated(corpus: Corpus, *, model: str = "writer", rows: int = 12) -> Ranked:
    from autoaug.models.sorting import by_class

    asked, known = _prompts(corpus, model, rows), set(map(canonical, corpus.texts))
    said = zip(asked, answers([prompt for _, prompt in asked]), strict=True)
    meant = {(label, text) for (label, _), text in said if clean(text) and canonical(text) not in known}
    found = by_class(corpus.model, corpus.by_class, corpus.names, tuple(sorted({text for _, text in meant})))
    return {label: [text for text in texts if (label, text) in meant] for label, texts in found.items()}


def retrieved(corpus: Corpus) -> Ranked:
    from autoaug.models.sorting import by_class

    found = by_class(corpus.model, corpus.by_class, corpus.names, corpus.unlabeled)
    return {label: texts[:MOST_RETRIEVED] for label, texts in found.items()}


@operation(
    rewrites=True,
    learn=generated,
    asks=generation_prompts,
    needs=("labels", "model"),
    magnitude="share of the class's generated rows to draw from, the surest first",
)
def generate(
    examples: Rows, made: Ranked, *, model: Alias = "writer", rows: Annotated[int, Field(ge=1, le=500)] = 12
) -> list[str]:
    """Uses a new row that an instruction model wrote from the class's name and three of its rows."""
    return [new or text for text, new in zip(examples.texts, examples.among_the_first(made), strict=True)]


@operation(
    rewrites=True,
    learn=retrieved,
    needs=("labels", "model", "unlabeled"),
    magnitude=f"share of the class's {MOST_RETRIEVED} nearest texts to draw from, the surest first",
)
def retrieve(rows: Rows, nearest: Ranked) -> list[str]:
    """Uses an unlabelled text that lies near the row's class."""
    return [new or text for text, new in zip(rows.texts, rows.among_the_first(nearest), strict=True)]
