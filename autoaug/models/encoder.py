"""A Hugging Face encoder that turns texts into one vector each, with next to no padding."""

import copy
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import AutoModel, AutoModelForTextEncoding

from autoaug.errors import UserError
from autoaug.models.loading import load_pretrained
from autoaug.models.workers import device, has_bf16, in_pieces, run_all, stop_if_cancelled, to_device
from autoaug.text.arrays import ranges, well_formed

Tokens = Sequence[int]
# Attention costs the square of a packed line's width, and narrow lines leave more gaps.
_LINE_WIDTH = 48
_TOKENS_PER_BATCH = 1024


class Encoder:
    def __init__(self, name: str) -> None:
        self.tokenizer, self.model = load_pretrained(
            name, lambda config: AutoModelForTextEncoding if config.is_encoder_decoder else AutoModel
        )
        self._tokenizer_lock = threading.Lock()
        self._pad = self.tokenizer.pad_token_id or 0
        # RoBERTa's family counts positions from just past its padding token.
        self._first_position = getattr(getattr(self.model, "embeddings", None), "padding_idx", -1) + 1
        positions = getattr(self.model.config, "max_position_embeddings", 512) - self._first_position
        self.longest: int = min(self.tokenizer.model_max_length, positions)
        self.packs = False
        self.packs, self.width = self._probe(name)

    def tokenize(self, texts: Sequence[str], max_length: int) -> list[list[int]]:
        if not texts:
            return []
        return [tokens or [self._pad] for tokens in self._encoded([texts], max_length)["input_ids"]]

    def locate(
        self, fields: Sequence[Sequence[str]], words: Sequence[Sequence[tuple[int, int]]], max_length: int
    ) -> list[tuple[Tokens, Tokens]]:
        """Each row's fields as one input, and the first token of each word of the last field, or -1 if it has none."""
        if not fields:
            return []
        encoded, found = self._encoded(list(zip(*fields, strict=True)), max_length, return_offsets_mapping=True), []
        for n, spans in enumerate(words):
            start, end = np.array(spans, np.int64).reshape(-1, 2).T
            own = np.array([side == len(fields[n]) - 1 for side in encoded.sequence_ids(n)]).nonzero()[0]
            begins, ends = np.array(encoded["offset_mapping"][n], np.int64)[own].T
            at = ends.searchsorted(start, "right")
            places = np.where(np.append(begins, np.inf)[at] < end, np.append(own, -1)[at], -1)
            found.append((encoded["input_ids"][n], places.tolist()))
        return found

    def _encoded(self, sides: Sequence[Sequence[str]], max_length: int, **options: Any) -> Any:
        whole = [[well_formed(text) for text in side] for side in sides]
        with self._tokenizer_lock:
            most = min(max_length, self.longest)
            return self.tokenizer(*whole, truncation=True, max_length=most, return_attention_mask=False, **options)

    def trainable_copy(self) -> torch.nn.Module:
        """A copy to fine-tune. The word embeddings stay frozen, so they are shared."""
        frozen = self.model.get_input_embeddings().weight
        model = copy.deepcopy(self.model, {id(frozen): frozen})
        for parameter in model.parameters():
            if parameter is not frozen:
                parameter.requires_grad_(True)
        return model

    @property
    def trained_parameters(self) -> int:
        return self.model.num_parameters() - self.model.get_input_embeddings().weight.numel()

    def vectors(
        self,
        rows: Sequence[Tokens],
        model: torch.nn.Module | None = None,
        places: Sequence[Tokens] | None = None,
        *,
        alone: bool = False,
    ) -> Tensor:
        """At unit length, the mean of each row's token states, or the states at its `places`.

        With `alone`, each row has a line to itself, as feature operations expect.
        """
        with torch.autocast(device().type, torch.bfloat16, enabled=has_bf16()):
            states, owner, origins = self._states(model or self.model, rows, self.packs and not alone)
        if places is None:
            members = owner.reshape(1, -1) == torch.arange(len(rows), device=device())[:, None]
            return torch.nn.functional.normalize(members.float() @ states.flatten(0, 1).float())
        at = np.array([place for some in places for place in some], np.int64)
        picked = states.flatten(0, 1)[to_device(origins.repeat(list(map(len, places))) + at.clip(0))]
        return torch.nn.functional.normalize(picked.float()) * to_device(at >= 0)[:, None]

    def embed(self, texts: Sequence[str], max_length: int) -> Tensor:
        return self.embed_tokens(self.tokenize(texts, max_length))

    def embed_tokens(
        self, rows: Sequence[Tokens], model: torch.nn.Module | None = None, places: Sequence[Tokens] | None = None
    ) -> Tensor:
        """`vectors` for any number of rows, without gradients."""
        count = np.ones(len(rows), np.int64) if places is None else np.array(list(map(len, places)), np.int64)
        first, vectors = count.cumsum() - count, torch.empty(count.sum(), self.width, device=device())

        def fill(batch: Any) -> None:
            def some(piece: slice) -> None:
                members = batch[piece]
                made = self.vectors([rows[n] for n in members], model, places and [places[n] for n in members])
                vectors[to_device(ranges(first[members], count[members]))] = made

            stop_if_cancelled()
            with torch.no_grad():
                in_pieces(some, len(batch), len(batch))

        run_all(fill, by_length(rows))
        return vectors

    def _states(
        self, model: torch.nn.Module, rows: Sequence[Tokens], packed: bool
    ) -> tuple[Tensor, Tensor, NDArray[np.int64]]:
        """The token states, the row that each belongs to (-1 for padding), and where among them each row begins."""
        lines = _pack(rows) if packed else [[n] for n in range(len(rows))]
        width = max(sum(len(rows[n]) for n in line) for line in lines)
        # Each new shape costs the CPU's matrix library a compiled kernel, which it keeps.
        shape = (len(lines), min(width + -width % 8, max(width, self.longest)))
        grid = np.stack([np.full(shape, fill) for fill in (self._pad, -1, self._first_position)])
        origins = np.empty(len(rows), np.int64)
        for y, line in enumerate(lines):
            x = 0
            for n in line:
                size, origins[n] = len(rows[n]), y * shape[1] + x
                grid[0, y, x : x + size], grid[1, y, x : x + size] = rows[n], n
                grid[2, y, x : x + size] += np.arange(size)
                x += size
        tokens, owner, position = to_device(grid)
        if not packed:
            return model(input_ids=tokens, attention_mask=(owner >= 0).long())[0], owner, origins
        mask = torch.where(owner[:, None, :, None] == owner[:, None, None, :], 0.0, -1e9)
        return model(input_ids=tokens, attention_mask=mask, position_ids=position)[0], owner, origins

    @torch.no_grad()
    def _probe(self, name: str) -> tuple[bool, int]:
        """Whether rows that share a line come out as they do alone, and the width of a vector."""
        rows = self.tokenize(["Several rows can share one line.", "If they do not mix."], 16)
        try:
            alone, owner, _ = self._states(self.model, rows, packed=False)
        except (TypeError, ValueError, AttributeError) as error:
            raise UserError(f"The model {name!r} is not a text encoder ({error}). Name another in `model`.") from None
        try:
            shared, sharer, _ = self._states(self.model, rows, packed=True)
        except (TypeError, ValueError, RuntimeError, IndexError):
            return False, alone.shape[-1]
        same = all(torch.allclose(alone[owner == n], shared[sharer == n], atol=1e-3) for n in range(2))
        return same, alone.shape[-1]


def _pack(rows: Sequence[Tokens]) -> list[list[int]]:
    """Lays rows on lines of nearly equal length, the longest first, each on the emptiest line."""
    order = sorted(range(len(rows)), key=lambda n: -len(rows[n]))
    count = max(1, sum(map(len, rows)) // max(_LINE_WIDTH, len(rows[order[0]])))
    lines: list[list[int]] = [[] for _ in range(count)]
    used = [0] * count
    for n in order:
        emptiest = used.index(min(used))
        lines[emptiest].append(n)
        used[emptiest] += len(rows[n])
    return lines


def by_length(rows: Sequence[Tokens]) -> list[NDArray[np.int64]]:
    """The rows' numbers, in batches of similar length."""
    size = np.array([len(row) for row in rows], np.int64)
    order = size.argsort(kind="stable")
    budget = _TOKENS_PER_BATCH * (1 if device().type == "cpu" else 16)
    return np.split(order, np.diff(size[order].cumsum() // budget).nonzero()[0] + 1) if rows else []


@lru_cache(maxsize=2)
def load_encoder(name: str) -> Encoder:
    return Encoder(name)
