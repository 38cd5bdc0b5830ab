"""Labelled rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from autoaug.documents import digest
from autoaug.labels import Label

Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Split:
    """`classes` holds the dataset's labels in sorted order, which is the order of any probabilities."""

    texts: list[str]
    labels: list[Label]
    classes: list[Label]
    groups: list[str | None] | None = None

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def targets(self) -> Ints:
        """Each row's label as its index in `classes`, or one past the end for a label that is not there."""
        index = {label: n for n, label in enumerate(self.classes)}
        return np.array([index.get(label, len(index)) for label in self.labels], np.int64)

    @property
    def counts(self) -> Ints:
        return np.bincount(self.targets, minlength=len(self.classes))

    @property
    def uneven(self) -> bool:
        """Whether one class has over twice the rows of another."""
        present = self.counts[self.counts > 0]
        return bool(present.max() > 2 * present.min())

    @cached_property
    def digest(self) -> str:
        return digest([self.texts, self.labels, self.groups])

    def take(self, rows: Iterable[int]) -> "Split":
        rows = list(rows)
        groups = None if self.groups is None else [self.groups[n] for n in rows]
        return Split([self.texts[n] for n in rows], [self.labels[n] for n in rows], self.classes, groups)

    @staticmethod
    def joined(splits: Sequence["Split"]) -> "Split":
        groups = None if splits[0].groups is None else [group for split in splits for group in split.groups or ()]
        texts = [text for split in splits for text in split.texts]
        return Split(texts, [label for split in splits for label in split.labels], splits[0].classes, groups)
