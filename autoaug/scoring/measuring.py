"""Training both sides alike, and comparing them on held-out rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autoaug.data.folds import units
from autoaug.data.split import Ints, Split
from autoaug.policy import NO_AUGMENTATION, Policy
from autoaug.scoring.comparison import Comparison, Predictions, baseline_only, compare
from autoaug.scoring.metrics import Metric
from autoaug.scoring.parts import Part, noisy_rows, part_of_each_row
from autoaug.scoring.recipe import Recipe
from autoaug.scoring.trainings import Training, Trainings
from autoaug.text.arrays import Mask

# Fewer leave the spread between seeds so uncertain that the interval balloons.
TEST_SEEDS = 4


def training_seed(seed: int, repeat: int, part: int) -> int:
    return int(np.random.SeedSequence([seed, repeat, part]).generate_state(1)[0] >> 1)


@dataclass(frozen=True)
class Measurement:
    """`noisy` marks the held-out rows that are noisy copies, if there are any."""

    metric: Metric
    held_out: Split
    predictions: Predictions
    augmented: bool
    noisy: Mask | None

    def comparison(self, rows: Mask | slice = slice(None)) -> Comparison:
        return (compare if self.augmented else baseline_only)(self.metric, self.predictions.take(rows))

    def records(self) -> Iterator[dict[str, Any]]:
        """Each held-out row, with the label that each side predicted under each seed."""
        rows, found = self.held_out, self.predictions
        for n, (text, label) in enumerate(zip(rows.texts, rows.labels, strict=True)):
            sides = {"baseline": found.baseline[:, n], "policy": found.policy[:, n]}
            predicted = {side: [rows.classes[target] for target in targets] for side, targets in sides.items()}
            noisy = {} if self.noisy is None else {"noisy": bool(self.noisy[n])}
            yield {"text": text, "label": label, **noisy, **predicted}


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

    def predicted() -> Ints:
        return np.array([np.concatenate([next(results).argmax(1) for _ in parts]) for _ in range(repeats)])

    held_out = Split.joined([part.held_out for part in parts])
    part = part_of_each_row(parts)
    # Rows of different folds never share a unit, whatever each fold calls its groups.
    unit = np.concatenate([units(part.held_out) for part in parts]) * len(parts) + part
    predictions = Predictions(held_out.targets, unit, part, predicted(), predicted())
    return Measurement(metric, held_out, predictions, any(policy.steps for policy in policies), noisy_rows(parts))
