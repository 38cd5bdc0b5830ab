"""What operations run on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from autoaug.text.arrays import Ints
from autoaug.text.draws import Keys, derive, uniform
from autoaug.text.protection import Protection

Spans = list[tuple[int, int]]


@dataclass(slots=True)
class Rows:
    """Examples on their way through one step. `spans` are labelled spans, which edits keep and move."""

    texts: list[str]
    labels: list[str]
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
