"""Fine-tuned gains, policy by dataset by sample: the source of the search's prior.

    python benchmarks/gain_table.py DATA

Models train on 10 rows of each class and are scored on 500 other training rows. No test file is read.
"""

import sys
from pathlib import Path

import numpy as np
from common import RESULTS, cell, few_shot, print_table

from autoaug.data.config import Training as Given
from autoaug.data.settings import TextSettings
from autoaug.data.split import Split
from autoaug.policy import NO_AUGMENTATION, Policy, Step
from autoaug.progress import progress_bar
from autoaug.scoring.parts import Part
from autoaug.scoring.recipe import Recipe
from autoaug.scoring.trainings import Training, Trainings
from autoaug.tuning.space import simplest

SETS = ["sst2", "sst5", "trec", "agnews", "tweet_emotion", "nicta_piboso", "banking77"]
# Apart from the samples that searches are reported on, which count from 0.
SAMPLES = [100, 101, 102]


def mix(*steps: tuple[str, float, float]) -> Policy:
    """A policy from (operation, share of rows, magnitude)."""
    return simplest([[Step(op=op, probability=share * len(steps), magnitude=m)] for op, share, m in steps])


POLICIES = {
    "name 15%": mix(("class_name", 0.15, 1)),
    "name 33%": mix(("class_name", 0.33, 1)),
    "keywords 25%": mix(("class_keywords", 0.25, 0.5)),
    "name + keywords": mix(("class_name", 0.15, 1), ("class_keywords", 0.25, 0.5)),
    "name + keywords + splice": mix(
        ("class_name", 0.15, 1), ("class_keywords", 0.25, 0.5), ("class_splice", 0.25, 0.5)
    ),
    "splice": mix(("class_splice", 0.4, 0.5)),
    **{
        op: mix((op, 0.4, 0.2))
        for op in [
            "word_delete",
            "word_swap",
            "keyboard_typo",
            "punctuation_insert",
            "synonym_replace",
            "synonym_insert",
        ]
    },
}


def problem(data: Path, name: str, sample: int) -> tuple[Part, Recipe]:
    train, spare = few_shot(data, name, 10, sample)
    classes = sorted({row["label"] for row in train})
    rows, held_out = (
        Split([row["text"] for row in some], [row["label"] for row in some], classes) for some in (train, spare[:500])
    )
    return Part(rows, held_out, TextSettings()), Recipe.for_rows(len(rows), Given(), balanced=False)


def accuracies(runs: list[Training]) -> list[float]:
    with progress_bar(shown=False) as progress:
        results = Trainings(None, progress, RESULTS / "trainings").run(runs)
    return [100 * (p.argmax(1) == run.part.held_out.targets).mean() for run, p in zip(runs, results, strict=True)]


def scores(data: Path, name: str, sample: int) -> dict[str, float]:
    part, recipe = problem(data, name, sample)
    runs = {title: Training(policy, part, recipe, sample) for title, policy in POLICIES.items()}
    # Every gain is taken against the baseline, so it gets more seeds.
    runs |= {f"none {n}": Training(NO_AUGMENTATION, part, recipe, sample + n) for n in range(3)}
    return dict(zip(runs, accuracies(list(runs.values())), strict=True))


def gains(data: Path, name: str, sample: int) -> list[float]:
    found = cell(f"gain_table/{name}-{sample}", lambda: scores(data, name, sample))
    baseline = np.mean([found[f"none {n}"] for n in range(3)])
    return [found[title] - baseline for title in POLICIES]


if __name__ == "__main__":
    table = np.mean([[gains(Path(sys.argv[1]), name, sample) for name in SETS] for sample in SAMPLES], axis=0)
    print_table(
        ["policy", *SETS, "mean"],
        [
            [title, *(f"{gain:+.1f}" for gain in [*row, row.mean()])]
            for title, row in zip(POLICIES, table.T, strict=True)
        ],
    )
