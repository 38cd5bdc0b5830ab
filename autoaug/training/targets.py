"""Labels as a model takes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from autoaug.labels import label_key, plain
from autoaug.tasks import Task
from autoaug.tasks.multilabel import are_flags


@dataclass(frozen=True)
class Targets:
    """Numbers stay as they are, words are numbered by `classes`, and several labels become a vector of floats."""

    task: Task
    classes: list[Any] | None

    @classmethod
    def of(cls, task: Task, first: Any, labels: Callable[[], Sequence[Any]], names: Sequence[str] | None) -> Self:
        """`labels` reads every row's, which is done only if the classes must be listed."""
        if task.one_label:
            return cls(task, sorted(set(labels())) if isinstance(first, str) else None)
        if are_flags(plain(first)):
            return cls(task, None)
        found = {one for some in labels() for one in plain(some)}
        numbered = all(isinstance(one, int) for one in found)
        return cls(task, list(range(len(names or ()) or max(found) + 1)) if numbered else sorted(found))

    def __call__(self, label: Any) -> Any:
        if self.task.one_label:
            return label if self.classes is None else self.classes.index(label)
        if self.classes is None:
            return list(map(float, plain(label)))
        keys = self.task.classes("", label)
        return [float(label_key(name) in keys) for name in self.classes]
