"""Each word's nearest neighbours, in an encoder's vocabulary or in a file of word vectors."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from autoaug.data.aliases import Model
from autoaug.documents import require_file
from autoaug.errors import UserError

# Files are in order of frequency, and further words are mostly names and slips.
_MOST_WORDS = 200_000
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_NEAREST, _WORDS_PER_PRODUCT = 40, 128


class WordVectors:
    def __init__(self, words: Sequence[str], vectors: NDArray[np.float32]) -> None:
        kept = [n for n, word in enumerate(words) if word.isalpha()]
        self._words = [words[n] for n in kept]
        self._index = {word: n for n, word in enumerate(self._words)}
        self._vectors = vectors[kept] - vectors[kept].mean(0)
        self._vectors /= np.linalg.norm(self._vectors, axis=1, keepdims=True) + 1e-12
        self._known: dict[int | None, list[str]] = {None: []}

    def nearest(self, words: Sequence[str]) -> list[list[str]]:
        places = [self._index.get(word, self._index.get(word.lower())) for word in words]
        new, count = sorted(set(places) - self._known.keys()), min(_NEAREST, len(self._words))  # type: ignore[type-var]
        for start in range(0, len(new), _WORDS_PER_PRODUCT):
            some = new[start : start + _WORDS_PER_PRODUCT]
            for place, closeness in zip(some, self._vectors[np.array(some)] @ self._vectors.T, strict=True):
                best = closeness.argpartition(-count)[-count:]
                self._known[place] = [self._words[n] for n in best[np.argsort(-closeness[best])].tolist()]
        return [self._known[place] for place in places]


def _from_file(path: Path) -> WordVectors:
    require_file(path)
    try:
        from gensim.models import KeyedVectors, fasttext
        from gensim.utils import open as open_any
    except ImportError:
        raise UserError(
            'A file of word vectors needs gensim. In autoaug\'s folder, run: pip install ".[vectors]"'
        ) from None
    try:
        with open_any(path, "rb") as file:
            top = file.readline(100_000)
        if top.startswith(_FASTTEXT_MAGIC):
            found = fasttext.load_facebook_vectors(str(path))
        else:
            # GloVe's files lack the first line with the two sizes.
            bare, binary = len(top.split()) != 2, ".bin" in path.suffixes
            found = KeyedVectors.load_word2vec_format(path, binary=binary, no_header=bare, limit=_MOST_WORDS)
    except (ValueError, EOFError, TypeError, NotImplementedError) as error:
        raise UserError(f"{path}: these are not word2vec, GloVe or fastText vectors ({error}).") from None
    return WordVectors(found.index_to_key[:_MOST_WORDS], found.vectors[:_MOST_WORDS])


@lru_cache(maxsize=2)
def load_vectors(model: Model) -> WordVectors:
    if model.vectors:
        return _from_file(model.vectors)
    from autoaug.models.encoder import load_encoder
    from autoaug.models.loading import whole_words

    encoder = load_encoder(model.model)
    words = whole_words(encoder.tokenizer)
    return WordVectors(list(words.values()), encoder.model.get_input_embeddings().weight[list(words)].cpu().numpy())
