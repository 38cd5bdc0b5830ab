"""Strings as arrays of code points, and index arithmetic on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from re import Match
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Codes = NDArray[np.uint32]


def encode(text: str) -> Codes:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def decode(codes: Codes) -> str:
    return str(codes.data, "utf-32-le", "surrogatepass")


def well_formed(text: str) -> str:
    """With `?` for half of a surrogate pair, which a text cut inside an emoji has. No tokenizer or server takes one."""
    return text.encode("utf-8", "replace").decode()


def lengths(strings: Sequence[Any]) -> Ints:
    return np.fromiter(map(len, strings), np.int64, len(strings))


def ranges(start: Ints, size: Ints) -> Ints:
    """`range(start, start + size)` for each pair, end to end."""
    index = (start + size - size.cumsum()).repeat(size)
    index += np.arange(len(index))
    return index


def bounds(matches: Iterable[Match[str]]) -> Ints:
    """One (start, end) row for each match."""
    return np.array([match.span() for match in matches], np.int64).reshape(-1, 2)


def clear_of(spans: Ints, start: Ints, end: Ints) -> Mask:
    """Marks the parts that overlap none of the (start, end) spans."""
    return np.sort(spans[:, 0]).searchsorted(end) == np.sort(spans[:, 1]).searchsorted(start, "right")


def changes(values: NDArray[Any]) -> Mask:
    """Marks the first of each run of equal values."""
    first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return first


@dataclass(slots=True)
class Pieces:
    """Many strings, held as ranges of one array, so that choosing among them needs no Python loop."""

    codes: Codes
    start: Ints
    size: Ints

    @classmethod
    def of(cls, strings: Sequence[str]) -> Self:
        size = lengths(strings)
        return cls(encode("".join(strings)), size.cumsum() - size, size)

    @classmethod
    def repeated(cls, string: str, times: int) -> Self:
        return cls(encode(string), np.zeros(times, np.int64), np.full(times, len(string)))

    def __getitem__(self, index: Ints | Mask) -> "Pieces":
        return Pieces(self.codes, self.start[index], self.size[index])
