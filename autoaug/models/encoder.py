"""A Hugging Face encoder that turns texts into one vector each, with next to no padding."""

import copy
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoConfig, AutoModel, AutoModelForTextEncoding, AutoTokenizer
from transformers.utils import logging

from autoaug.errors import UserError
from autoaug.models import COPIED_FOLDERS
from autoaug.models.workers import device, has_bf16, in_pieces, run_all, stop_if_cancelled, to_device

Tokens = Sequence[int]
# Attention costs the square of a packed line's width, and narrow lines leave more gaps.
_LINE_WIDTH = 48
_TOKENS_PER_BATCH = 1024


class Encoder:
    def __init__(self, name: str) -> None:
        self.tokenizer, self.model = _load(COPIED_FOLDERS.get(name, name))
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
        # The tokenizer refuses half of a surrogate pair, which a text cut inside an emoji has.
        whole = [text.encode("utf-8", "replace").decode() for text in texts]
        with self._tokenizer_lock:
            encoded = self.tokenizer(
                whole, truncation=True, max_length=min(max_length, self.longest), return_attention_mask=False
            )
        return [tokens or [self._pad] for tokens in encoded["input_ids"]]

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

    def vectors(self, rows: Sequence[Tokens], model: torch.nn.Module | None = None) -> Tensor:
        """The mean of each row's token states, at unit length."""
        with torch.autocast(device().type, torch.bfloat16, enabled=has_bf16()):
            states, owner = self._states(model or self.model, rows, self.packs)
        members = owner.reshape(1, -1) == torch.arange(len(rows), device=device())[:, None]
        return torch.nn.functional.normalize(members.float() @ states.flatten(0, 1).float())

    def embed(self, texts: Sequence[str], max_length: int, model: torch.nn.Module | None = None) -> Tensor:
        """Vectors for any number of texts, without gradients."""
        rows = self.tokenize(texts, max_length)
        size = np.array([len(row) for row in rows], np.int64)
        order = size.argsort(kind="stable")
        budget = _TOKENS_PER_BATCH * (1 if device().type == "cpu" else 16)
        batches = np.split(order, np.diff(size[order].cumsum() // budget).nonzero()[0] + 1) if rows else []
        vectors = torch.empty(len(rows), self.width, device=device())

        def fill(batch: Any) -> None:
            def some(piece: slice) -> None:
                vectors[to_device(batch[piece])] = self.vectors([rows[n] for n in batch[piece]], model)

            stop_if_cancelled()
            with torch.no_grad():
                in_pieces(some, len(batch), len(batch))

        run_all(fill, batches)
        return vectors

    def _states(self, model: torch.nn.Module, rows: Sequence[Tokens], packed: bool) -> tuple[Tensor, Tensor]:
        """The token states, and the row that each belongs to (-1 for padding)."""
        lines = _pack(rows) if packed else [[n] for n in range(len(rows))]
        width = max(sum(len(rows[n]) for n in line) for line in lines)
        # Each new shape costs the CPU's matrix library a compiled kernel, which it keeps.
        shape = (len(lines), min(width + -width % 8, max(width, self.longest)))
        grid = np.stack([np.full(shape, fill) for fill in (self._pad, -1, self._first_position)])
        for y, line in enumerate(lines):
            x = 0
            for n in line:
                size = len(rows[n])
                grid[0, y, x : x + size], grid[1, y, x : x + size] = rows[n], n
                grid[2, y, x : x + size] += np.arange(size)
                x += size
        tokens, owner, position = to_device(grid)
        if not packed:
            return model(input_ids=tokens, attention_mask=(owner >= 0).long())[0], owner
        mask = torch.where(owner[:, None, :, None] == owner[:, None, None, :], 0.0, -1e9)
        return model(input_ids=tokens, attention_mask=mask, position_ids=position)[0], owner

    @torch.no_grad()
    def _probe(self, name: str) -> tuple[bool, int]:
        """Whether rows that share a line come out as they do alone, and the width of a vector."""
        rows = self.tokenize(["Several rows can share one line.", "If they do not mix."], 16)
        try:
            alone, owner = self._states(self.model, rows, packed=False)
        except (TypeError, ValueError, AttributeError) as error:
            raise UserError(f"The model {name!r} is not a text encoder ({error}). Name another in `model`.") from None
        try:
            shared, sharer = self._states(self.model, rows, packed=True)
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


def _load(name: str) -> tuple[Any, Any]:
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        loader: Any = AutoModelForTextEncoding if config.is_encoder_decoder else AutoModel
        # On a CPU the fused attention kernel's backward pass is several times slower than plain products.
        attention = "eager" if device().type == "cpu" else None
        model = loader.from_pretrained(
            name, trust_remote_code=False, dtype=torch.float32, attn_implementation=attention
        )
    except (OSError, ValueError) as error:
        raise UserError(
            f"The model {name!r} could not be loaded. Check the name and the network, or give a folder as "
            f"`model`. The cause: {str(error).splitlines()[0]}"
        ) from None
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
    return tokenizer, model.to(device()).eval().requires_grad_(False)


@lru_cache(maxsize=2)
def load_encoder(name: str) -> Encoder:
    return Encoder(name)
