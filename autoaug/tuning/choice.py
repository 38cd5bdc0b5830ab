"""Choosing by expected gain: what the folds say, shrunk toward what is known from other datasets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from autoaug.policy import Policy
from autoaug.scoring.loss import Floats
from autoaug.text.arrays import Mask
from autoaug.tuning.prior import Prior

SHORTLIST = 3
_DISTINCT = 0.25
# A policy must promise more than this to be worth the trouble of using it.
_LEAST_GAIN = 0.5
_POINTS_PER_NAT = 20.0
# What more rows would not remove, in points: log-loss on folds is not the metric of the final model.
_ERROR = 2.0


@dataclass
class Evidence:
    """Each trial's held-out losses under the proxy and, where confirmed, after training.

    Trial 0 is no augmentation. Each method takes the rows to go by, and by default uses all.
    """

    policies: Sequence[Policy]
    proxy: Sequence[Floats]
    weights: Floats
    prior: Prior
    places: int = SHORTLIST
    own_trainer: bool = False
    trained: dict[int, Floats] = field(default_factory=dict)

    def expected_gain(self, trial: int, rows: Mask | None = None, *, confirmed: bool = False) -> float:
        """In points."""
        saved = self.proxy[0] - self.proxy[trial]
        if confirmed and trial in self.trained:
            # The proxy shares the built-in trainer's encoder, but may say little about the user's model.
            share = 0.9 if self.own_trainer else 0.5
            saved = share * (self.trained[0] - self.trained[trial]) + (1 - share) * saved
        weights = self.weights if rows is None else self.weights * rows / (self.weights @ rows)
        points = _POINTS_PER_NAT * saved
        seen = weights @ points
        noise = weights**2 @ (points - seen) ** 2 + _ERROR**2
        mean, spread = self.prior(self.policies[trial], float(weights @ self.proxy[0]))
        return float(mean + spread**2 / (spread**2 + noise) * (seen - mean))

    def shortlist(self, rows: Mask | None = None) -> list[int]:
        """The most promising trials by the proxy, no two of them nearly the same policy."""
        gains = np.array([self.expected_gain(trial, rows) for trial in range(len(self.policies))])
        best: list[int] = []
        for trial in np.argsort(-gains, kind="stable").tolist():
            policy = self.policies[trial]
            if policy.steps and all(_apart(policy, self.policies[other]) >= _DISTINCT for other in best):
                best.append(trial)
                if len(best) == self.places:
                    break
        return best

    def choice(self, rows: Mask | None = None) -> int:
        gains = {trial: self.expected_gain(trial, rows, confirmed=True) for trial in self.shortlist(rows)}
        gains = {0: _LEAST_GAIN} | gains
        return max(gains, key=gains.__getitem__)


def _apart(first: Policy, second: Policy) -> float:
    """How much two policies differ in the shares of rows that each operation gets."""
    difference = defaultdict[str, float](float)
    for sign, policy in ((1, first), (-1, second)):
        for step, share in policy.shares:
            difference[step.op] += sign * share
    return sum(map(abs, difference.values()))
