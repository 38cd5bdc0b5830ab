"""How long and on which rows a model is trained. Baseline and policy share all of it."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from autoaug.data.config import Training
from autoaug.data.split import Ints, Split
from autoaug.tasks import CLASSIFICATION, Task

_MOST_STEPS = 3000


@dataclass(frozen=True)
class Recipe:
    """`lr` is None for a rate that suits the encoder's width."""

    steps: int
    lr: float | None
    batch_size: int
    max_length: int
    balanced: bool

    @classmethod
    def for_rows(
        cls, rows: int, given: Training, *, balanced: bool, folds: int | None = None, task: Task = CLASSIFICATION
    ) -> Self:
        """By default six passes over a small set and three over a large one, within fixed bounds.

        With `folds`, it is for one fold's training rows, which get as many passes as all rows would.
        """
        steps = math.ceil(max(6 * min(rows, 1000), 3 * rows) / given.batch_size)
        # A few rows need more passes: sixty were still learning after forty steps.
        fewest = min(max(rows, 40), 60)
        steps = min(max(steps, math.ceil(task.longer * fewest)), _MOST_STEPS)
        steps = given.steps or math.ceil(steps * ((folds - 1) / folds if folds else 1))
        return cls(steps, given.lr, given.batch_size, given.max_length or task.max_length, balanced)

    def draws(self, train: Split, seed: int) -> Ints:
        """The row of each place of each batch, in shuffled passes over the rows or, if balanced, the classes."""
        rng = np.random.default_rng(seed)

        def passes(items: Ints, count: int) -> Ints:
            return rng.permuted(np.tile(items, (count // len(items) + 1, 1)), axis=1).ravel()[:count]

        total = self.steps * self.batch_size
        if not self.balanced:
            return passes(np.arange(len(train)), total)
        present = np.unique(train.targets)
        classes, rows = passes(present, total), np.empty(total, np.int64)
        for target in present:
            rows[classes == target] = passes((train.targets == target).nonzero()[0], int((classes == target).sum()))
        return rows
