"""Choosing by expected gain: what the folds say, shrunk toward what is known from other datasets."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtr

from autoaug.data.split import Ints
from autoaug.policy import Policy
from autoaug.tasks.base import Floats
from autoaug.text.arrays import Mask
from autoaug.tuning.prior import NEW_ENTITIES, Prior

_DISTINCT = 0.25
# A policy must promise more than this to be worth the trouble of using it.
_LEAST_GAIN = 0.5
# Training seldom moves an expected gain by more, so a policy further behind is not worth confirming.
_WITHIN_REACH = 0.5
_POINTS_PER_NAT = 20.0
# What more rows would not remove, in points: log-loss on folds is not the metric of the final model.
_ERROR = 3.0
# Under the robust objective, what each point that may be lost on clean text costs on top.
_CLEAN_LOSS_WEIGHT = 3.0


@dataclass
class Evidence:
    """One dataset's held-out losses for each trial, under the proxy and, where confirmed, after training.

    Trial 0 is no augmentation. `fold` is each row's fold, and `searched` the share of the dataset's rows in them.
    Under the robust objective, `clean` has the rows without noise and the prior for those.
    """

    weights: Floats
    fold: Ints
    prior: Prior
    searched: float = 1.0
    weak_proxy: bool = False
    clean: tuple[Mask, Prior] | None = None
    proxy: Sequence[Floats] = ()
    trained: dict[int, Floats] = field(default_factory=dict)

    def expected_gain(self, trial: int, policy: Policy, without: int | None, *, confirmed: bool) -> float:
        saved = self.proxy[0] - self.proxy[trial]
        if confirmed and trial in self.trained:
            share = 0.9 if self.weak_proxy else 0.5
            saved = share * (self.trained[0] - self.trained[trial]) + (1 - share) * saved
        weights = self.weights * (self.fold != without)
        gain, _ = self._posterior(policy, saved, weights, self.prior)
        if self.clean and policy.steps:
            rows, prior = self.clean
            gain -= _CLEAN_LOSS_WEIGHT * _shortfall(*self._posterior(policy, saved, weights * rows, prior))
        return gain

    def _posterior(self, policy: Policy, saved: Floats, weights: Floats, prior: Prior) -> tuple[float, float]:
        """The mean and the standard deviation of the gain."""
        weights = weights / weights.sum()
        points = _POINTS_PER_NAT * saved
        seen = weights @ points
        noise = weights**2 @ (points - seen) ** 2 + _ERROR**2
        mean, spread = prior(policy, float(weights @ self.proxy[0]))
        trust = spread**2 / (spread**2 + noise)
        # What augmentation adds to a subsample, the other rows mostly add too.
        return float(mean + trust * (min(seen, self.searched * seen) - mean)), math.sqrt(trust * noise)


def _shortfall(mean: float, spread: float) -> float:
    """How far a normal variable is expected to fall below zero."""
    z = mean / spread
    return float(spread * math.exp(-z * z / 2) / math.sqrt(2 * math.pi) - mean * ndtr(-z))


@dataclass
class Chooser:
    """Ranks the trials by their mean expected gain over the datasets. `without` is a fold that gets no say."""

    policies: Sequence[Policy]
    evidence: Sequence[Evidence]
    places: int = 2

    def over(self, policies: Sequence[Policy], losses: Floats) -> "Chooser":
        """For these trials. `losses` has a line for each, with one dataset's rows after another's."""
        blocks = np.split(losses, np.cumsum([len(one.weights) for one in self.evidence])[:-1], axis=1)
        evidence = [replace(one, proxy=list(some)) for one, some in zip(self.evidence, blocks, strict=True)]
        return Chooser(policies, evidence, self.places)

    def expected_gain(self, trial: int, without: int | None = None, *, confirmed: bool = False) -> float:
        """In points."""
        gains = [one.expected_gain(trial, self.policies[trial], without, confirmed=confirmed) for one in self.evidence]
        return sum(gains) / len(gains)

    def shortlist(self, without: int | None = None) -> list[int]:
        """The trials that could win by the proxy, no two nearly the same, after one that it cannot judge."""
        gains = np.array([self.expected_gain(trial, without) for trial in range(len(self.policies))])
        bar = -np.inf if self.evidence[0].weak_proxy else max(gains.max(), _LEAST_GAIN) - _WITHIN_REACH
        best = [trial for trial, policy in enumerate(self.policies) if policy == NEW_ENTITIES][:1]
        for trial in np.argsort(-gains, kind="stable").tolist():
            policy = self.policies[trial]
            if gains[trial] < bar or len(best) == self.places:
                break
            if policy.steps and all(_apart(policy, self.policies[other]) >= _DISTINCT for other in best):
                best.append(trial)
        return best

    def choice(self, without: int | None = None) -> int:
        gains = {trial: self.expected_gain(trial, without, confirmed=True) for trial in self.shortlist(without)}
        gains = {0: _LEAST_GAIN} | gains
        return max(gains, key=gains.__getitem__)


def _apart(first: Policy, second: Policy) -> float:
    """How much two policies differ in the shares of rows that each operation gets."""
    difference = defaultdict[str, float](float)
    for sign, policy in ((1, first), (-1, second)):
        for step, share in policy.shares:
            difference[step.op] += sign * share
    return sum(map(abs, difference.values()))
