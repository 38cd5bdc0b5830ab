"""Fine-tuning an encoder as a classifier."""

from collections.abc import Callable, Sequence
from functools import partial

import torch

from autoaug.augmenter import Augmenter
from autoaug.data.split import Split
from autoaug.errors import UserError
from autoaug.models.encoder import load_encoder
from autoaug.models.workers import device, in_pieces, stop_if_cancelled, to_device
from autoaug.scoring.loss import Floats
from autoaug.scoring.recipe import Recipe

# Unit vectors at this scale, under a head that starts at zero and learns fast, train well on a few rows.
_SCALE = 20.0
_HEAD_RATE = 1e-3
_RATE_TIMES_WIDTH = 7e-5 * 384


def memory_needed(model: str) -> int:
    """Bytes for weights, gradients, Adam's two moments and bf16 copies, with room for activations."""
    return 24 * load_encoder(model).trained_parameters + 200_000_000


def fine_tune(
    model: str,
    recipe: Recipe,
    train: Split,
    augment: Augmenter,
    held_out: Sequence[str],
    seed: int,
    on_step: Callable[[], None],
) -> Floats:
    """The held-out texts' class probabilities. Dropout stays off, so a run draws on nothing but its seed."""
    encoder = load_encoder(model)
    draws = recipe.draws(train, seed)
    drawn = train.take(draws.tolist())
    texts = augment(drawn.texts, drawn.labels, seed=seed)
    targets = to_device(train.targets[draws])

    body = encoder.trainable_copy()
    weight = torch.zeros(len(train.classes), encoder.width, device=device(), requires_grad=True)
    bias = torch.zeros(len(train.classes), device=device(), requires_grad=True)
    rate = recipe.lr or _RATE_TIMES_WIDTH / max(encoder.width, 384)
    groups = [
        {"params": [p for p in body.parameters() if p.requires_grad], "lr": rate},
        {"params": [weight, bias], "lr": _HEAD_RATE},
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    warm_up = max(1, recipe.steps // 10)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer,
        lambda step: min((step + 1) / warm_up, (recipe.steps - step) / max(1, recipe.steps - warm_up)),
    )
    tokens, at_once = encoder.tokenize(texts, recipe.max_length), recipe.batch_size

    def add_gradients(batch: slice, piece: slice) -> None:
        logits = _SCALE * encoder.vectors(tokens[batch][piece], body) @ weight.T + bias
        loss = torch.nn.functional.cross_entropy(logits, targets[batch][piece], reduction="sum")
        (loss / recipe.batch_size).backward()

    for start in range(0, len(draws), recipe.batch_size):
        stop_if_cancelled()
        work = partial(add_gradients, slice(start, start + recipe.batch_size))
        at_once = in_pieces(work, recipe.batch_size, at_once, undo=optimizer.zero_grad)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        on_step()

    with torch.no_grad():
        logits = _SCALE * encoder.embed(held_out, recipe.max_length, body) @ weight.T + bias
    if not logits.isfinite().all():
        raise UserError("Fine-tuning diverged. Lower `lr` under `training` in dataset.yaml.")
    return logits.cpu().double().softmax(1).numpy()
