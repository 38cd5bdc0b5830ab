"""The user's metric, in points, from weighted rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from autoaug.data.dataset import Dataset
from autoaug.data.split import Ints
from autoaug.labels import label_key
from autoaug.scoring.loss import Floats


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
        return self.name not in ("accuracy", "weighted_f1")

    def __call__(self, truth: Ints, predicted: Ints, weights: Floats | None = None) -> float:
        classes = int(max(truth.max(), predicted.max(), self.target or 0)) + 1
        weights = np.ones(len(truth)) if weights is None else weights
        actual = np.bincount(truth, weights, classes)
        claimed = np.bincount(predicted, weights, classes)
        right = np.bincount(truth, weights * (truth == predicted), classes)
        if self.name == "accuracy":
            return float(100 * right.sum() / actual.sum())
        out_of = actual if self.name == "recall" else (actual + claimed) / 2
        scores = 100 * right / np.maximum(out_of, 1e-12)
        if self.target is not None:
            return float(scores[self.target])
        return float(np.average(scores, weights=actual if self.name == "weighted_f1" else out_of > 0))

    def one_row(self, truth: Ints) -> float:
        """About how many points one row is worth, in the class where a row counts most."""
        counts = np.bincount(truth, minlength=(self.target or 0) + 1)
        if self.target is not None:
            return 100 / max(int(counts[self.target]), 1)
        present = counts[counts > 0]
        if self.weighs_classes_alike:
            return float(100 * np.sqrt(np.mean(1.0 / present**2)) / len(present))
        return 100 / len(truth)
