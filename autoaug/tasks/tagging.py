"""Entities in a text: as character spans, or as tokens with BIO tags."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import regex

from autoaug.errors import UserError
from autoaug.labels import label_key, plain
from autoaug.tasks.base import Floats, Index, Span, Task, missing
from autoaug.tasks.cells import structure

WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]\p{M}*|[\p{Latin}\d\p{M}]+|\w+|\S")
# A space inside a token, and an empty token, while the tokens stand in one string with spaces between them.
_INNER_SPACE, _EMPTY = "\U0010fffc", "\U0010fffd"
_TYPE_KEYS = ("label", "type", "entity", "tag")


def _entities(words: Sequence[tuple[int, int]], tags: Sequence[str]) -> list[Span]:
    """An I- that continues nothing begins an entity, as it does in the CoNLL scorer."""
    spans: list[Span] = []
    for (start, end), tag, before in zip(words, tags, ["O", *tags], strict=False):
        if tag.startswith("I-") and before[2:] == tag[2:]:
            spans[-1] = (spans[-1][0], end, tag[2:])
        elif tag != "O":
            spans.append((start, end, tag[2:]))
    return spans


def _tags(words: Sequence[tuple[int, int]], spans: Sequence[Span]) -> list[str]:
    tags = ["O"] * len(words)
    for first, last, kind in spans:
        for place, n in enumerate(n for n, (start, end) in enumerate(words) if start < last and end > first):
            tags[n] = f"{'I' if place else 'B'}-{kind}"
    return tags


class Spans(Task):
    """A label is a list of {start, end, label} or of [start, end, label]."""

    name = "tagging"
    label_column = "spans"
    metrics = ("entity_f1", "macro_f1", "weighted_f1", "f1", "recall")
    one_label = by_class = False
    has_spans = True
    reads = "words"
    searched_rows = 500
    longer = 4
    faster = 2

    def label_from(self, cell: Any) -> Any:
        return None if missing(cell) or cell == "" else structure(cell)

    def spans(self, text: Any, label: Any) -> list[Span]:
        try:
            given = [
                (one["start"], one["end"], next(one[key] for key in _TYPE_KEYS if key in one))
                if isinstance(one, Mapping)
                else one
                for one in label
            ]
            spans = [(int(start), int(end), label_key(kind)) for start, end, kind in given]
        except (TypeError, ValueError, KeyError, StopIteration):
            raise UserError(f"{str(label)[:60]!r} is not a list of spans, each {{start, end, label}}.") from None
        edges = [0, *(edge for start, end, _ in sorted(spans) for edge in (start, end)), len(text)]
        if edges != sorted(edges) or any(not text[start:end].strip() for start, end, _ in spans):
            raise UserError(f"The spans {spans} overlap, are empty or lie outside their text. Mend them.")
        return spans

    def rebuilt(self, text: Any, label: Any, fields: Sequence[str], spans: Sequence[Span]) -> tuple[Any, Any]:
        def moved(old: Any, start: int, end: int) -> Any:
            if not isinstance(old, Mapping):
                return type(old)([start, end, old[2]])
            return {**old, "start": start, "end": end, **({"text": fields[0][start:end]} if "text" in old else {})}

        return fields[0], [moved(old, start, end) for old, (start, end, _) in zip(label, spans, strict=True)]

    def classes(self, text: Any, label: Any) -> list[Any]:
        return sorted({kind for *_, kind in self.spans(text, label)})

    def words(self, text: Any) -> list[tuple[int, int]]:
        return [word.span() for word in WORD.finditer(text)]

    def outputs(self, classes: int) -> int:
        """O, and then B and I for each type."""
        return 1 + 2 * classes

    def targets(self, text: Any, label: Any, index: Index) -> Floats:
        tags = _tags(self.words(text), self.spans(text, label))
        columns = [1 + 2 * index[tag[2:]] + (tag[0] == "I") if tag[2:] in index else 0 for tag in tags]
        return np.eye(self.outputs(len(index)))[columns]

    def decided(self, text: Any, probabilities: Floats, classes: Sequence[Any]) -> Any:
        tags = ["O", *(f"{place}-{kind}" for kind in classes for place in "BI")]
        return self._label(text, _entities(self.words(text), [tags[n] for n in probabilities.argmax(1)]))

    def found(self, text: Any, label: Any) -> set[tuple[Any, ...]]:
        return {(kind, start, end) for start, end, kind in self.spans(text, label)}

    def _label(self, text: Any, spans: Sequence[Span]) -> Any:
        return [{"start": start, "end": end, "label": kind} for start, end, kind in spans]


@dataclass(frozen=True)
class Tokens(Spans):
    """A text is a list of tokens, and a label has a tag for each. `names` spells out tags that are numbers."""

    text_columns = ("tokens",)
    label_column = "tags"

    names: Mapping[str, str | None] = field(default_factory=dict, hash=False)

    def text_from(self, cells: Sequence[Any]) -> Any:
        tokens = structure(cells[0])
        if missing(tokens) or not hasattr(tokens, "__len__"):
            return None if missing(tokens) else tokens
        return (tokens.split() if isinstance(tokens, str) else plain(tokens)) or None

    def label_from(self, cell: Any) -> Any:
        return self.text_from([cell])

    def fields(self, text: Any) -> tuple[str, ...]:
        if isinstance(text, str) or not hasattr(text, "__len__") or not all(isinstance(t, str) for t in text):
            raise UserError(f"{str(text)[:60]!r} is not a list of tokens, each a string.")
        return (" ".join(token.replace(" ", _INNER_SPACE) or _EMPTY for token in text),)

    def words(self, text: Any) -> list[tuple[int, int]]:
        return [token.span() for token in re.finditer("[^ ]+", self.fields(text)[0])]

    def spans(self, text: Any, label: Any) -> list[Span]:
        words = self.words(text)
        if isinstance(label, str) or not hasattr(label, "__len__") or len(label) != len(words):
            raise UserError(f"The {len(words)} tokens have the tags {str(label)[:60]}. Give one tag for each token.")
        tags = [tag if isinstance(tag, str) else self.names.get(str(tag)) or str(tag) for tag in plain(label)]
        if odd := [tag for tag in tags if not re.fullmatch("O|[BI]-.+", tag)]:
            remedy = "Name the numbers with `label_names`." if odd[0].isdigit() else "Convert the tags to BIO."
            raise UserError(f"The tag {odd[0]!r} is not O, B-TYPE or I-TYPE. {remedy}")
        return _entities(words, tags)

    def rebuilt(self, text: Any, label: Any, fields: Sequence[str], spans: Sequence[Span]) -> tuple[Any, Any]:
        new = fields[0]
        # A deletion can leave a mark right against an entity, and that mark is still a token of its own.
        cuts = sorted({0, len(new), *(edge for start, end, _ in spans for edge in (start, end))})
        words = [token.span() for a, b in pairwise(cuts) for token in re.compile("[^ ]+").finditer(new, a, b)]
        tags: list[Any] = _tags(words, spans)
        if not all(isinstance(tag, str) for tag in plain(label)):
            numbers = {name: int(number) for number, name in self.names.items()}
            tags = [numbers.get(tag, numbers.get(f"{'I' if tag[0] == 'B' else 'B'}{tag[1:]}")) for tag in tags]
        return [new[a:b].replace(_INNER_SPACE, " ").replace(_EMPTY, "") for a, b in words], tags

    def _label(self, text: Any, spans: Sequence[Span]) -> Any:
        return _tags(self.words(text), spans)
