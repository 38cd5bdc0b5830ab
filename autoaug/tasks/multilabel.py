"""Any number of labels for each text.

The labels share one softmax, with a last output for none: on few rows a sigmoid for each learns to say no to all.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from autoaug.errors import UserError
from autoaug.labels import label_key, plain
from autoaug.tasks.base import Floats, Index, Task, missing
from autoaug.tasks.cells import structure

# A label is predicted if it is at least this likely, against the likeliest.
_NEAR_THE_TOP = 0.4


def are_flags(labels: list[Any]) -> bool:
    """A vector of flags, as a Trainer takes, repeats itself or is not of integers. A list of ids does neither."""
    unlike_ids = len(labels) > len(set(map(str, labels))) or any(type(flag) is not int for flag in labels)
    return unlike_ids and all(flag in (0, 1) for flag in labels)


class MultiLabel(Task):
    name = "multilabel"
    label_column = "labels"
    metrics = ("macro_f1", "micro_f1", "weighted_f1", "f1", "recall")
    one_label = False
    longer = 2
    faster = 3

    def label_from(self, cell: Any) -> Any:
        cell = structure(cell)
        if isinstance(cell, str):
            return [label for part in re.split("[,;|]", cell) if (label := part.strip())]
        return None if missing(cell) else cell if isinstance(cell, list | tuple) else [cell]

    def classes(self, text: Any, label: Any) -> list[Any]:
        if isinstance(label, str | dict) or not hasattr(label, "__len__"):
            raise UserError(f"A row has the label {label!r}. Give each row a list of labels.")
        labels = plain(label)
        if are_flags(labels):
            labels = [n for n, flag in enumerate(labels) if flag]
        return sorted({label_key(one) for one in labels})

    def keys(self, labels: Sequence[Any], count: int) -> Sequence[str | None]:
        if len(labels) != count:
            raise UserError(f"There are {count} texts and {len(labels)} lists of labels. Give one for each text.")
        # One class's name or keyword is no example of two classes.
        return [some[0] if len(some := self.classes("", label)) == 1 else None for label in labels]

    def outputs(self, classes: int) -> int:
        return classes + 1

    def targets(self, text: Any, label: Any, index: Index) -> Floats:
        line = np.zeros((1, len(index) + 1))
        line[0, [index[one] for one in self.classes(text, label) if one in index] or [-1]] = 1
        return line / line.sum()

    def decided(self, text: Any, probabilities: Floats, classes: Sequence[Any]) -> Any:
        return [classes[n] for n in (probabilities[0, :-1] >= _NEAR_THE_TOP * probabilities.max()).nonzero()[0]]
