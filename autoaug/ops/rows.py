"""What operations run on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autoaug.text.arrays import Ints, lengths
from autoaug.text.draws import Keys, derive, uniform
from autoaug.text.protection import Protection

Spans = list[tuple[int, int]]


@dataclass(slots=True)
class Rows:
    """Examples on their way through one step. `spans` are labelled spans, which edits keep and move."""

    texts: list[str]
    labels: list[Any]
    spans: list[Spans] | None
    keys: Keys
    magnitude: float
    protection: Protection

    def random(self) -> NDArray[np.float64]:
        """A fresh number in [0, 1) for each row."""
        self.keys = derive(self.keys, 0)
        return uniform(self.keys)

    def integers(self, below: int | Ints) -> Ints:
        return (self.random() * below).astype(np.int64)

    def among_the_first(self, ranked: Mapping[str, Sequence[str]]) -> list[str | None]:
        """For each row, one of the magnitude's share at the head of its class's list."""
        options = [ranked[label] for label in self.labels]
        ranks = self.integers(np.ceil(self.magnitude * lengths(options)).astype(np.int64)).tolist()
        return [some[rank] if some else None for some, rank in zip(options, ranks, strict=True)]
