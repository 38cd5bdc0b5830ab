"""The rows that a policy is fitted on, which are all that an operation may learn from."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar

from autoaug.data.aliases import Model, resolve
from autoaug.data.settings import TextSettings
from autoaug.errors import UserError
from autoaug.tasks.base import Span, Task
from autoaug.text.batch import Batch, chunks
from autoaug.text.protection import Protection

T = TypeVar("T")
_KINDS = {"local": "a model on this machine", "vectors": "a file of word vectors", "server": "a server"}


@dataclass
class Corpus:
    """`texts` has each field of each row. `labels` and the keys of `names` are classes as strings.

    A label is None for a row that is not of exactly one class.
    """

    texts: Sequence[str]
    labels: Sequence[str | None] | None
    spans: Sequence[Sequence[Span]] | None
    names: Mapping[str, str | None]
    protection: Protection
    settings: TextSettings
    task: Task
    _learned: dict[tuple[Callable[..., Any], str], Any] = field(default_factory=dict)

    @property
    def model(self) -> str:
        return self.settings.model

    @property
    def lexicon(self) -> Mapping[str, Sequence[str]] | None:
        return self.settings.lexicon

    @cached_property
    def unlabeled(self) -> tuple[str, ...]:
        return self.settings.unlabeled.without(self.texts).texts if self.settings.unlabeled else ()

    def learn(self, learner: Callable[..., T], options: Mapping[str, Any]) -> T:
        """Runs a learner once, however many steps use it. It gets the options that it has parameters for."""
        taken = inspect.signature(learner).parameters if options else ()
        given = {name: value for name, value in sorted(options.items()) if name in taken and value is not None}
        if (key := (learner, repr(given))) not in self._learned:
            self._learned[key] = learner(self, **given)
        return self._learned[key]

    def resolve(self, alias: str, *kinds: Literal["local", "vectors", "server"]) -> Model:
        model = resolve(alias, self.settings.models, self.model, self.protection.language)
        kind = "server" if model.url else "vectors" if model.vectors else "local"
        if kinds and kind not in kinds:
            raise UserError(f"The alias {alias!r} is {_KINDS[kind]}, and this step needs {_KINDS[kinds[0]]}.")
        return model

    @cached_property
    def by_class(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {label: [] for label in self.names}
        for text, label in zip(self.texts, self.labels or (), strict=False):
            if label is not None:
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
