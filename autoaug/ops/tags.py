"""Edits that swap what is tagged for something else with the same tag."""

from collections.abc import Mapping, Sequence

import numpy as np

from autoaug.data.aliases import Alias
from autoaug.ops.contextual import Neighbours, in_place, neighbours
from autoaug.ops.corpus import Corpus
from autoaug.ops.registry import operation
from autoaug.text.arrays import Ints, clear_of
from autoaug.text.batch import Batch
from autoaug.text.draws import uniform
from autoaug.text.edits import Edits
from autoaug.text.picked import Picked
from autoaug.text.picking import Draw

Options = Mapping[str, Sequence[str]]


def _tags_at(batch: Batch, start: Ints, end: Ints) -> list[str]:
    """The BIO tag of each part, or nothing for one that crosses a span's edge."""
    order = batch.spans[:, 0].argsort()
    types = [kind for some in batch.labels for kind in some]
    spans = [*((*batch.spans[n].tolist(), types[n]) for n in order.tolist()), (len(batch.text), 0, "")]
    tags = []
    for a, b, n in zip(start.tolist(), end.tolist(), batch.spans[order, 1].searchsorted(start, "right"), strict=True):
        first, last, kind = spans[n]
        tags.append("O" if b <= first else "" if a < first or b > last else f"{'B' if a == first else 'I'}-{kind}")
    return tags


def _entities(draw: Draw) -> Picked:
    """Those that hold no protected term."""
    start, end = draw.labelled[draw.labelled[:, 0].argsort()].T
    clear = clear_of(draw.protection.spans(draw.batch), start, end)
    entities = draw.candidates(start, end, draw.batch.row_end.searchsorted(start))
    return entities[clear & (uniform(entities.keys) < draw.magnitude)]


def _words_in_and_out(draw: Draw) -> Picked:
    words = draw.candidates(draw.batch.start, draw.batch.end, draw.batch.row)
    return words[draw.protection.free(draw.batch, among=uniform(words.keys) < draw.magnitude)]


def mentions(corpus: Corpus) -> Options:
    found: dict[str, dict[str, None]] = {}
    for text, spans in zip(corpus.texts, corpus.spans or (), strict=True):
        for start, end, kind in spans:
            found.setdefault(f"B-{kind}", {})[text[start:end]] = None
    return {tag: list(some) for tag, some in found.items()}


def words_by_tag(corpus: Corpus) -> Options:
    batch = Batch(corpus.texts)
    batch.mark(corpus.spans or [], [[kind for *_, kind in spans] for spans in corpus.spans or ()])
    free = corpus.protection.free(batch)
    start, end = batch.start[free], batch.end[free]
    found: dict[str, list[str]] = {}
    for word, tag in zip(batch.slices(start, end), _tags_at(batch, start, end), strict=True):
        found.setdefault(tag, []).append(word)
    return found | {"": []}


def _swapped(parts: Picked, options: Options) -> Edits:
    return parts.replace(parts.choose([options.get(tag) for tag in _tags_at(parts.batch, parts.start, parts.end)]))


@operation(pick=_entities, learn=mentions, needs=("tags",), magnitude="share of entities replaced")
def entity_replace(entities: Picked, mentions: Options) -> Edits:
    """Replaces an entity with a mention of the same type from the fitted rows."""
    return _swapped(entities, mentions)


@operation(pick=_words_in_and_out, learn=words_by_tag, needs=("tags",))
def tag_replace(words: Picked, words_by_tag: Options) -> Edits:
    """Replaces a word with one that has the same tag in the fitted rows."""
    return _swapped(words, words_by_tag)


@operation(pick=_words_in_and_out, learn=neighbours, needs=("tags", "model"), magnitude="share of entities' words")
def entity_vary(words: Picked, neighbours: Neighbours, *, model: Alias = "encoder") -> Edits:
    """Replaces a word of an entity with one of its forty nearest neighbours, which makes mentions that no row has."""
    inside = words[np.array([len(tag) > 1 for tag in _tags_at(words.batch, words.start, words.end)], bool)]
    return in_place(inside, neighbours.draw(inside, among=40))
