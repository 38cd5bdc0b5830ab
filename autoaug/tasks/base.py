"""What a task must say about its examples. The defaults are those of one label for each text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from autoaug.errors import UserError
from autoaug.labels import label_keys

TaskName = Literal["classification", "pairs", "multilabel", "tagging", "qa"]
Span = tuple[int, int, str]
Floats = NDArray[np.float64]
Index = Mapping[Any, int]


@dataclass(frozen=True)
class Task:
    """An example is a text and a label, each in the form that users hold it in.

    Its head is linear, on the vectors that `reads` names, and its loss is the cross-entropy with `targets`:
    over each vector's outputs, or with `among_words` over a row's words.
    """

    name: ClassVar[TaskName] = "classification"
    text_columns: ClassVar[tuple[str, ...]] = ("text",)
    label_column: ClassVar[str] = "label"
    # The first is the default.
    metrics: ClassVar[tuple[str, ...]] = ("accuracy", "macro_f1", "weighted_f1", "f1", "recall")
    one_label: ClassVar[bool] = True
    # Whether a text that is made from its class alone has the right label.
    by_class: ClassVar[bool] = True
    has_spans: ClassVar[bool] = False
    reads: ClassVar[Literal["text", "pair", "words"]] = "text"
    among_words: ClassVar[bool] = False
    max_length: ClassVar[int] = 128
    searched_rows: ClassVar[int] = 1000
    # Factors on the fewest steps and on the rates that suit one label for each text.
    longer: ClassVar[float] = 1
    faster: ClassVar[float] = 1

    def text_from(self, cells: Sequence[Any]) -> Any:
        """From a file's cells, or None if there is nothing in them."""
        texts = [as_text(cell) for cell in cells]
        return None if not all(map(str.strip, texts)) else texts[0] if len(texts) == 1 else tuple(texts)

    def label_from(self, cell: Any) -> Any:
        if isinstance(cell, str):
            return cell.strip() or None
        if isinstance(cell, list | dict):
            raise UserError(f"the label is {cell!r}. Give each row one label, or set `task` in dataset.yaml.")
        return None if missing(cell) else int(cell) if isinstance(cell, float) and cell.is_integer() else cell

    def fields(self, text: Any) -> tuple[str, ...]:
        """The strings that operations work on."""
        if len(self.text_columns) == 1:
            return (text,)
        if isinstance(text, str) or len(text) != 2 or not all(isinstance(side, str) for side in text):
            raise UserError(f"{str(text)[:60]!r} is not a pair of strings ({', '.join(self.text_columns)}).")
        return tuple(text)

    def spans(self, text: Any, label: Any) -> list[Span]:
        """The parts of the last field that edits must leave whole."""
        return []

    def rebuilt(self, text: Any, label: Any, fields: Sequence[str], spans: Sequence[Span]) -> tuple[Any, Any]:
        """The example with these fields, and its spans at their new places."""
        return fields[0] if len(fields) == 1 else tuple(fields), label

    def keys(self, labels: Sequence[Any], count: int) -> Sequence[str | None]:
        """Each row's class for class-aware steps, or None where they must leave it alone."""
        return label_keys(labels, count)

    def classes(self, text: Any, label: Any) -> list[Any]:
        """Those that the row is an example of. Folds share each out evenly."""
        return [label]

    def words(self, text: Any) -> list[tuple[int, int]]:
        """Where in the last field the words are that get a vector each."""
        raise NotImplementedError

    def outputs(self, classes: int) -> int:
        return classes

    def targets(self, text: Any, label: Any, index: Index) -> Floats:
        """A line for each of the row's vectors. `index` numbers the classes."""
        return np.eye(1, len(index), index.get(label, len(index)))

    def decided(self, text: Any, probabilities: Floats, classes: Sequence[Any]) -> Any:
        """The predicted label."""
        return classes[int(probabilities[0].argmax())]

    def found(self, text: Any, label: Any) -> set[tuple[Any, ...]]:
        """What a label claims, each claim with its class first."""
        return {(name,) for name in self.classes(text, label)}

    def tally(self, text: Any, label: Any, predicted: Any, index: Index) -> Floats:
        """For each class, and last for any other: how many there are, how many were claimed, and how many rightly."""
        actual, claimed = self.found(text, label), self.found(text, predicted)
        counts = np.zeros((3, len(index) + 1))
        for line, claims in enumerate([actual, claimed, actual & claimed]):
            for claim in claims:
                counts[line, index.get(claim[0], -1)] += 1
        return counts


def missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and cell != cell)


def as_text(cell: Any) -> str:
    if isinstance(cell, list | dict | bytes):
        raise UserError(f"the text is a {type(cell).__name__}, not a string.")
    return cell if isinstance(cell, str) else "" if missing(cell) else str(cell)
