"""What a feature operation is handed: ways to change a batch's states inside the model. This imports torch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from autoaug.tasks.base import Floats
from autoaug.text.arrays import Ints

# A number is the depth of a hidden layer, from 0 to 1.
Site = Literal["embeddings", "pooled"] | float


@dataclass(frozen=True)
class States:
    """`values` is rows by tokens by channels. All else broadcasts against it, and is empty where `strength` is 0."""

    values: Tensor
    real: Tensor
    strength: Tensor
    partner: Tensor
    generator: torch.Generator

    def tokens(self) -> Tensor:
        """The first token stays, since a classifier may read the whole text from it."""
        return (self._uniform(self.values.shape[1], 1) < self.strength) & (self._place() > 0)

    def channels(self) -> Tensor:
        return self._uniform(1, self.values.shape[2]) < self.strength

    def token_run(self) -> Tensor:
        return self._run(self._place() - 1, self.real.sum(1, keepdim=True) - 1) & self.real

    def channel_run(self) -> Tensor:
        width = self.values.shape[2]
        return self._run(torch.arange(width, device=self.values.device), width)

    def noise(self) -> Tensor:
        normal = torch.randn(self.values.shape, generator=self.generator, device=self.values.device)
        return normal * self.strength * self.values.detach().square().mean(2, keepdim=True).sqrt()

    def others(self) -> Tensor:
        """Each row's partner, laid on the row's own tokens: cut if it is longer, and repeated if it is shorter."""
        real = self.real[self.partner, :, 0]
        rank = self._place()[..., 0] % real.sum(1, keepdim=True).clamp(min=1)
        return self.values[self.partner[:, None], (~real).byte().argsort(dim=1, stable=True).gather(1, rank)]

    def _place(self) -> Tensor:
        return self.real.cumsum(1) - 1

    def _uniform(self, tokens: int, channels: int) -> Tensor:
        return torch.rand(len(self.values), tokens, channels, generator=self.generator, device=self.values.device)

    def _run(self, place: Tensor, among: Tensor | int) -> Tensor:
        size = (self.strength * among + self._uniform(1, 1)).floor()
        first = ((among - size + 1) * self._uniform(1, 1)).floor()
        return (place >= first) & (place < first + size)


@dataclass(frozen=True)
class Change:
    site: Site
    function: Callable[[States], Tensor]
    strength: Floats
    partner: Ints
    seed: int


@dataclass
class Effects:
    """What the steps ask of one batch, with a number for each row. `mixes` are the changes that blend labels too."""

    push: Floats
    smoothing: Floats
    agreement: Floats
    changes: list[Change] = field(default_factory=list)
    mixes: list[Change] = field(default_factory=list)


@dataclass(frozen=True)
class Fired:
    """One step on one batch. `strength` is its magnitude on the rows that it runs on, and 0 on the others."""

    strength: Floats
    effects: Effects
    rng: np.random.Generator

    def change(self, site: Site, function: Callable[[States], Tensor], strength: Floats | None = None) -> Change:
        rows = len(self.strength)
        partner = (np.arange(rows) + self.rng.integers(1, max(rows, 2), rows)) % rows
        strength = self.strength if strength is None else strength
        self.effects.changes.append(Change(site, function, strength, partner, int(self.rng.integers(2**62))))
        return self.effects.changes[-1]

    def mix(self, site: Site) -> None:
        share = self.strength * self.rng.random(len(self.strength))
        self.effects.mixes.append(self.change(site, lambda s: s.values + s.strength * (s.others() - s.values), share))
