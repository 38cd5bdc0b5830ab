"""Whether the baseline is trained enough: its accuracy at the default steps and at twice as many.

python benchmarks/baseline_steps.py DATA
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import SETS, accuracies, print_table
from gain_table import SAMPLES, problem

from autoaug.policy import NO_AUGMENTATION
from autoaug.scoring.trainings import Training


def both(data: Path, name: str) -> list[float]:
    runs = []
    for sample in SAMPLES:
        part, recipe = problem(data, name, sample)
        runs += [Training(NO_AUGMENTATION, part, replace(recipe, steps=recipe.steps * n), sample) for n in (1, 2)]
    return np.reshape(accuracies(runs), (-1, 2)).mean(0).tolist()


if __name__ == "__main__":
    table = {name: both(Path(sys.argv[1]), name) for name in SETS}
    table["mean"] = np.mean(list(table.values()), axis=0).tolist()
    rows = [[name, f"{once:.1f}", f"{twice - once:+.1f}"] for name, (once, twice) in table.items()]
    print_table(["dataset", "accuracy", "change at twice the steps"], rows)
