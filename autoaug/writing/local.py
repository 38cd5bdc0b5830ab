"""Generating with a Hugging Face model, in batches. This imports torch."""

from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, GenerationConfig, LogitsProcessor

from autoaug.data.aliases import Model
from autoaug.models.loading import load_pretrained
from autoaug.models.workers import device, in_pieces, pool, stop_if_cancelled, worker_count
from autoaug.writing.prompts import TEMPERATURE, Prompt

_TOP = 40
_ROWS_PER_BATCH = 32


class _Draws(LogitsProcessor):
    """Sampling by each prompt's own random numbers, so that neither the batch nor torch's generator has a say."""

    def __init__(self, prompts: Sequence[Prompt]) -> None:
        self._rngs = [None if p.sample is None else np.random.default_rng(int(p.key, 16)) for p in prompts]

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Any:
        stop_if_cancelled()
        if not any(self._rngs):
            return scores
        top = scores.topk(_TOP)
        noise = np.array([rng.gumbel(size=_TOP) if rng else np.zeros(_TOP) for rng in self._rngs], np.float32)
        drawn = top.values / TEMPERATURE + torch.from_numpy(noise).to(scores.device)
        return torch.full_like(scores, -torch.inf).scatter(1, top.indices, drawn)


class _Writer:
    def __init__(self, name: str) -> None:
        self._tokenizer, self._model = load_pretrained(
            name, lambda config: AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM, lean=True
        )
        self._continues = not self._model.config.is_encoder_decoder
        given = self._model.generation_config
        self._ends = set(np.ravel(given.eos_token_id or self._tokenizer.eos_token_id).tolist())
        self._pad = given.pad_token_id if given.pad_token_id is not None else min(self._ends)
        # A checkpoint's own beams and penalties would make the answers something other than their key says.
        self._model.generation_config = GenerationConfig(
            eos_token_id=sorted(self._ends),
            pad_token_id=self._pad,
            decoder_start_token_id=given.decoder_start_token_id,
            bad_words_ids=given.bad_words_ids,
        )

    def tokens(self, prompt: Prompt) -> list[int]:
        messages = prompt.messages
        # What a user wrote must not be read as the model's own marks.
        for mark in self._tokenizer.all_special_tokens:
            messages = [message | {"content": message["content"].replace(mark, " ")} for message in messages]
        if self._tokenizer.chat_template:
            return self._tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
        return self._tokenizer("\n".join(message["content"] for message in messages) + "\n" * self._continues).input_ids

    def write(self, prompts: Sequence[Prompt], rows: Sequence[list[int]]) -> list[str]:
        width = max(map(len, rows))
        gaps = [width - len(row) for row in rows]

        def padded(lines: Sequence[list[int]], fill: int) -> Tensor:
            sides = zip(lines, gaps, strict=True)
            return torch.tensor(
                [[fill] * n + r if self._continues else r + [fill] * n for r, n in sides], device=device()
            )

        most = [self._most_tokens(prompt) for prompt in prompts]
        made = self._model.generate(
            input_ids=padded(rows, self._pad),
            attention_mask=padded([[1] * len(row) for row in rows], 0),
            max_new_tokens=max(most),
            logits_processor=[_Draws(prompts)],
        )
        texts = []
        for line, limit in zip(made[:, width if self._continues else 1 :].tolist(), most, strict=True):
            end = next((n for n, token in enumerate(line[:limit]) if token in self._ends), None)
            text = self._tokenizer.decode(line[: limit if end is None else end])
            # A reply that runs on still counts as far as its last whole line.
            texts.append(text.rpartition("\n")[0] if end is None else text)
        return texts

    def _most_tokens(self, prompt: Prompt) -> int:
        return 12 + (prompt.characters // 3 if prompt.turns[-1].isascii() else 2 * prompt.characters)


@lru_cache(maxsize=2)
def _load(name: str) -> _Writer:
    return _Writer(name)


def replies(model: Model, prompts: Sequence[Prompt]) -> Iterator[tuple[Prompt, str]]:
    writer = _load(model.model)
    rows = sorted(((prompt, writer.tokens(prompt)) for prompt in prompts), key=lambda row: (len(row[1]), row[0].key))

    def write(batch: Sequence[tuple[Prompt, list[int]]]) -> dict[Prompt, str]:
        made: dict[Prompt, str] = {}

        def some(piece: slice) -> None:
            asked, tokens = zip(*batch[piece], strict=True)
            made.update(zip(asked, writer.write(asked, tokens), strict=True))

        in_pieces(some, len(batch), len(batch))
        return made

    with pool(worker_count()) as threads:
        jobs = [threads.submit(write, rows[n : n + _ROWS_PER_BATCH]) for n in range(0, len(rows), _ROWS_PER_BATCH)]
        for job in as_completed(jobs):
            yield from job.result().items()
