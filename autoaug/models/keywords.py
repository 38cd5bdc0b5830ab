"""The words of an encoder's vocabulary that are typical of each class."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.functional import normalize

from autoaug.models.encoder import load_encoder
from autoaug.models.workers import one_thread
from autoaug.text.negations import negations

# Vocabularies are roughly in order of frequency, and their far end is mostly names.
_MOST_WORDS = 16_000
# A centroid has settled long before this many rows.
_MOST_ROWS = 64
# The model sees the rows anyway, so keywords teach it most when they lean toward the name.
_ROWS_AGAINST_NAME = 0.5


@lru_cache(maxsize=2)
def _vocabulary(model: str) -> tuple[list[str], Tensor]:
    """The whole words that are one token, and their centred vectors."""
    encoder = load_encoder(model)
    tokenizer = encoder.tokenizer
    pieces = (piece.strip() for piece in tokenizer.batch_decode([[n] for n in range(min(len(tokenizer), 60_000))]))
    words = [w for w in dict.fromkeys(pieces) if len(w) > 2 and w.isascii() and w.isalpha() and w.islower()]
    one_token = tokenizer.num_special_tokens_to_add() + 1
    sizes = map(len, encoder.tokenize([f" {word}" for word in words], 8))
    words = [word for word, size in zip(words, sizes, strict=True) if size == one_token]
    words = [word for word in words if not negations("en").holds(word)][:_MOST_WORDS]
    vectors = encoder.embed(words, 8)
    with one_thread():
        return words, normalize(vectors - vectors.mean(0))


def class_aims(
    model: str, texts: Mapping[str, Sequence[str]], names: Mapping[str, str | None], rows_against_name: float
) -> tuple[Tensor, Tensor]:
    """The direction in which each class lies, by its rows and its name, and the centre of them all."""
    encoder, labels = load_encoder(model), list(texts)
    samples = [texts[label][:: len(texts[label]) // _MOST_ROWS + 1] for label in labels]
    named = [n for n, label in enumerate(labels) if names[label]]
    rows = encoder.embed([text for sample in samples for text in sample], 128)
    titles = encoder.embed([names[labels[n]] or "" for n in named], 32)
    with one_thread():
        # Centring takes away what all classes share, such as their domain.
        centroids = torch.stack([part.mean(0) for part in rows.split([len(sample) for sample in samples])])
        aims = rows_against_name * normalize(centroids - centroids.mean(0))
        aims[named] += normalize(titles - titles.mean(0))
        return normalize(aims), centroids.mean(0)


def class_keywords(
    model: str, texts: Mapping[str, Sequence[str]], names: Mapping[str, str | None], most: int
) -> dict[str, list[str]]:
    """For each class, the words nearest to its name and its rows, and nearer to it than to any other."""
    if not texts:
        return {}
    words, vectors = _vocabulary(model)
    aims, _ = class_aims(model, texts, names, _ROWS_AGAINST_NAME)
    with one_thread():
        closeness = aims @ vectors.T
        own = closeness >= closeness.max(0).values
        ranked = closeness.masked_fill(~own, -1).topk(min(most, len(words)))
    return {
        label: [words[n] for n, value in zip(best.tolist(), values.tolist(), strict=True) if value > 0]
        for label, best, values in zip(texts, ranked.indices, ranked.values, strict=True)
    }
