"""Random numbers that are a pure function of a key, so that no row depends on its neighbours."""

import zlib
from collections.abc import Sequence
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint64]

_WORD = 2**64
_GOLDEN = 0x9E3779B97F4A7C15
STRIDE = np.uint64(0xD1342543DE82EF95)
_SHIFT = np.uint64(32)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def derive(keys: Keys, salt: int) -> Keys:
    """New keys, unrelated to the old ones and to those of any other salt."""
    mixed = keys + np.uint64((salt + 1) * _GOLDEN % _WORD)
    mixed ^= mixed >> _SHIFT
    mixed *= _FIRST
    mixed ^= mixed >> _SHIFT
    mixed *= _SECOND
    return mixed


def uniform(keys: Keys) -> NDArray[np.float64]:
    """One number in [0, 1) for each derived key."""
    return np.multiply((keys >> _SHIFT).view(np.int64), 2.0**-32)


def row_keys(texts: Sequence[str], ids: NDArray[np.int64], seed: int) -> Keys:
    # The content counts too: otherwise a caller who sends one text at a time, always as row 0,
    # would get the same decisions for every text.
    encoded = map(str.encode, texts, repeat("utf-8"), repeat("surrogatepass"))
    content = np.fromiter(map(zlib.crc32, encoded), np.int64, len(texts)).view(np.uint64)
    return derive(derive(content, seed) + ids.view(np.uint64) * STRIDE, 0)
