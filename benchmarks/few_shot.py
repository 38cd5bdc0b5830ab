"""The main benchmark: what a search gains on test rows that it never saw, beside its rivals. It resumes.

python benchmarks/few_shot.py DATA [gains] [rivals] [cost] [distilbert] [robust] [check]
"""

import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from common import SETS, Row, accuracies, cell, few_shot, part_of, print_table, test_rows
from gain_table import prior_without
from rivals import EDA, random_policy, setfit_accuracy, stock_trainer_seconds, text_autoaugment
from searches import searched

from autoaug.data.config import Training as Given
from autoaug.models.workers import run_all
from autoaug.policy import NO_AUGMENTATION, Policy
from autoaug.scoring.recipe import Recipe
from autoaug.scoring.trainings import Training
from autoaug.tuning.prior import GainTable

SAMPLES = [0, 1, 2]
CHART = Path(__file__).parents[1] / "docs/gains.svg"


class Sample:
    """Ten rows of each class, and the test rows that a policy for them is scored on."""

    def __init__(self, data: Path, name: str, number: int) -> None:
        self.name, self.number, self.train = name, number, few_shot(data, name, 10, number)[0]
        self.test = test_rows(data, name, self.train)
        self.recipe = Recipe.for_rows(len(self.train), Given(), balanced=False)

    def search(self, **keys: str) -> dict[str, Any]:
        title = "-".join([self.name, str(self.number), *keys.values()])
        return searched(title, self.train, None, search={"prior": str(prior_without(self.name))}, **keys)

    def found(self, **keys: str) -> Policy:
        return Policy.from_dict(self.search(**keys)["policy"])

    def text_autoaugment(self) -> Policy:
        return Policy.from_dict(cell(f"taa/{self.name}", lambda: text_autoaugment(self.train, self.recipe).to_dict()))

    def setfit(self) -> float:
        return cell(f"setfit/{self.name}", lambda: setfit_accuracy(self.train, self.test))

    def general(self) -> Policy:
        table = GainTable.load(prior_without(self.name))
        return table.policies[table.ranked("clean")[0]]

    def scores(self, policies: list[Policy], seeds: int, test: list[Row] | None = None, **settings: Any) -> np.ndarray:
        """The baseline's test accuracy, and then each policy's gain under the same seeds."""
        part = part_of(self.train, test or self.test, **settings)
        sides = [policy if policy.steps else NO_AUGMENTATION for policy in [NO_AUGMENTATION, *policies]]
        runs = [Training(policy, part, self.recipe, 10 * self.number + n) for policy in sides for n in range(seeds)]
        means = np.reshape(accuracies(runs), (-1, seeds)).mean(1)
        return np.r_[means[0], means[1:] - means[0]]


@cache
def samples(data: Path, name: str) -> list[Sample]:
    return [Sample(data, name, number) for number in (SAMPLES if name in SETS else SAMPLES[:1])]


def by_set(names: list[str], lines: dict[str, Any]) -> None:
    """Prints accuracies for the first line, and gains for the others."""
    rows = [
        [title, *(f"{value:{'+' * bool(n)}.1f}" for value in [*values, np.mean(values)])]
        for n, (title, values) in enumerate(lines.items())
    ]
    print_table(["", *names, "mean"], rows)


def main_scores(data: Path, names: list[str]) -> np.ndarray:
    """By set and sample: the baseline, and the gains of the search's policy and of `general`."""
    # Searches are timed, so all of them come first and run alone.
    found = [[(one, one.found()) for one in samples(data, name)] for name in names]
    return np.array([[one.scores([policy, one.general()], seeds=2) for one, policy in some] for some in found])


def gains(data: Path, names: list[str] = SETS) -> None:
    scores = main_scores(data, names)
    by_set(names, dict(zip(["no augmentation", "autoaug", "`general`"], scores.mean(1).T, strict=True)))
    results = [one.search() for name in names for one in samples(data, name)]
    low, high = np.array([result["interval"] for result in results]).T
    gain, chose = scores[..., 1].ravel(), high > low
    print(f"\nThe interval held the test gain in {((low <= gain) & (gain <= high)).sum()} of {len(gain)} searches.")
    width = high - low
    if chose.any():
        print(f"Median width {np.median(width):.1f}, and {np.median(width[chose]):.1f} in {chose.sum()} with a policy.")
    print("Verdicts:", *(f"{r['name']} {r['verdict']} ({g:+.1f});" for r, g in zip(results, gain, strict=True)))


def check(data: Path) -> None:
    gains(data, ["snips", "symptoms"])


def rivals(data: Path) -> None:
    ours = main_scores(data, SETS)
    plain = [
        [one.scores([EDA, random_policy(f"{name}-{one.number}")], 1) for one in samples(data, name)] for name in SETS
    ]
    lines = dict(zip(["no augmentation", "autoaug", "`general`"], ours.mean(1).T, strict=True))
    lines |= dict(zip(["EDA", "a random policy"], np.mean(plain, axis=1).T[1:], strict=True))
    by_set(SETS, lines)

    print("\nOn the first sample of each set\n")
    firsts = [samples(data, name)[0] for name in SETS]
    policies, setfit = run_all(Sample.text_autoaugment, firsts), [one.setfit() for one in firsts]
    taa = [one.scores([policy], seeds=2)[1] for one, policy in zip(firsts, policies, strict=True)]
    first = {"no augmentation": ours[:, 0, 0], "autoaug": ours[:, 0, 1], "Text AutoAugment": taa}
    first["SetFit"] = setfit - ours[:, 0, 0]
    by_set(SETS, first)
    chart({"Three samples of each set": lines, "One sample of each set": first})


def chart(panels: dict[str, dict[str, Any]]) -> None:
    from matplotlib import pyplot, rcParams

    rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "", "axes.spines.top": False, "axes.spines.right": False}
    figure, axes = pyplot.subplots(2, figsize=(7, 4), sharex=True, height_ratios=[4, 3], layout="constrained")
    for ax, (title, lines) in zip(axes, panels.items(), strict=True):
        for name, values in reversed(list(lines.items())[1:]):
            label = f"{name.strip('`')}  {np.mean(values):+.1f}"
            ax.barh(label, np.mean(values), color="#2b7bba" if name == "autoaug" else "#bbbbbb")
            ax.plot(values, [label] * len(values), "o", color="black", markersize=3)
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set_title(title, loc="left", fontsize=10)
    axes[-1].set_xlabel("Test accuracy gained, in points (bar: mean, dots: sets)")
    figure.savefig(CHART, metadata={"Date": None, "Creator": None})


def cost(data: Path) -> None:
    """On the set of 60 rows. Its searches have cells of their own, so that they can be timed next to the Trainer."""
    one, keys = samples(data, "trec")[0], {"search": {"prior": str(prior_without("trec"))}}
    each = np.mean(cell("trainer", lambda: [stock_trainer_seconds(one.train, seed) for seed in range(3)]))
    runs = [searched(name, one.train, test, **keys) for name, test in [("cost", None), ("cost, tested", one.test)]]
    print(f"One fine-tune under a stock Trainer takes {each:.1f} s.\n")
    rows = [[r["name"], f"{r['seconds']:.0f}", f"{r['peak']:.0f}", f"{200 * each / r['seconds']:.0f}"] for r in runs]
    print_table(["search", "s", "MB", "times cheaper than 200"], rows)


def distilbert(data: Path) -> None:
    names, model = ["sst2", "trec", "tweet_emotion"], "distilbert/distilbert-base-uncased"
    scores = [one.scores([one.found()], seeds=2, model=model) for name in names for one in samples(data, name)[:1]]
    by_set(names, dict(zip(["no augmentation", "policy"], np.transpose(scores), strict=True)))


def mistyped(rows: list[Row]) -> list[Row]:
    """With nlpaug's keyboard errors in every other row and its OCR errors in the rest, at its defaults."""
    from nlpaug.augmenter.char import KeyboardAug, OcrAug
    from nlpaug.util import Randomness

    Randomness.seed(0)
    noises = KeyboardAug(), OcrAug()
    return [row | {"text": noises[n % 2].augment(row["text"])[0]} for n, row in enumerate(rows)]


def robust(data: Path) -> None:
    def scores(one: Sample) -> list[float]:
        mistyped_rows, policy = cell(f"noisy/{one.name}", lambda: mistyped(one.test)), one.found(objective="robust")
        return [*one.scores([policy], 2), *one.scores([policy, one.found()], 2, mistyped_rows)]

    rows = []
    for name in ["sst2", "trec", "tweet_emotion"]:
        clean, clean_gain, noisy, gain, usual_gain = np.mean([scores(one) for one in samples(data, name)], axis=0)
        gains = [f"{value:+.1f}" for value in (clean_gain, gain, usual_gain)]
        rows.append([name, f"{clean:.1f}", f"{noisy:.1f}", *gains, f"{gain / (clean - noisy):.0%}"])
    print_table(["set", "clean", "noisy", "gain, clean", "gain, noisy", "default objective, noisy", "won back"], rows)


if __name__ == "__main__":
    for part in sys.argv[2:] or ["gains", "rivals", "cost", "distilbert", "robust", "check"]:
        print(f"\n{part}\n")
        globals()[part](Path(sys.argv[1]))
