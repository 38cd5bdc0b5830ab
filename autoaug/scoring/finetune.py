"""Fine-tuning an encoder under a task's head."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from autoaug.augmenter import Augmenter
from autoaug.data.split import Split
from autoaug.errors import UserError
from autoaug.models.encoder import load_encoder
from autoaug.models.reading import Reader
from autoaug.models.workers import device, in_pieces, stop_if_cancelled, to_device
from autoaug.scoring.loss import log_probabilities
from autoaug.scoring.recipe import Recipe
from autoaug.tasks.base import Floats
from autoaug.training.features import FeatureLoss

# Unit vectors at this scale, under a head that starts at zero and learns fast, train well on a few rows.
_SCALE = 20.0
_HEAD_RATE = 1e-3
_RATE_TIMES_WIDTH = 7e-5 * 384
Head = Callable[[Tensor], Tensor]
# The summed loss of these draws.
Loss = Callable[[range], Tensor]


def memory_needed(model: str) -> int:
    """Bytes for weights, gradients, Adam's two moments and bf16 copies, with room for activations."""
    return 24 * load_encoder(model).trained_parameters + 200_000_000


def fine_tune(
    model: str,
    recipe: Recipe,
    train: Split,
    augment: Augmenter,
    held_out: Sequence[Any],
    seed: int,
    on_step: Callable[[], None],
) -> Floats:
    """The held-out texts' probabilities. Dropout stays off, so a run draws on nothing but its seed."""
    encoder, task = load_encoder(model), train.task
    reader, drawn = Reader(encoder, task, recipe.max_length), train.take(recipe.draws(train, seed).tolist())
    body, outputs = encoder.trainable_copy(), task.outputs(len(train.classes))
    weight = torch.zeros(outputs, reader.width, device=device(), requires_grad=True)
    bias = torch.zeros(outputs, device=device(), requires_grad=True)

    def head(vectors: Tensor) -> Tensor:
        return _SCALE * vectors @ weight.T + bias

    rate = recipe.lr or task.faster * _RATE_TIMES_WIDTH / max(encoder.width, 384)
    groups = [
        {"params": [p for p in body.parameters() if p.requires_grad], "lr": rate},
        {"params": [weight, bias], "lr": task.faster * _HEAD_RATE},
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    warm_up = max(1, recipe.steps // 10)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer,
        lambda step: min((step + 1) / warm_up, (recipe.steps - step) / max(1, recipe.steps - warm_up)),
    )
    loss = (_feature_loss if augment.has_features else _text_loss)(drawn, augment, seed, reader, body, head)

    def add_gradients(batch: range, piece: slice) -> None:
        (loss(batch[piece]) / recipe.batch_size).backward()

    at_once = recipe.batch_size
    for start in range(0, len(drawn), recipe.batch_size):
        stop_if_cancelled()
        work = partial(add_gradients, range(start, start + recipe.batch_size))
        at_once = in_pieces(work, recipe.batch_size, at_once, undo=optimizer.zero_grad)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        on_step()

    with torch.no_grad():
        logits = head(reader.embed(held_out, body))
    if not logits.isfinite().all():
        raise UserError("Fine-tuning diverged. Lower `lr` under `training` in dataset.yaml.")
    sizes = replace(train, texts=list(held_out)).sizes
    return np.exp(log_probabilities(logits.cpu().double().numpy(), sizes, task.among_words))


def _text_loss(drawn: Split, augment: Augmenter, seed: int, reader: Reader, body: Any, head: Head) -> Loss:
    texts, labels = augment.examples(drawn.texts, drawn.labels, seed=seed)
    new, rows = replace(drawn, texts=texts, labels=labels), reader.prepared(texts)

    def loss(members: range) -> Tensor:
        some = slice(members.start, members.stop)
        wanted = [new.task.targets(*row, new.index) for row in zip(texts[some], labels[some], strict=True)]
        logits = head(reader.vectors(rows[some], body))
        if new.task.among_words:
            guessed = torch.cat([row.log_softmax(0) for row in logits.split(list(map(len, wanted)))])
        else:
            guessed = logits.log_softmax(1)
        return -(guessed * to_device(np.concatenate(wanted, dtype=np.float32))).sum()

    return loss


def _feature_loss(drawn: Split, augment: Augmenter, seed: int, reader: Reader, body: Any, head: Head) -> Loss:
    mean = FeatureLoss(augment, body, lambda texts: head(reader.line_by_line(texts, body)))

    def loss(members: range) -> Tensor:
        some = slice(members.start, members.stop)
        return len(members) * mean(drawn.texts[some], drawn.labels[some], drawn.targets[some], seed=seed, rows=members)

    return loss
