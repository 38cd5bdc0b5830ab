"""Extractive question answering: the text is (question, context), and the label says where the answers stand."""

import re
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from autoaug.errors import UserError
from autoaug.tasks.base import Floats, Index, Span, Task, missing
from autoaug.tasks.cells import structure
from autoaug.tasks.tagging import WORD

_LONGEST_ANSWER = 15
_NO_MARKS = str.maketrans("", "", string.punctuation)


def _answers(label: Any) -> list[tuple[int, str]]:
    """From {text: [...], answer_start: [...]}, from one such answer, or from a list of them."""
    try:
        if isinstance(label, Mapping) and not isinstance(label["text"], str):
            return [(int(start), str(text)) for start, text in zip(label["answer_start"], label["text"], strict=True)]
        given = [label] if isinstance(label, Mapping) else label
        return [(int(one["answer_start"]), str(one["text"])) for one in given]
    except (TypeError, ValueError, KeyError):
        raise UserError(f"{str(label)[:60]!r} is not {{text: [...], answer_start: [...]}}.") from None


def _token_f1(truth: str, predicted: str) -> float:
    """As SQuAD scores: without case, punctuation and articles."""
    a, b = (Counter(re.sub(r"\b(a|an|the)\b", " ", t.lower().translate(_NO_MARKS)).split()) for t in (truth, predicted))
    return 2 * (a & b).total() / (a.total() + b.total()) if a or b else 1.0


class Answering(Task):
    name = "qa"
    text_columns = ("question", "context")
    label_column = "answers"
    metrics = ("token_f1",)
    one_label = by_class = False
    has_spans = among_words = True
    reads = "words"
    max_length = 384
    searched_rows = 200
    faster = 2

    def label_from(self, cell: Any) -> Any:
        return None if missing(cell) or cell == "" or not _answers(label := structure(cell)) else label

    def spans(self, text: Any, label: Any) -> list[Span]:
        for start, answer in (answers := _answers(label)):
            if not answer.strip() or start < 0 or not self.fields(text)[1].startswith(answer, start):
                raise UserError(f"The answer {answer!r} is not at character {start} of its context. Mend answer_start.")
        return [(start, start + len(answer), "answer") for start, answer in answers]

    def rebuilt(self, text: Any, label: Any, fields: Sequence[str], spans: Sequence[Span]) -> tuple[Any, Any]:
        starts = [start for start, *_ in spans]
        if isinstance(label, Mapping):
            return tuple(fields), {**label, "answer_start": starts[0] if isinstance(label["text"], str) else starts}
        return tuple(fields), [{**one, "answer_start": start} for one, start in zip(label, starts, strict=True)]

    def classes(self, text: Any, label: Any) -> list[Any]:
        return []

    def words(self, text: Any) -> list[tuple[int, int]]:
        return [word.span() for word in WORD.finditer(text[1])]

    def outputs(self, classes: int) -> int:
        """Being the first word of the answer, and being its last."""
        return 2

    def targets(self, text: Any, label: Any, index: Index) -> Floats:
        (first, last, _), words = self.spans(text, label)[0], self.words(text)
        inside = [n for n, (start, end) in enumerate(words) if start < last and end > first]
        targets = np.zeros((len(words), 2))
        targets[[inside[0], inside[-1]], [0, 1]] = 0.5
        return targets

    def decided(self, text: Any, probabilities: Floats, classes: Sequence[Any]) -> Any:
        both = np.tril(np.triu(np.outer(*probabilities.T)), _LONGEST_ANSWER - 1)
        (first, last), words = divmod(int(both.argmax()), len(both)), self.words(text)
        return {"text": [text[1][words[first][0] : words[last][1]]], "answer_start": [words[first][0]]}

    def tally(self, text: Any, label: Any, predicted: Any, index: Index) -> Floats:
        return np.array([[1], [1], [max(_token_f1(answer, predicted["text"][0]) for _, answer in _answers(label))]])
