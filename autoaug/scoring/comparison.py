"""Baseline against policy: the gain, its interval and the verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.stats import t as student

from autoaug.data.split import Ints
from autoaug.scoring.metrics import Metric, Rows
from autoaug.text.arrays import Mask

Verdict = Literal["helps", "unclear", "no gain"]
WORTH_HAVING = 1.0
_RESAMPLES = 500
# Real gains and losses are mostly within five points, as in the table of gains, and now and then far larger.
_PLAUSIBLE_GAINS = student(df=3, scale=4)


@dataclass(frozen=True)
class Predictions:
    """Both sides' predictions for held-out rows, one line of each array for each seed.

    `unit` is shared by rows that are not independent, and `part` by rows that the same models predicted.
    """

    truth: Rows
    unit: Ints
    part: Ints
    baseline: Rows
    policy: Rows

    def take(self, rows: Mask | slice) -> "Predictions":
        sides = self.baseline[:, rows], self.policy[:, rows]
        return Predictions(self.truth[rows], self.unit[rows], self.part[rows], *sides)


@dataclass(frozen=True)
class Comparison:
    """All in points. The last two say about how many test rows and seeds would settle an unclear verdict."""

    verdict: Verdict
    baseline: float
    gain: float
    interval: tuple[float, float]
    rows_to_settle: int | None = None
    seeds_to_settle: int | None = None


def baseline_only(metric: Metric, predictions: Predictions) -> Comparison:
    score = float(np.mean([metric(predictions.truth, seed) for seed in predictions.baseline]))
    return Comparison("no gain", score, 0.0, (0.0, 0.0))


def _verdict(low: float, high: float) -> Verdict:
    return "helps" if low > 0 else "no gain" if high < WORTH_HAVING else "unclear"


def mean_of(comparisons: Sequence[Comparison]) -> Comparison:
    """The mean over datasets, whose errors are independent."""
    if len(comparisons) == 1:
        return comparisons[0]
    baseline, gain = np.mean([[one.baseline, one.gain] for one in comparisons], axis=0).tolist()
    reach = np.array([one.interval for one in comparisons]) - [[one.gain] for one in comparisons]
    below, above = (np.linalg.norm(reach, axis=0) / len(comparisons)).tolist()
    return Comparison(_verdict(gain - below, gain + above), baseline, gain, (gain - below, gain + above))


def _drawn_toward_zero(gain: float, error: float, freedom: float) -> tuple[float, float, float]:
    """The posterior mean and 95% interval under a prior that favours neither side."""
    grid = np.linspace(min(gain, 0) - 8 * error, max(gain, 0) + 8 * error, 4001)
    weights = _PLAUSIBLE_GAINS.pdf(grid) * student.pdf(grid, freedom, gain, error)
    weights /= weights.sum()
    low, high = np.interp([0.025, 0.975], weights.cumsum() - weights / 2, grid).tolist()
    return round(float(weights @ grid), 9) + 0.0, low, high


def compare(metric: Metric, predictions: Predictions) -> Comparison:
    """The 95% interval adds the variance between rows to that between training runs.

    Folds of a few dozen rows, trained once each, often show ten points that are not there. So a gain by
    cross-validation is drawn toward zero by as much as it is noisy.
    """
    truth, seeds = predictions.truth, list(zip(predictions.baseline, predictions.policy, strict=True))

    def gains(weights: np.ndarray | None = None) -> np.ndarray:
        return np.array([metric(truth, after, weights) - metric(truth, before, weights) for before, after in seeds])

    unit = np.unique(predictions.unit, return_inverse=True)[1]
    units = int(unit.max()) + 1
    # Dirichlet weights, not resampling, so that a rare class is never absent from a draw.
    rng = np.random.default_rng(0)
    row_variance = float(np.var([gains(rng.exponential(size=units)[unit]).mean() for _ in range(_RESAMPLES)]))
    row_variance *= (units + 1) / max(units - 1, 1)

    run_variance, runs = 0.0, len(seeds)
    if runs > 1:
        run_variance = float(gains().var(ddof=1)) / runs
    elif (runs := len(parts := np.unique(predictions.part))) > 1:
        # Each fold had its own seed. Folds also differ by their rows, and that share is counted already.
        by_fold = [gains(1.0 * (predictions.part == part))[0] for part in parts]
        run_variance = max(0.0, float(np.var(by_fold, ddof=1)) / runs - row_variance)
    # As if one more row had gone each way: agreeing on twenty rows does not prove two models equal.
    row_variance += 2 * metric.one_row(truth) ** 2

    variance = row_variance + run_variance
    freedom = variance**2 / (row_variance**2 / max(units - 1, 1) + run_variance**2 / max(runs - 1, 1))
    margin = float(student.ppf(0.975, freedom)) * math.sqrt(variance)
    gain, baseline = float(gains().mean()), baseline_only(metric, predictions).baseline
    low, high = gain - margin, gain + margin
    if predictions.part.any():
        gain, low, high = _drawn_toward_zero(gain, math.sqrt(variance), freedom)
    low, high = max(low, -100.0), min(high, 100.0)
    if (verdict := _verdict(low, high)) != "unclear":
        return Comparison(verdict, baseline, gain, (low, high))
    # The variance at which this gain would get a verdict. Seeds may take up to half of it, and rows the rest.
    room = (max(gain, WORTH_HAVING - gain) / 1.96) ** 2
    rows = len(truth) * max(row_variance / (room - min(run_variance, room / 2)), 1.5)
    # The spread between runs is partly that of single rows, which more rows would shrink too.
    lasting = max(run_variance - row_variance / runs, 0)
    needed = math.ceil(runs * lasting / (room / 2))
    return Comparison(
        "unclear", baseline, gain, (low, high), int(float(f"{rows:.2g}")), needed if needed > runs else None
    )
