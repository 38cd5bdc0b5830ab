"""Which columns hold the text and the label, going by their names and their cells."""

import re
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from autoaug.data.formats import Record

TEXT_NAMES = {
    *("text", "texts", "sentence", "utterance", "message", "review", "tweet", "comment", "content", "body"),
    *("query", "question", "description", "document", "sms"),
}
LABEL_NAMES = {
    *("label", "labels", "gold_label", "class", "category", "categories", "intent", "sentiment", "polarity"),
    *("emotion", "topic", "target", "tags"),
}
# `apply` adds the last two.
_OTHER_NAMES = {"id", "idx", "index", "source_row", "augmented"}
PAIRS = [
    *(("text", "text_pair"), ("text1", "text2"), ("text_a", "text_b"), ("premise", "hypothesis")),
    *(("sentence1", "sentence2"), ("sentence_a", "sentence_b"), ("question1", "question2"), ("question", "sentence")),
]
KNOWN_NAMES = TEXT_NAMES | LABEL_NAMES | _OTHER_NAMES | {name for pair in PAIRS for name in pair}
# In scripts without spaces, a character counts as a word.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|\S+")
_ENOUGH_CHARACTERS = 200


def folded(name: str) -> str:
    return name.strip().casefold()


def find_column(name: str, columns: Sequence[str]) -> str | None:
    alike = [column for column in columns if folded(column) == folded(name)]
    return name if name in columns else alike[0] if len(alike) == 1 else None


def count_words(text: str) -> int:
    return len(_WORD.findall(text[:_ENOUGH_CHARACTERS]))


def narrowed(candidates: list[str], *tests: Callable[[str], object]) -> list[str]:
    """Each test in turn drops the candidates that fail it, unless all do."""
    for test in tests:
        candidates = [name for name in candidates if test(name)] or candidates
    return candidates


def filled(records: Sequence[Record], column: str) -> list[Any]:
    return [value for record in records if (value := record.get(column)) is not None and str(value).strip()]


def label_parts(value: Any) -> list[str]:
    """The labels of a cell that may hold several: a list, or a text with commas."""
    return [str(part).strip() for part in (value if isinstance(value, list) else str(value).split(","))]


def _values(columns: Sequence[str], records: Sequence[Record], names: set[str]) -> dict[str, list[Any]]:
    """The cells of each column that has one of these names, or has no known name and is filled in most rows."""
    found = {name: filled(records, name) for name in columns}
    return {
        name: values
        for name, values in found.items()
        if values and (folded(name) in names or (folded(name) not in KNOWN_NAMES and 2 * len(values) >= len(records)))
    }


def text_columns(columns: Sequence[str], records: Sequence[Record]) -> list[str]:
    """The candidates: just one if it is plain to see."""
    names = KNOWN_NAMES - LABEL_NAMES - _OTHER_NAMES
    starts = {
        name: [value[:_ENOUGH_CHARACTERS] for value in values if isinstance(value, str)]
        for name, values in _values(columns, records, names).items()
    }
    # Dates and amounts have spaces too, but few letters.
    texts = {
        name: some for name, some in starts.items() if 3 * sum(map(str.isalpha, "".join(some))) > sum(map(len, some))
    }
    words = {name: fmean(map(count_words, some)) for name, some in texts.items()}
    return narrowed(
        list(texts),
        lambda name: folded(name) == "text",
        lambda name: words[name] >= 3,
        lambda name: folded(name) in names,
        lambda name: words[name] > 1,
        lambda name: 2 * len(set(texts[name])) > len(texts[name]),
    )


def label_columns(columns: Sequence[str], records: Sequence[Record]) -> list[str]:
    """The candidates, among columns that are not the text."""
    variety = {}
    for name, values in _values(columns, records, LABEL_NAMES).items():
        parts = [part for value in values for part in label_parts(value)]
        if parts and not isinstance(values[0], dict):
            variety[name] = len(set(parts)) / len(parts)
    return narrowed(
        # In a handful of rows, labels need not repeat.
        [name for name in variety if folded(name) in LABEL_NAMES or variety[name] <= 0.9 or len(records) < 10],
        lambda name: folded(name) in ("label", "labels"),
        lambda name: folded(name) in LABEL_NAMES,
        lambda name: variety[name] < 1,
        lambda name: variety[name] <= 0.5,
    )


def is_multilabel(records: Sequence[Record], column: str) -> bool:
    """A comma may belong to a class's name, as in `food, drink`. Then neither part is a label by itself."""
    values = filled(records, column)
    parts = [label_parts(value) for value in values]
    alone = {labels[0] for labels in parts if len(labels) == 1}
    plural = folded(column) in ("labels", "categories", "tags")
    return any(isinstance(value, list) for value in values) or any(
        len(labels) > 1 and (plural or alone.intersection(labels)) for labels in parts
    )


def plain_columns(columns: Sequence[str], records: Sequence[Record]) -> dict[str, str]:
    """The columns that `text`, and `label` or `labels`, can only mean."""
    texts = text_columns(columns, records)
    labels = label_columns([name for name in columns if name not in texts], records)
    found = {"text": texts[0]} if len(texts) == 1 else {}
    if len(labels) == 1:
        found["labels" if is_multilabel(records, labels[0]) else "label"] = labels[0]
    return found
