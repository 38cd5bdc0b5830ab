"""The loss of a policy that has steps inside the model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, kl_div, one_hot

from autoaug.augmenter import Augmenter, as_texts
from autoaug.errors import UserError
from autoaug.labels import plain
from autoaug.ops.states import Change, Effects, Fired, States

Criterion = Callable[[Tensor, Tensor], Tensor]
# UDA's values: only a confident guess teaches, and it is sharpened first.
SURE, SHARPNESS = 0.8, 2.5
_SECOND_VIEW = 2**41


class FeatureLoss:
    """Cross-entropy under a policy's text and feature steps, for one label for each text.

    `model` is a Hugging Face model, with or without a head, and `forward` a function from a list of texts to
    their logits, which tokenises them and calls that model with its `attention_mask` as a keyword.
    """

    def __init__(self, augment: Augmenter, model: Any, forward: Callable[[list[str]], Tensor]) -> None:
        self._augment, self._forward, self._calls = augment, forward, 0
        self._body = model.base_model
        stacks = (module for module in self._body.modules() if isinstance(module, torch.nn.ModuleList))
        self._layers = max(stacks, key=len, default=torch.nn.ModuleList())
        self._device = self._body.get_input_embeddings().weight.device

    def __call__(
        self,
        texts: Iterable[str],
        labels: Iterable[Any],
        targets: Iterable[int] | None = None,
        *,
        seed: int | None = None,
        rows: Iterable[int] | None = None,
    ) -> Tensor:
        """The mean loss of a batch as it is stored. `targets` number the classes, if the labels do not.

        Without a `seed`, each call draws afresh.
        """
        texts, labels = as_texts(texts), plain(labels)
        numbers = labels if targets is None else plain(targets)
        if not all(isinstance(number, int) for number in numbers):
            raise UserError("The labels are not the numbers of the model's outputs. Pass those as `targets`.")
        self._calls += 1
        seed = self._calls if seed is None else seed
        logits, wanted, effects = self.perturbed(texts, labels, np.array(numbers), seed, rows, cross_entropy)
        loss = cross_entropy(logits.float(), wanted)
        return loss + self._disagreement(texts, effects, seed, rows) if effects.agreement.any() else loss

    def perturbed(
        self,
        texts: list[str],
        labels: Sequence[Any] | None,
        targets: np.ndarray,
        seed: int,
        rows: Iterable[int] | None,
        criterion: Criterion,
        classes: int | None = None,
    ) -> tuple[Tensor, Tensor, Effects]:
        """What `forward` gives for the augmented batch, and the soft labels that go with it."""
        new, effects = self._drawn(texts, labels, seed, rows)
        changes, truth = effects.changes, self._tensor(targets)
        if effects.push.any():
            changes = [*changes, self._ascent(new, effects, lambda outputs: criterion(outputs, truth))]
        outputs = self._run(new, changes)
        wanted = one_hot(truth, classes or outputs.shape[1]).float()
        for mix in effects.mixes:
            wanted = wanted.lerp(wanted[self._tensor(mix.partner)], self._tensor(mix.strength)[:, None])
        changed = np.any(
            [np.array(list(map(str.__ne__, texts, new))), *(change.strength > 0 for change in changes)], axis=0
        )
        smoothing = self._tensor(effects.smoothing.clip(0, 1) * changed)[:, None]
        return outputs, wanted * (1 - smoothing) + smoothing / wanted.shape[1], effects

    def _drawn(
        self, texts: list[str], labels: Sequence[Any] | None, seed: int, rows: Iterable[int] | None
    ) -> tuple[list[str], Effects]:
        new, steps = self._augment.with_features(texts, labels, seed=seed, rows=rows)
        effects = Effects(*np.zeros((3, len(texts))))
        for step, members, keys in steps:
            strength = np.zeros(len(texts))
            strength[members] = step.magnitude
            step.op.function(Fired(strength, effects, np.random.default_rng(keys)), **step.options)
        return new, effects

    def _ascent(self, texts: list[str], effects: Effects, loss: Callable[[Tensor], Tensor]) -> Change:
        """Costs one more pass forward and back."""
        seen: list[tuple[Tensor, Tensor]] = []

        def watched(states: States) -> Tensor:
            seen.append((states.values.detach().requires_grad_(), states.real))
            return seen[-1][0]

        unused = np.arange(len(texts))
        with torch.enable_grad():
            value = loss(self._run(texts, [Change("embeddings", watched, effects.push, unused, 0)]).float())
            values, real = seen[0]
            slope = torch.autograd.grad(value, values)[0] * real
        size = (values.detach() * real).norm(dim=(1, 2), keepdim=True)
        step = slope * size / (slope.norm(dim=(1, 2), keepdim=True) + 1e-20)
        return Change("embeddings", lambda states: states.values + states.strength * step, effects.push, unused, 0)

    def _disagreement(self, texts: list[str], effects: Effects, seed: int, rows: Iterable[int] | None) -> Tensor:
        members, pool = effects.agreement.nonzero()[0], self._augment.unlabeled
        ids = np.arange(len(texts)) if rows is None else np.array(plain(rows))
        originals, weights = [texts[n] for n in members], effects.agreement[members]
        if pool:
            picks = np.random.default_rng([number % 2**64 for number in (seed, *ids.tolist())]).integers(
                len(pool), size=len(members)
            )
            originals, weights = originals + [pool[n] for n in picks], np.tile(weights, 2)
        with torch.no_grad():
            guess = self._forward(originals).float()
        views, more = self._drawn(originals, None, seed + _SECOND_VIEW + int(ids[0]), None)
        # A blend of two rows is a view of neither.
        logits = self._run(views, [change for change in more.changes if not any(change is mix for mix in more.mixes)])
        apart = kl_div(logits.float().log_softmax(1), (SHARPNESS * guess).softmax(1), reduction="none").sum(1)
        return (apart * (guess.softmax(1).amax(1) >= SURE)) @ self._tensor(weights) / len(texts)

    def _run(self, texts: list[str], changes: Sequence[Change]) -> Tensor:
        with self._hooked([change for change in changes if change.site != "pooled"]):
            outputs = self._forward(texts)
        # Blending the outputs of a linear head is blending the pooled vectors, and needs no hook on the head.
        for change in changes:
            if change.site == "pooled":
                outputs = self._changed(change, outputs[:, None], None)[:, 0]
        return outputs

    @contextmanager
    def _hooked(self, changes: Sequence[Change]) -> Iterator[None]:
        masks: list[Tensor | None] = []

        def hook(change: Change, _: Any, __: Any, output: Any) -> Any:
            if isinstance(output, tuple):
                return (self._changed(change, output[0], masks[-1]), *output[1:])
            return self._changed(change, output, masks[-1])

        def note_mask(_: Any, __: Any, keywords: dict[str, Any]) -> None:
            masks.append(keywords.get("attention_mask"))

        with ExitStack() as hooks:
            hooks.enter_context(self._body.register_forward_pre_hook(note_mask, with_kwargs=True))
            for change in changes:
                hooks.enter_context(self._module(change.site).register_forward_hook(partial(hook, change)))
            yield
        if len(masks) != 1:
            raise UserError(f"`forward` called the model that FeatureLoss was given {len(masks)} times. Call it once.")

    def _module(self, site: str | float) -> torch.nn.Module:
        if isinstance(site, str):
            return self._body.get_input_embeddings()
        if len(self._layers) < getattr(self._body.config, "num_hidden_layers", 1):
            raise UserError("This model shares its layers, so a step cannot act on one. Leave the step out.")
        return self._layers[round(site * (len(self._layers) - 1))]

    def _changed(self, change: Change, values: Tensor, mask: Tensor | None) -> Tensor:
        real = torch.ones_like(values[..., :1]) if mask is None else mask[..., None]
        strength, generator = self._tensor(change.strength)[:, None, None], torch.Generator(values.device)
        states = States(values, real.bool(), strength, self._tensor(change.partner), generator.manual_seed(change.seed))
        return change.function(states).to(values.dtype)

    def _tensor(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(array.astype(np.float32) if array.dtype.kind == "f" else array)
        return tensor.to(self._device, non_blocking=True)
