"""Rows to train on, rows to predict, and what may be learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autoaug.data.settings import TextSettings
from autoaug.data.split import Ints, Split
from autoaug.ops.corpus import Corpus
from autoaug.policy import make_corpus
from autoaug.text.arrays import Mask


@dataclass(frozen=True)
class Part:
    """Operations see `corpus` alone, so nothing held out can leak.

    With `noisy`, the second half of the held-out rows are noisy copies of the first.
    """

    train: Split
    held_out: Split
    settings: TextSettings
    noisy: bool = False

    @cached_property
    def corpus(self) -> Corpus:
        return make_corpus(self.train.texts, self.train.labels, self.settings)


def part_of_each_row(parts: Sequence[Part]) -> Ints:
    return np.arange(len(parts)).repeat([len(part.held_out) for part in parts])


def noisy_rows(parts: Sequence[Part]) -> Mask | None:
    return np.concatenate([np.repeat([False, True], len(p.held_out) // 2) for p in parts]) if parts[0].noisy else None
