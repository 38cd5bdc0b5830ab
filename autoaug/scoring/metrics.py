"""The user's metric, in points, from weighted rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from autoaug.data.dataset import Dataset
from autoaug.labels import label_key
from autoaug.tasks.base import Floats

# For each row its class's index, or where rows have more than that, a task's tally: of the truth its first line,
# and of a prediction the other two.
Rows = NDArray[Any]


def tallies(truth: Rows, predicted: Rows, weights: Floats | None = None, classes: int = 0) -> tuple[Floats, ...]:
    """For each class: how many there are, how many were claimed, and how many rightly."""
    weights = np.ones(len(truth)) if weights is None else weights
    if truth.ndim > 1:
        return weights @ truth, *np.tensordot(weights, predicted, 1)
    classes = max(int(truth.max()) + 1, int(predicted.max()) + 1, classes)
    right = weights * (truth == predicted)
    return (
        np.bincount(truth, weights, classes),
        np.bincount(predicted, weights, classes),
        np.bincount(truth, right, classes),
    )  # type: ignore[return-value]


@dataclass(frozen=True)
class Metric:
    """`target` is the class of a one-class metric, and `title` how the metric is reported."""

    name: str
    target: int | None
    title: str

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        name, label = dataset.metric.name, dataset.metric.label
        if label is None:
            return cls(name, None, name)
        return cls(name, [label_key(known) for known in dataset.train.classes].index(label), f"{name}:{label}")

    @property
    def weighs_classes_alike(self) -> bool:
        return self.name in ("macro_f1", "f1", "recall")

    def __call__(self, truth: Rows, predicted: Rows, weights: Floats | None = None) -> float:
        actual, claimed, right = tallies(truth, predicted, weights, (self.target or 0) + 1)
        if self.name in ("accuracy", "micro_f1", "entity_f1", "token_f1"):
            return float(200 * right.sum() / max(actual.sum() + claimed.sum(), 1e-12))
        out_of = actual if self.name == "recall" else (actual + claimed) / 2
        scores = 100 * right / np.maximum(out_of, 1e-12)
        if self.target is not None:
            return float(scores[self.target])
        shares = actual if self.name == "weighted_f1" else 1.0 * (out_of > 0)
        return float(scores @ shares / max(shares.sum(), 1e-12))

    def one_row(self, truth: Rows) -> float:
        """About how many points one row is worth, in the class where a row counts most."""
        counts = truth.sum(0) if truth.ndim > 1 else np.bincount(truth, minlength=(self.target or 0) + 1)
        if self.target is not None:
            return 100 / max(int(counts[self.target]), 1)
        present = counts[counts > 0]
        if self.weighs_classes_alike and len(present):
            return float(100 * np.sqrt(np.mean(1.0 / present**2)) / len(present))
        return float(100 / max(counts.sum(), 1))
