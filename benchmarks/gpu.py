"""Fine-tunes a minute on one card: autoaug's against a stock Trainer's, at 60 steps of 16.

python benchmarks/gpu.py DATA
"""

import sys
import time
from pathlib import Path

from common import few_shot, part_of, print_table
from rivals import stock_trainer_seconds

from autoaug.models.workers import device
from autoaug.policy import NO_AUGMENTATION
from autoaug.progress import progress_bar
from autoaug.scoring.recipe import Recipe
from autoaug.scoring.trainings import Training, Trainings


def rates(data: Path, name: str) -> list[str]:
    train, spare = few_shot(data, name, 10, sample=0)
    part, recipe = part_of(train, spare[:12]), Recipe(60, None, 16, 128, balanced=False)

    def ours(seeds: range) -> float:
        with progress_bar(shown=False) as progress:
            start = time.perf_counter()
            Trainings(None, progress).run([Training(NO_AUGMENTATION, part, recipe, seed) for seed in seeds])
            return 60 * len(seeds) / (time.perf_counter() - start)

    # The first of each kind loads the model and warms the card up.
    ours(range(4))
    stock = 60 * 3 / sum([stock_trainer_seconds(train, seed) for seed in range(4)][1:])
    rate = ours(range(4, 44))
    return [name, f"{stock:.0f}", f"{rate:.0f}", f"{rate / stock:.1f}"]


if __name__ == "__main__":
    if device().type == "cpu":
        print("Skipped: there is no GPU.")
    else:
        print_table(["set", "Trainer", "autoaug", "ratio"], [rates(Path(sys.argv[1]), n) for n in ("trec", "agnews")])
