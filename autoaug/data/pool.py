"""Unlabelled texts."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from autoaug.data.split import canonical
from autoaug.documents import digest

# Each text is encoded once, which for this many takes about a minute on two cores.
MOST_TEXTS = 20_000


@dataclass(frozen=True, repr=False)
class Pool:
    texts: tuple[str, ...]

    def __repr__(self) -> str:
        """Stands for the texts in the keys of stored results."""
        return self._digest

    @cached_property
    def _digest(self) -> str:
        return digest(self.texts)

    @cached_property
    def _distinct(self) -> dict[str, str]:
        return {key: text for text in reversed(self.texts) if (key := canonical(text))}

    def without(self, known: Iterable[str]) -> "Pool":
        """An even sample of the distinct texts that repeat none of these. It is this pool if nothing has to go."""
        repeated = self._distinct.keys() & map(canonical, known)
        if not repeated and len(self._distinct) == len(self.texts) <= MOST_TEXTS:
            return self
        kept = [text for key, text in reversed(self._distinct.items()) if key not in repeated]
        count = min(len(kept), MOST_TEXTS)
        return Pool(tuple(kept[n * len(kept) // count] for n in range(count)))
