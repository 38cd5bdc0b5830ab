"""Fine-tuned gains, policy by dataset by sample: the source of the search's prior and of the shipped policies.

    python benchmarks/gain_table.py DATA [--ship]

Models train on 10 rows of each class and are scored on 400 other training rows, and on noisy copies of those.
No test file is read. --ship rewrites autoaug/tuning/gains.json and policies/.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from common import RESULTS, SETS, accuracies, cell, few_shot, part_of, print_table, write_dataset

from autoaug.data.config import Training as Given
from autoaug.data.dataset import load_dataset
from autoaug.data.settings import DEFAULT_MODEL
from autoaug.documents import write_json
from autoaug.policy import NO_AUGMENTATION, Policy, Step
from autoaug.progress import progress_bar
from autoaug.scoring.noise import NOISE_OPERATIONS, with_noisy_copies
from autoaug.scoring.parts import Part
from autoaug.scoring.recipe import Recipe
from autoaug.scoring.trainings import Training
from autoaug.tuning.plan import Plan, make_plan
from autoaug.tuning.prior import SHIPPED_TABLE, GainTable, Measured, headroom
from autoaug.tuning.setting import Setting
from autoaug.tuning.space import simplest

# Apart from the samples that searches are reported on, which count from 0.
SAMPLES = [100, 101, 102]
SHIPPED_POLICIES = Path(__file__).parents[1] / "policies"
# The policies that may ship: the sets that each is found on, and the objective.
PURPOSES = {
    "general": (SETS, "clean"),
    "sentiment": (["sst2", "sst5", "tweet_emotion"], "clean"),
    "intent": (["trec", "banking77"], "clean"),
    "noisy": (SETS, "robust"),
}
# What a specialised policy must add to `general`, on sets that it was not found on.
WORTH_A_PLACE = 0.5


def mix(*steps: tuple[str, float, float]) -> Policy:
    """A policy from (operation, share of rows, magnitude)."""
    return simplest([[Step(op=op, probability=share * len(steps), magnitude=m)] for op, share, m in steps])


def then_noise(*steps: tuple[str, float, float]) -> Policy:
    """That mix, after which half of the rows get typing or OCR errors."""
    noise = [Step(op=op, probability=0.5, magnitude=0.3) for op in NOISE_OPERATIONS]
    return Policy(sub_policies=tuple((*first, last) for first in mix(*steps).sub_policies for last in noise))


EDITS = ["word_delete", "word_swap", "punctuation_insert", "synonym_replace", "synonym_insert"]
POLICIES = {
    "name 15%": mix(("class_name", 0.15, 1)),
    "name 45%": mix(("class_name", 0.45, 1)),
    "keywords 25%": mix(("class_keywords", 0.25, 0.3)),
    "keywords 50%": mix(("class_keywords", 0.5, 0.3)),
    "phrases 40%": mix(("class_phrase", 0.4, 0.3)),
    "all three 50%": mix(("class_name", 0.1, 1), ("class_keywords", 0.2, 0.3), ("class_phrase", 0.2, 0.3)),
    "all three 75%": mix(("class_name", 0.15, 1), ("class_keywords", 0.3, 0.3), ("class_phrase", 0.3, 0.3)),
    "word edits and splices 48%": mix(*((op, 0.08, 0.2) for op in EDITS), ("class_splice", 0.08, 0.5)),
    "noise 50%": mix(*((op, 0.25, 0.3) for op in NOISE_OPERATIONS)),
    "keywords 40%, then noise 50%": then_noise(("class_keywords", 0.2, 0.3), ("class_phrase", 0.2, 0.3)),
}


def problem(data: Path, name: str, sample: int) -> tuple[Part, Recipe]:
    train, spare = few_shot(data, name, 10, sample)
    return part_of(train, spare[:400]), Recipe.for_rows(len(train), Given(), balanced=False)


def scores(data: Path, name: str, sample: int) -> dict[str, list[float]]:
    """Each policy's accuracy on the clean rows and on the noisy ones."""
    clean, recipe = problem(data, name, sample)
    part = Part(clean.train, with_noisy_copies(clean.held_out, "en"), clean.settings)
    runs = {title: Training(policy, part, recipe, sample) for title, policy in POLICIES.items()}
    # Every gain is taken against the baseline, so it gets more seeds.
    runs |= {f"none {n}": Training(NO_AUGMENTATION, part, recipe, sample + n) for n in range(3)}
    return dict(zip(runs, accuracies(list(runs.values()), blocks=2), strict=True))


def gains(data: Path, name: str, sample: int) -> dict[str, np.ndarray]:
    """Of each policy, under each objective."""
    found = cell(f"gain_table/{name}-{sample}", lambda: scores(data, name, sample))
    both = np.array([found[title] for title in POLICIES]) - np.mean([found[f"none {n}"] for n in range(3)], axis=0)
    return {"clean": both[:, 0], "robust": both.mean(1)}


def planned(data: Path, name: str, sample: int, **keys: object) -> Plan:
    dataset = write_dataset(RESULTS / "runs" / f"{name}-{sample}", few_shot(data, name, 10, sample)[0], **keys)
    with progress_bar(shown=False) as progress:
        return make_plan(Setting(load_dataset(dataset), progress, seed=0), None)


def proxied(data: Path, name: str, sample: int) -> list[np.ndarray]:
    """The proxy's held-out logits with no augmentation, and then with each policy."""

    def measure() -> list[object]:
        proxy = planned(data, name, sample).scored.proxy
        return [proxy.logits(policy).tolist() for policy in [NO_AUGMENTATION, *POLICIES.values()]]

    return list(map(np.array, cell(f"gain_table/proxy-{name}-{sample}", measure)))


def measured(data: Path, name: str) -> Measured:
    rooms = []
    for sample in SAMPLES:
        folds = planned(data, name, sample).scored
        logits = proxied(data, name, sample)[0]
        rooms.append(headroom(folds.weights @ folds.losses(logits), logits.shape[1]))
    means = {
        objective: np.mean([gains(data, name, sample)[objective] for sample in SAMPLES], axis=0).round(2).tolist()
        for objective in ("clean", "robust")
    }
    by_title = {objective: dict(zip(POLICIES, some, strict=True)) for objective, some in means.items()}
    return Measured(
        names=list(folds.parts[0].corpus.names.values()), headroom=round(float(np.mean(rooms)), 2), **by_title
    )


def only(table: GainTable, names: Sequence[str], without: str | None = None) -> GainTable:
    return table.model_copy(update={"datasets": {name: table.datasets[name] for name in names if name != without}})


def elsewhere(table: GainTable, names: Sequence[str], objective: str, scored_by: str) -> dict[str, float]:
    """On each set, the gain of the policy that did best on the others, or 0 if none gained there."""
    best = {name: only(table, names, without=name).ranked(objective) for name in names}
    return {name: getattr(table.datasets[name], scored_by)[best[name][0]] if best[name] else 0 for name in names}


def save(table: GainTable, path: Path) -> None:
    write_json(path, table.model_dump(mode="json", exclude_defaults=True))


def prior_without(name: str) -> Path:
    """A file with the shipped table less one set, for searches on that set."""
    save(only(GainTable.load(), SETS, without=name), path := RESULTS.resolve() / f"priors/{name}.json")
    return path


if __name__ == "__main__":
    datasets = {name: measured(Path(sys.argv[1]), name) for name in SETS}
    table = GainTable(rows_per_class=10, policies=POLICIES, datasets=datasets)
    lines = zip(POLICIES, table.gains("clean").T, table.gains("robust").mean(0), strict=True)
    print_table(
        ["policy", *SETS, "mean", "mean, robust"],
        [[title, *(f"{gain:+.1f}" for gain in [*row, row.mean(), robust])] for title, row, robust in lines],
    )
    for purpose, (names, objective) in PURPOSES.items():
        own = elsewhere(table, names, objective, objective)
        general = elsewhere(table, SETS, "clean", objective)
        added = np.mean([own[name] - general[name] for name in names])
        print(f"{purpose}: {np.mean(list(own.values())):+.1f} on sets left out, {added:+.1f} beyond general")
        if "--ship" in sys.argv and (purpose == "general" or added >= WORTH_A_PLACE):
            provenance = {"from": "benchmarks/gain_table.py", "model": DEFAULT_MODEL, "objective": objective}
            provenance |= {"found_on": names, "gain_when_found_without_the_set": own}
            best = POLICIES[only(table, names).ranked(objective)[0]]
            best.model_copy(update={"provenance": provenance}).save(SHIPPED_POLICIES / f"{purpose}.json")
    if "--ship" in sys.argv:
        save(table, SHIPPED_TABLE)
