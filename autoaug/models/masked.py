"""A masked language model's guesses for gaps in texts."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForMaskedLM

from autoaug.models.encoder import by_length
from autoaug.models.loading import load_pretrained, whole_words
from autoaug.models.workers import device, in_pieces, run_all, stop_if_cancelled, to_device
from autoaug.text.arrays import well_formed

Guess = tuple[list[str], NDArray[np.float32]]
_GUESSES = 12


class MaskedModel:
    def __init__(self, name: str) -> None:
        self._tokenizer, self._model = load_pretrained(name, lambda _: AutoModelForMaskedLM, lean=True)
        self._words, self._lock, self._local = whole_words(self._tokenizer), threading.Lock(), threading.local()
        self._barred = torch.full((self._model.config.vocab_size,), -torch.inf, device=device())
        self._barred[list(self._words)] = 0
        self._model.base_model.register_forward_hook(self._gaps_only)

    def knows(self, word: str) -> bool:
        with self._lock:
            return word.isascii() or self._tokenizer.unk_token not in self._tokenizer.tokenize(word)

    def guesses(self, texts: Sequence[Sequence[str]]) -> list[Guess]:
        """For each gap between the parts of each text, the likeliest whole words and their chances."""
        mask, gap = self._tokenizer.mask_token, self._tokenizer.mask_token_id
        # A user's own `[MASK]` is no gap.
        joined = [well_formed(mask.join(part.replace(mask, " ") for part in text)) for text in texts]
        with self._lock:
            rows = self._tokenizer(
                joined, truncation=True, max_length=min(self._tokenizer.model_max_length, 512)
            ).input_ids
        found: list[list[Guess]] = [[] for _ in texts]

        def fill(batch: NDArray[np.int64]) -> None:
            def some(piece: slice) -> None:
                members = batch[piece].tolist()
                size = np.array([len(rows[n]) for n in members])
                real = np.arange(size.max()) < size[:, None]
                tokens = np.full(real.shape, self._tokenizer.pad_token_id)
                tokens[real] = np.concatenate([rows[n] for n in members])
                line, place = (tokens == gap).nonzero()
                self._local.gaps = to_device(line), to_device(place)
                logits = self._model(input_ids=to_device(tokens), attention_mask=to_device(real)).logits[0]
                top = (logits.float() + self._barred).topk(_GUESSES)
                for n in members:
                    found[n] = []
                for y, best, chances in zip(
                    line, top.indices.tolist(), top.values.softmax(1).cpu().numpy(), strict=True
                ):
                    found[members[y]].append(([self._words[token] for token in best], chances))

            stop_if_cancelled()
            with torch.no_grad():
                in_pieces(some, len(batch), len(batch))

        run_all(fill, by_length(rows))
        # Gaps beyond the model's length get no guess.
        nothing: Guess = ([], np.empty(0, np.float32))
        return [
            guess
            for some, text in zip(found, texts, strict=True)
            for guess in (some + [nothing] * len(text))[: len(text) - 1]
        ]

    def _gaps_only(self, _: Any, __: Any, output: Any) -> Any:
        """The head over the vocabulary is a third of the work, and only the gaps need it."""
        output["last_hidden_state"] = output[0][self._local.gaps][None]
        return output


@lru_cache(maxsize=1)
def load_masked(name: str) -> MaskedModel:
    return MaskedModel(name)
