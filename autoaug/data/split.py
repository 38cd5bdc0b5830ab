"""Labelled rows."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autoaug.documents import digest
from autoaug.labels import Label
from autoaug.tasks import CLASSIFICATION, Task

Ints = NDArray[np.int64]


def canonical(text: str) -> str:
    """The same string for texts that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@dataclass(frozen=True)
class Split:
    """`classes` holds the dataset's labels in sorted order, which is the order of any probabilities."""

    texts: list[Any]
    labels: list[Any]
    classes: list[Label]
    groups: list[str | None] | None = None
    task: Task = CLASSIFICATION

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def index(self) -> dict[Label, int]:
        return {label: n for n, label in enumerate(self.classes)}

    @cached_property
    def fields(self) -> list[tuple[str, ...]]:
        return [self.task.fields(text) for text in self.texts]

    @cached_property
    def members(self) -> list[list[int]]:
        """Each row's classes as indexes in `classes`. One past the end stands for none of them."""
        index, rows = self.index, zip(self.texts, self.labels, strict=True)
        return [[index[c] for c in self.task.classes(*row) if c in index] or [len(index)] for row in rows]

    @cached_property
    def targets(self) -> Ints:
        """Each row's class as such an index, and of several the rarest."""
        counts = np.bincount([n for some in self.members for n in some]).tolist()
        return np.array([min(some, key=counts.__getitem__) for some in self.members], np.int64)

    @cached_property
    def wanted(self) -> list[NDArray[np.float64]]:
        """For each row, what the task's head should put out."""
        return [self.task.targets(*row, self.index) for row in zip(self.texts, self.labels, strict=True)]

    @cached_property
    def sizes(self) -> Ints:
        """How many lines of the head's output each row has."""
        by_word = self.task.reads == "words"
        return np.array([len(self.task.words(text)) if by_word else 1 for text in self.texts], np.int64)

    @property
    def counts(self) -> Ints:
        return np.bincount(self.targets, minlength=len(self.classes))

    @property
    def uneven(self) -> bool:
        """Whether each row has one class, and one class has over twice the rows of another."""
        present = self.counts[self.counts > 0]
        return self.task.one_label and bool(present.max() > 2 * present.min())

    @cached_property
    def digest(self) -> str:
        return digest([self.texts, self.labels, self.groups])

    def take(self, rows: Iterable[int]) -> "Split":
        rows = list(rows)
        groups = None if self.groups is None else [self.groups[n] for n in rows]
        return replace(self, texts=[self.texts[n] for n in rows], labels=[self.labels[n] for n in rows], groups=groups)

    @staticmethod
    def joined(splits: Sequence["Split"]) -> "Split":
        groups = None if splits[0].groups is None else [group for split in splits for group in split.groups or ()]
        texts = [text for split in splits for text in split.texts]
        return replace(splits[0], texts=texts, labels=[label for s in splits for label in s.labels], groups=groups)
