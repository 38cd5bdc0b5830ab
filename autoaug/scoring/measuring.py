"""Training both sides alike, and comparing them on held-out rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autoaug.data.folds import units
from autoaug.data.split import Split
from autoaug.policy import NO_AUGMENTATION, Policy
from autoaug.scoring.comparison import Comparison, Predictions, baseline_only, compare
from autoaug.scoring.metrics import Metric, Rows, tallies
from autoaug.scoring.parts import Part, noisy_rows, part_of_each_row
from autoaug.scoring.recipe import Recipe
from autoaug.scoring.trainings import Training, Trainings
from autoaug.tasks.base import Floats
from autoaug.text.arrays import Mask

# Fewer leave the spread between seeds so uncertain that the interval balloons.
TEST_SEEDS = 4


def training_seed(seed: int, repeat: int, part: int) -> int:
    return int(np.random.SeedSequence([seed, repeat, part]).generate_state(1)[0] >> 1)


@dataclass(frozen=True)
class Measurement:
    """`noisy` marks the held-out rows that are noisy copies, if there are any.

    `said` has, for each side, the predicted labels under each seed.
    """

    metric: Metric
    held_out: Split
    predictions: Predictions
    said: dict[str, list[list[Any]]]
    augmented: bool
    noisy: Mask | None

    def comparison(self, rows: Mask | slice = slice(None)) -> Comparison:
        return (compare if self.augmented else baseline_only)(self.metric, self.predictions.take(rows))

    def records(self) -> Iterator[dict[str, Any]]:
        """Each held-out row, with the label that each side predicted under each seed."""
        for n, (text, label) in enumerate(zip(self.held_out.texts, self.held_out.labels, strict=True)):
            predicted = {side: [labels[n] for labels in seeds] for side, seeds in self.said.items()}
            noisy = {} if self.noisy is None else {"noisy": bool(self.noisy[n])}
            yield {"text": text, "label": label, **noisy, **predicted}

    def by_class(self) -> list[tuple[Any, int, float, float]]:
        """Each class that occurs, how often, and the baseline's and the policy's F1 on it."""
        classes, found, scores = self.held_out.classes, self.predictions, []
        for side in (found.baseline, found.policy):
            actual, claimed, right = np.mean([tallies(found.truth, seed, None, len(classes) + 1) for seed in side], 0)
            scores.append((200 * right / np.maximum(actual + claimed, 1e-12)).tolist())
        return [row for row in zip(classes, map(round, actual.tolist()), *scores, strict=False) if row[1]]


def measure(
    trainings: Trainings,
    policies: Sequence[Policy],
    parts: Sequence[Part],
    recipe: Recipe,
    metric: Metric,
    seed: int,
    repeats: int,
) -> Measurement:
    """Trains on each part with its policy and with none: the same rows, seeds, recipe and number of steps."""
    sides = [
        [NO_AUGMENTATION] * len(parts),
        [policy if policy.steps else NO_AUGMENTATION for policy in policies],
    ]
    results = iter(
        trainings.run(
            [
                Training(policy, part, recipe, training_seed(seed, repeat, k))
                for side in sides
                for repeat in range(repeats)
                for k, (policy, part) in enumerate(zip(side, parts, strict=True))
            ]
        )
    )

    held_out = Split.joined([part.held_out for part in parts])
    said = {
        side: [_decided(held_out, np.concatenate([next(results) for _ in parts])) for _ in range(repeats)]
        for side in ("baseline", "policy")
    }
    truth, predicted = _as_arrays(held_out, [*said["baseline"], *said["policy"]])
    part = part_of_each_row(parts)
    # Rows of different folds never share a unit, whatever each fold calls its groups.
    unit = np.concatenate([units(part.held_out) for part in parts]) * len(parts) + part
    predictions = Predictions(truth, unit, part, predicted[:repeats], predicted[repeats:])
    return Measurement(metric, held_out, predictions, said, any(policy.steps for policy in policies), noisy_rows(parts))


def _decided(rows: Split, probabilities: Floats) -> list[Any]:
    each = zip(rows.texts, np.split(probabilities, rows.sizes.cumsum()[:-1]), strict=True)
    return [rows.task.decided(text, lines, rows.classes) for text, lines in each]


def _as_arrays(rows: Split, runs: Sequence[Sequence[Any]]) -> tuple[Rows, Rows]:
    if rows.task.one_label:
        return rows.targets, np.array([[rows.index[label] for label in said] for said in runs])
    counts = np.array(
        [
            [rows.task.tally(*row, rows.index) for row in zip(rows.texts, rows.labels, said, strict=True)]
            for said in runs
        ]
    )
    return counts[0, :, 0], counts[:, :, 1:]
