"""What entity edits gain in tagging, each policy applied with no search.

    python benchmarks/tagging_table.py DATA

Models train on 100 sentences and are scored on 400 other training sentences. No test file is read.
"""

import random
import sys
from pathlib import Path

import numpy as np
from common import RESULTS, cell, print_table, read, write_dataset
from gain_table import EDITS, mix

from autoaug.data.dataset import load_dataset
from autoaug.models.workers import run_all
from autoaug.progress import progress_bar
from autoaug.scoring.measuring import measure
from autoaug.scoring.trainings import Trainings
from autoaug.tuning.prior import NEW_ENTITIES
from autoaug.tuning.setting import Setting

SETS, SAMPLES = ["snips_slots", "wnut17"], [101, 102]
VARY, REPLACE = mix(("entity_vary", 0.7, 0.7)), mix(("entity_replace", 0.7, 0.65))
POLICIES = {
    "vary 70%": VARY,
    "replace 70%": REPLACE,
    "replace 70%, then vary 70%": NEW_ENTITIES,
    "word edits 50%": mix(*((op, 0.1, 0.2) for op in EDITS)),
}


def gains(data: Path, name: str, sample: int) -> list[float]:
    # The first hundred are those that tasks.py searches.
    rows = read(data, name, "train")[100:]
    random.Random(sample).shuffle(rows)
    dataset = load_dataset(write_dataset(RESULTS / "runs" / f"{name}-{sample}", rows[:100], rows[-400:]))
    with progress_bar(shown=False) as progress:
        setting, trainings = Setting(dataset, progress, sample), Trainings(None, progress)
        parts, recipe = [setting.part(dataset.train, dataset.test, dataset.settings)], setting.recipe(dataset.train)
        found = [measure(trainings, [one], parts, recipe, setting.metric, sample, 1) for one in POLICIES.values()]
    return [one.comparison().gain for one in found]


if __name__ == "__main__":
    data = Path(sys.argv[1])

    def kept(job: tuple[str, int]) -> list[float]:
        return cell("tagging_table/{}-{}".format(*job), lambda: gains(data, *job))

    means = np.reshape(run_all(kept, [(name, n) for name in SETS for n in SAMPLES]), (2, 2, -1)).mean(1).round(2)
    print_table(
        ["policy", *SETS],
        [[title, *(f"{gain:+.1f}" for gain in row)] for title, row in zip(POLICIES, means.T, strict=True)],
    )
