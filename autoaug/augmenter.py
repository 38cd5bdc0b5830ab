"""A fitted policy, which turns texts into new ones."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autoaug.errors import UserError, listed
from autoaug.labels import plain
from autoaug.ops import Operation
from autoaug.ops.rows import Rows, Spans
from autoaug.tasks import Task
from autoaug.text.arrays import Ints
from autoaug.text.batch import chunks
from autoaug.text.draws import Keys, derive, row_keys, uniform
from autoaug.text.protection import Protection

Objects = NDArray[np.object_]
# The second text of a row has the id of the first plus this, so that the two are drawn independently.
_FIELD_STRIDE = 2**39


@dataclass(frozen=True)
class Fitted:
    """A step with what its operation has learned."""

    op: Operation
    probability: float
    magnitude: float
    options: Mapping[str, Any]
    learned: Any


# A feature step, the rows that it runs on, and their keys.
FiredStep = tuple[Fitted, Ints, Keys]


@dataclass(frozen=True, repr=False)
class Augmenter:
    """Made by `Policy.fit`. `classes` holds the fitted labels if any step needs labels."""

    sub_policies: Sequence[Sequence[Fitted | None]]
    protection: Protection
    classes: frozenset[str] | None
    task: Task
    unlabeled: Sequence[str]

    @property
    def has_features(self) -> bool:
        return any(step and step.op.feature for steps in self.sub_policies for step in steps)

    def __call__(
        self,
        texts: Iterable[Any],
        labels: Iterable[Any] | None = None,
        *,
        seed: int = 0,
        rows: Iterable[int] | None = None,
    ) -> list[Any]:
        """One new text for each text, in order, or a new pair for each pair.

        A row's result depends on the seed, its id in `rows` (by default its position) and its content.
        """
        if self.task.has_spans:
            raise UserError(f"The labels of the task {self.task.name} move with the text. Call `augment.examples`.")
        if len(self.task.text_columns) > 1:
            return self._by_field(plain(texts), None, seed, rows)[0]
        texts = as_texts(texts)
        return self._augment(texts, self._classes(labels, len(texts)), None, seed, rows)

    def examples(
        self, texts: Iterable[Any], labels: Iterable[Any], *, seed: int = 0, rows: Iterable[int] | None = None
    ) -> tuple[list[Any], list[Any]]:
        """As a call, for any task: the new texts, and their labels with tags and offsets moved along."""
        texts, labels = plain(texts), plain(labels)
        if len(texts) != len(labels):
            raise UserError(f"There are {len(texts)} texts and {len(labels)} labels. Give one label for each text.")
        if self.task.has_spans:
            return self._by_field(texts, labels, seed, rows)
        return self(texts, labels, seed=seed, rows=rows), labels

    def with_features(
        self, texts: list[str], labels: Iterable[Any] | None, *, seed: int, rows: Iterable[int] | None
    ) -> tuple[list[str], list[FiredStep]]:
        """The new texts, and the feature steps that are left to run. Without labels, a cheap second view."""
        fired: list[FiredStep] = []
        classes = None if labels is None else self._classes(labels, len(texts))
        return self._augment(list(texts), classes, None, seed, rows, fired), fired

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
        for step in (step for steps in self.sub_policies for step in steps if step):
            if step.op.rewrites or "tags" in step.op.needs:
                raise UserError(
                    f"The policy's step {step.op.name} rewrites whole texts or spans, so it cannot keep spans."
                )
        new, moved = as_texts(texts), [list(some) for some in spans]
        if len(new) != len(moved) or any(
            not 0 <= start < end <= len(text) for text, some in zip(new, moved, strict=True) for start, end in some
        ):
            raise UserError("Give one list of spans for each text, with 0 <= start < end <= len(text).")
        return self._augment(new, self._classes(labels, len(new)), moved, seed, rows), moved

    def _by_field(
        self, texts: list[Any], labels: list[Any] | None, seed: int, rows: Iterable[int] | None
    ) -> tuple[list[Any], list[Any]]:
        """Each field of a row is augmented as a text of its own. The spans are in the last."""
        task, ids = self.task, _ids(rows, len(texts))
        given = list(zip(texts, labels or [None] * len(texts), strict=True))
        fields, spans = [task.fields(text) for text in texts], [task.spans(*row) for row in given]
        moved, types = [[span[:2] for span in some] for some in spans], [[span[2] for span in some] for some in spans]
        columns = []
        for n in range(count := len(task.text_columns)):
            kept = moved if task.has_spans and n == count - 1 else None
            columns.append(self._augment([row[n] for row in fields], types, kept, seed, ids + n * _FIELD_STRIDE))
        new = [
            row
            if changed == old
            else task.rebuilt(*row, changed, [(*at, kind) for at, kind in zip(places, kinds, strict=True)])
            for row, old, changed, places, kinds in zip(
                given, fields, zip(*columns, strict=True), moved, types, strict=True
            )
        ]
        return [text for text, _ in new], [label for _, label in new]

    def _augment(
        self,
        texts: list[str],
        classes: Sequence[Any] | None,
        spans: list[Spans] | None,
        seed: int,
        rows: Iterable[int] | None,
        fired: list[FiredStep] | None = None,
    ) -> list[str]:
        """Moves `spans` in place, and adds to `fired`. With no `classes`, steps that need them or cost much rest."""
        ids = _ids(rows, len(texts))
        keys = row_keys(texts, ids, operator.index(seed))
        current = np.fromiter(texts, object, len(texts))
        several = len(self.sub_policies) > 1
        drawn = (uniform(keys) * len(self.sub_policies)).astype(np.int64) if several else None
        for number, steps in enumerate(self.sub_policies):
            members = np.arange(len(texts)) if drawn is None else (drawn == number).nonzero()[0]
            for place, step in enumerate(steps):
                if step is None:
                    continue
                if step.op.feature and fired is None:
                    raise UserError(
                        f"The policy's step {step.op.name} acts inside the model. Train with FeatureLoss or "
                        "FeatureTrainer, or drop such steps with `policy.text_only()`."
                    )
                if not len(members) or (classes is None and (step.op.costly or "labels" in step.op.needs)):
                    continue
                step_keys = derive(keys[members], place)
                fires = uniform(step_keys) < step.probability if step.probability < 1 else slice(None)
                if not step.op.feature:
                    self._run(step, members[fires], step_keys[fires], current, classes or (), spans)
                elif fired is not None and len(members[fires]):
                    fired.append((step, members[fires], step_keys[fires]))
        return current.tolist()

    def _run(
        self, step: Fitted, members: Ints, keys: Keys, texts: Objects, classes: Sequence[Any], spans: list[Spans] | None
    ) -> None:
        labelled = "labels" in step.op.needs or "tags" in step.op.needs
        if labelled and not self.task.one_label:
            fit = np.array([classes[n] is not None for n in members.tolist()], bool)
            members, keys = members[fit], keys[fit]
        before = texts[members].tolist()
        for chunk in chunks(before):
            some, old = members[chunk], before[chunk]
            labels = [classes[n] for n in some.tolist()] if labelled else []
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

    def _classes(self, labels: Iterable[Any] | None, count: int) -> Sequence[str | None]:
        if self.classes is None:
            return []
        if labels is None:
            raise UserError("This policy has a step that uses the rows' classes. Pass labels along with the texts.")
        keys = self.task.keys(plain(labels), count)
        if not self.task.one_label:
            return [key if key in self.classes else None for key in keys]
        if unknown := set(map(str, set(keys) - self.classes)):
            raise UserError(
                f"The policy was fitted on the labels {listed(sorted(self.classes))}, and now got "
                f"{listed(sorted(unknown))}. Use the same labels for both."
            )
        return keys


def _ids(rows: Iterable[int] | None, count: int) -> Ints:
    ids = np.arange(count) if rows is None else np.array(plain(rows), np.int64)
    if len(ids) != count:
        raise UserError(f"There are {count} texts and {len(ids)} row ids. Give one id for each text.")
    return ids


def as_rows(texts: Iterable[Any]) -> list[Any]:
    if isinstance(texts, str):
        raise UserError("Pass a list of texts, not one string: [text].")
    if isinstance(texts, Mapping) or hasattr(texts, "columns") or hasattr(texts, "column_names"):
        raise UserError('Pass the column of texts, not the whole table: rows["text"].')
    return plain(texts)


def as_texts(texts: Iterable[str]) -> list[str]:
    rows = as_rows(texts)
    if not set(map(type, rows)) <= {str}:
        for n, text in enumerate(rows):
            if not isinstance(text, str):
                several = isinstance(text, list | tuple)
                remedy = "Fit the policy on such rows, or with `task=`." if several else "Drop or fill such rows first."
                raise UserError(f"Text {n} is {text!r}, not a string. {remedy}")
    return rows
