"""What a policy is expected to gain before any fold is seen. The figures follow benchmarks/gain_table.py."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from autoaug.ops.corpus import Corpus
from autoaug.policy import Policy, Step

# Points gained, with everything still to learn, by the share of rows that become a class's name or keywords.
# The table stops at 40%. Beyond it the real rows are crowded out, and a loss is assumed.
_SHARES, _GAINS = (0, 0.15, 0.35, 0.6, 1), (0, 2.3, 2.5, 0, -6)
_KEYWORDS_AGAINST_NAME = 0.9
# Every other operation lost a little on average, here for a share of 1.
_OTHER_GAIN = -1.6
# How far datasets lie from those means, in points, again for a share of 1. It grows with the share's root.
_NAMING_SPREAD, _OTHER_SPREAD = 5.5, 3.0
_TABLE_ROWS_PER_CLASS = 10
# Not measured: it keeps steps that do nothing from riding along with one that helps.
_EACH_FURTHER_STEP = 0.2


@dataclass(frozen=True)
class Prior:
    """`novelty` is how much names can still tell: 1 for a few rows of named classes, 0 for bare codes."""

    classes: int
    novelty: float

    @classmethod
    def of(cls, corpus: Corpus, rows: int) -> Self:
        named = sum(map(bool, corpus.names.values()))
        return cls(
            len(corpus.names), named / len(corpus.names) * min(1, _TABLE_ROWS_PER_CLASS * len(corpus.names) / rows)
        )

    def __call__(self, policy: Policy, baseline_loss: float) -> tuple[float, float]:
        """The mean and the standard deviation of the gain, in points."""
        shares = policy.shares
        naming = sum(share for step, share in shares if _names_the_class(step))
        other = sum(share for _, share in shares) - naming
        keywords = sum(share for step, share in shares if step.op == "class_keywords")
        gain = float(np.interp(naming, _SHARES, _GAINS))
        if gain > 0:
            # A baseline that is nearly always right leaves little to gain.
            gain *= self.novelty * min(1, baseline_loss / math.log(self.classes))
            gain *= 1 - (1 - _KEYWORDS_AGAINST_NAME) * keywords / naming
        gain += _OTHER_GAIN * other - _EACH_FURTHER_STEP * max(len(shares) - 1, 0)
        return gain, math.sqrt(_NAMING_SPREAD**2 * naming + _OTHER_SPREAD**2 * other)


def _names_the_class(step: Step) -> bool:
    # A name that is only added to a text gives the answer away, and teaches nothing.
    return step.op == "class_keywords" or (step.op == "class_name" and step.magnitude == 1)
