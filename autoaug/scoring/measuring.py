"""Training both sides alike, and comparing them on held-out rows."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from autoaug.data.folds import units
from autoaug.data.split import Ints, Split
from autoaug.documents import replacing
from autoaug.policy import NO_AUGMENTATION, Policy
from autoaug.scoring.comparison import Comparison, Predictions, baseline_only, compare
from autoaug.scoring.metrics import Metric
from autoaug.scoring.parts import Part
from autoaug.scoring.recipe import Recipe
from autoaug.scoring.trainings import Training, Trainings

# Fewer leave the spread between seeds so uncertain that the interval balloons.
TEST_SEEDS = 4


def training_seed(seed: int, repeat: int, part: int) -> int:
    return int(np.random.SeedSequence([seed, repeat, part]).generate_state(1)[0] >> 1)


@dataclass(frozen=True)
class Measurement:
    comparison: Comparison
    held_out: Split
    predictions: Predictions

    def save_predictions(self, path: Path) -> None:
        """A line for each held-out row, with the label that each side predicted under each seed."""
        rows, found = self.held_out, self.predictions
        with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
            for n, (text, label) in enumerate(zip(rows.texts, rows.labels, strict=True)):
                sides = {"baseline": found.baseline[:, n], "policy": found.policy[:, n]}
                predicted = {side: [rows.classes[target] for target in targets] for side, targets in sides.items()}
                file.write(json.dumps({"text": text, "label": label, **predicted}, default=str) + "\n")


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
    part = np.arange(len(parts)).repeat([len(part.held_out) for part in parts])
    predictions = Predictions(held_out.targets, units(held_out), part, predicted(), predicted())
    judge = compare if any(policy.steps for policy in policies) else baseline_only
    return Measurement(judge(metric, predictions), held_out, predictions)
