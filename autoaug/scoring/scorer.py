"""The trial function: a policy's held-out losses on each dataset's folds. It runs on any machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from autoaug.data.folds import Fold
from autoaug.data.split import Split
from autoaug.policy import Policy
from autoaug.scoring.loss import calibrated_losses, class_weights
from autoaug.scoring.measuring import training_seed
from autoaug.scoring.parts import Part
from autoaug.scoring.recipe import Recipe
from autoaug.scoring.trainings import Trainer, Training, train
from autoaug.tasks.base import Floats

if TYPE_CHECKING:
    from autoaug.scoring.proxy import Proxy

EARLY_FOLDS = 2


@dataclass(frozen=True)
class Folds:
    """One dataset's folds, and how to score them. `balanced` weighs the classes alike."""

    parts: Sequence[Part]
    places: Sequence[Fold]
    recipe: Recipe
    balanced: bool
    seed: int

    @cached_property
    def proxy(self) -> "Proxy":
        # Imported late, so that a mistake in the user's files is reported without the wait for torch.
        from autoaug.scoring.proxy import Proxy

        return Proxy(self.parts, self.places, self.recipe, self.seed)

    @cached_property
    def held_out(self) -> Split:
        """Fold after fold."""
        return Split.joined([part.held_out for part in self.parts])

    @cached_property
    def weights(self) -> Floats:
        return class_weights(self.held_out.targets, self.balanced)

    def trainings(self, policy: Policy) -> list[Training]:
        return [
            Training(policy, part, self.recipe, training_seed(self.seed, 0, k)) for k, part in enumerate(self.parts)
        ]

    def losses(self, logits: Floats) -> Floats:
        """Of all held-out rows, or of the first so many."""
        rows = self.held_out
        count = int(rows.sizes.cumsum().searchsorted(len(logits))) + 1
        wanted, weights = np.concatenate(rows.wanted[:count]), class_weights(rows.targets[:count], self.balanced)
        return calibrated_losses(logits, wanted, rows.sizes[:count], weights, rows.task.among_words)

    def trained_losses(self, probabilities: Sequence[Floats]) -> Floats:
        return self.losses(np.log(np.maximum(np.concatenate(probabilities), 1e-9)))


@dataclass(frozen=True)
class Score:
    """`losses` has all datasets' rows, or is None for a dropped trial. `early` is the loss on the first folds."""

    losses: Floats | None
    early: float | None = None


@dataclass(frozen=True)
class Scorer:
    """With `by_training`, real training takes the place of the proxy."""

    datasets: Sequence[Folds]
    by_training: bool
    trainer: Trainer | None

    def score(self, policy: Policy, bar: float) -> Score:
        """A trained policy is dropped if its loss on the first folds is above `bar`."""
        if not self.by_training:
            return Score(np.concatenate([folds.losses(folds.proxy.logits(policy)) for folds in self.datasets]))
        runs = [(folds, folds.trainings(policy)) for folds in self.datasets]
        firsts = [self._train(trainings[:EARLY_FOLDS]) for _, trainings in runs]
        losses = [folds.trained_losses(first) for folds, first in zip(self.datasets, firsts, strict=True)]
        early = float(np.mean([some.mean() for some in losses]))
        if early > bar and any(len(trainings) > EARLY_FOLDS for _, trainings in runs):
            return Score(None, early)
        losses = [
            folds.trained_losses(first + self._train(trainings[EARLY_FOLDS:]))
            for (folds, trainings), first in zip(runs, firsts, strict=True)
        ]
        return Score(np.concatenate(losses), early)

    def _train(self, trainings: Sequence[Training]) -> list[Floats]:
        return [train(one.part, one.policy, one.recipe, one.seed, self.trainer) for one in trainings]
