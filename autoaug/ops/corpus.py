"""The rows that a policy is fitted on, which are all that an operation may learn from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from autoaug.text.batch import Batch, chunks
from autoaug.text.protection import Protection

T = TypeVar("T")


@dataclass
class Corpus:
    """`labels` and the keys of `names` are labels as strings."""

    texts: Sequence[str]
    labels: Sequence[str] | None
    names: Mapping[str, str | None]
    protection: Protection
    model: str
    lexicon: Mapping[str, Sequence[str]] | None
    _learned: dict[Callable[["Corpus"], Any], Any] = field(default_factory=dict)

    def learn(self, learner: Callable[["Corpus"], T]) -> T:
        """Runs a learner once, however many steps use it."""
        if learner not in self._learned:
            self._learned[learner] = learner(self)
        return self._learned[learner]

    @cached_property
    def by_class(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {label: [] for label in self.names}
        for text, label in zip(self.texts, self.labels or (), strict=True):
            groups[label].append(text)
        return groups

    def words(self) -> list[list[str]]:
        """The words of each row in lower case, without the protected ones."""
        rows: list[list[str]] = []
        for chunk in chunks(self.texts):
            batch = Batch(self.texts[chunk])
            free = self.protection.free(batch).nonzero()[0]
            words = [word.lower() for word in batch.slices(batch.start[free], batch.end[free])]
            first = free.searchsorted(batch.first_word).tolist()
            rows += [words[a:b] for a, b in zip(first, [*first[1:], len(words)], strict=True)]
        return rows
