"""A fitted policy, which turns texts into new ones."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autoaug.errors import UserError, listed
from autoaug.labels import label_keys, plain
from autoaug.ops import Operation
from autoaug.ops.rows import Rows, Spans
from autoaug.text.arrays import Ints
from autoaug.text.batch import chunks
from autoaug.text.draws import Keys, derive, row_keys, uniform
from autoaug.text.protection import Protection

Objects = NDArray[np.object_]


@dataclass(frozen=True)
class Fitted:
    """A step with what its operation has learned."""

    op: Operation
    probability: float
    magnitude: float
    options: Mapping[str, Any]
    learned: Any


@dataclass(frozen=True, repr=False)
class Augmenter:
    """Made by `Policy.fit`. `classes` holds the fitted labels if any step needs labels."""

    sub_policies: Sequence[Sequence[Fitted | None]]
    protection: Protection
    classes: frozenset[str] | None

    def __call__(
        self,
        texts: Iterable[str],
        labels: Iterable[Any] | None = None,
        *,
        seed: int = 0,
        rows: Iterable[int] | None = None,
    ) -> list[str]:
        """One new text for each text, in order.

        A row's result depends on the seed, its id in `rows` (by default its position) and its content.
        """
        return self._augment(as_texts(texts), labels, None, seed, rows)

    def with_spans(
        self,
        texts: Iterable[str],
        spans: Iterable[Iterable[tuple[int, int]]],
        labels: Iterable[Any] | None = None,
        *,
        seed: int = 0,
        rows: Iterable[int] | None = None,
    ) -> tuple[list[str], list[Spans]]:
        """As a call, but leaves each text's (start, end) spans whole and also returns where they now are."""
        for step in (step for steps in self.sub_policies for step in steps):
            if step and step.op.rewrites:
                raise UserError(f"The policy's step {step.op.name} rewrites whole texts, so it cannot keep spans.")
        new, moved = as_texts(texts), [list(some) for some in spans]
        if len(new) != len(moved) or any(
            not 0 <= start < end <= len(text) for text, some in zip(new, moved, strict=True) for start, end in some
        ):
            raise UserError("Give one list of spans for each text, with 0 <= start < end <= len(text).")
        return self._augment(new, labels, moved, seed, rows), moved

    def _augment(
        self,
        texts: list[str],
        labels: Iterable[Any] | None,
        spans: list[Spans] | None,
        seed: int,
        rows: Iterable[int] | None,
    ) -> list[str]:
        """Moves `spans` in place."""
        ids = np.arange(len(texts)) if rows is None else np.array(plain(rows), np.int64)
        if len(ids) != len(texts):
            raise UserError(f"There are {len(texts)} texts and {len(ids)} row ids. Give one id for each text.")
        classes = self._classes(labels, len(texts))
        keys = row_keys(texts, ids, operator.index(seed))
        current = np.fromiter(texts, object, len(texts))
        several = len(self.sub_policies) > 1
        drawn = (uniform(keys) * len(self.sub_policies)).astype(np.int64) if several else None
        for number, steps in enumerate(self.sub_policies):
            members = np.arange(len(texts)) if drawn is None else (drawn == number).nonzero()[0]
            for place, step in enumerate(steps):
                if step and len(members):
                    step_keys = derive(keys[members], place)
                    fires = uniform(step_keys) < step.probability if step.probability < 1 else slice(None)
                    self._run(step, members[fires], step_keys[fires], current, classes, spans)
        return current.tolist()

    def _run(
        self, step: Fitted, members: Ints, keys: Keys, texts: Objects, classes: list[str], spans: list[Spans] | None
    ) -> None:
        before = texts[members].tolist()
        for chunk in chunks(before):
            some, old = members[chunk], before[chunk]
            labels = [classes[n] for n in some.tolist()] if "labels" in step.op.needs else []
            some_spans = None if spans is None else [spans[n] for n in some]
            rows = Rows(old, labels, some_spans, keys[chunk], step.magnitude, self.protection)
            new = step.op.run(rows, step.learned, step.options)
            # Whatever an operation does, a text never becomes empty.
            if not all(map(str.strip, new)):
                new = [text if text.strip() else was for text, was in zip(new, old, strict=True)]
            texts[some] = np.fromiter(new, object, len(new))
            if spans is not None and rows.spans is not None:
                for n, moved in zip(some, rows.spans, strict=True):
                    spans[n] = moved

    def _classes(self, labels: Iterable[Any] | None, count: int) -> list[str]:
        if self.classes is None:
            return []
        if labels is None:
            raise UserError("This policy has a step that uses the rows' classes. Pass labels along with the texts.")
        keys = label_keys(labels, count)
        if unknown := set(keys) - self.classes:
            raise UserError(
                f"The policy was fitted on the labels {listed(sorted(self.classes))}, and now got "
                f"{listed(sorted(unknown))}. Use the same labels for both."
            )
        return keys


def as_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise UserError("Pass a list of texts, not one string: [text].")
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):
        raise UserError('Pass the column of texts, not the whole table: rows["text"].')
    rows = plain(texts)
    if not set(map(type, rows)) <= {str}:
        for n, text in enumerate(rows):
            if not isinstance(text, str):
                raise UserError(f"Text {n} is {text!r}, not a string. Drop or fill such rows first.")
    return rows
