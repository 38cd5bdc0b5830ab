"""The vectors that a task's head works on: one for each text, each pair or each word."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from autoaug.models.encoder import Encoder, Tokens
from autoaug.tasks import Task


@dataclass(frozen=True)
class Reader:
    encoder: Encoder
    task: Task
    max_length: int

    @property
    def width(self) -> int:
        return self.encoder.width * (3 if self.task.reads == "pair" else 1)

    def prepared(self, texts: Sequence[Any]) -> list[tuple[Sequence[Tokens], Tokens | None]]:
        """For each row, the tokens of its one or two inputs, and which of them begin its words."""
        fields = [self.task.fields(text) for text in texts]
        if self.task.reads == "words":
            found = self.encoder.locate(fields, [self.task.words(text) for text in texts], self.max_length)
            return [([tokens], places) for tokens, places in found]
        tokens = iter(self.encoder.tokenize([field for some in fields for field in some], self.max_length))
        return [([next(tokens) for _ in some], None) for some in fields]

    def vectors(self, rows: Sequence[tuple[Sequence[Tokens], Tokens | None]], model: torch.nn.Module) -> Tensor:
        """Of one batch, with gradients."""
        tokens, places = self._flat(rows)
        return self._combined(self.encoder.vectors(tokens, model, places))

    def line_by_line(self, texts: Sequence[str], model: torch.nn.Module) -> Tensor:
        """Of one batch of single texts, laid out as feature operations expect."""
        return self.encoder.vectors(self.encoder.tokenize(texts, self.max_length), model, alone=True)

    def embed(self, texts: Sequence[Any], model: torch.nn.Module | None = None) -> Tensor:
        tokens, places = self._flat(self.prepared(texts))
        return self._combined(self.encoder.embed_tokens(tokens, model, places))

    def _flat(self, rows: Sequence[tuple[Sequence[Tokens], Any]]) -> tuple[list[Tokens], list[Tokens] | None]:
        places = [some for _, some in rows] if self.task.reads == "words" else None
        return [tokens for inputs, _ in rows for tokens in inputs], places

    def _combined(self, vectors: Tensor) -> Tensor:
        """A pair is how its sides differ and agree. Each side by itself would only help to learn rows by heart."""
        if self.task.reads != "pair":
            return vectors
        first, second = vectors[0::2], vectors[1::2]
        agreement = first * second * math.sqrt(self.encoder.width)
        return torch.cat([first - second, (first - second).abs(), agreement], 1) / math.sqrt(3)
