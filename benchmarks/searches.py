"""Whole searches, run as a user runs them. Each cell is kept, so the script resumes.

python benchmarks/searches.py DATA [planted] [shuffled] [sizes] [forty] [imbalanced]
"""

import json
import random
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import RESULTS, Row, cell, few_shot, print_table, read, run_command, test_rows, write_dataset
from gain_table import prior_without

from autoaug import Policy

THREE = ["sst2", "trec", "tweet_emotion"]
HEADER = ["dataset", "rows", "policy: share of rows (magnitude)", "verdict", "baseline", "gain", "interval", "s", "MB"]


def searched(name: str, train: list[Row], test: list[Row] | None, *options: object, **keys: Any) -> dict[str, Any]:
    def measure() -> dict[str, Any]:
        folder = RESULTS / "runs" / name
        # A resumed run would give a false time.
        shutil.rmtree(folder, ignore_errors=True)
        dataset = write_dataset(folder, train, test, **keys)
        seconds, peak = run_command("-m", "autoaug", "search", dataset, "--out", folder / "run", *options)
        return json.loads((folder / "run/result.json").read_bytes()) | {"name": name, "seconds": seconds, "peak": peak}

    return cell(f"searches/{name}", measure)


def line(result: dict[str, Any]) -> list[object]:
    policy = Policy.from_dict(result["policy"])
    steps = [f"{s.op} {share:.0%} ({s.magnitude:g})" for s, share in policy.shares]
    figures = [f"{result['baseline']:.1f}", f"{result['gain']:+.1f}", "{:+.1f} to {:+.1f}".format(*result["interval"])]
    cost = [f"{result['seconds']:.0f}", f"{result['peak']:.0f}"]
    return [result["name"], result["rows"], ", ".join(steps) or "none", result["verdict"], *figures, *cost]


def tested(data: Path, name: str, title: str, train: list[Row]) -> dict[str, Any]:
    return searched(title, train, test_rows(data, name, train), search={"prior": str(prior_without(name))})


def sizes(data: Path) -> Iterator[dict[str, Any]]:
    """few_shot.py's `cost` has the figures for 60 rows."""
    for name, rows in [("trec", 600), ("sst2", 6000)]:
        yield tested(data, name, f"{name}, {rows} rows", read(data, name, "train")[:rows])


def forty(data: Path) -> Iterator[dict[str, Any]]:
    for name in THREE:
        yield tested(data, name, f"{name}, 40 a class", few_shot(data, name, 40, sample=0)[0])


def imbalanced(data: Path) -> Iterator[dict[str, Any]]:
    """Macro-F1 and class-balanced sampling on both sides are the defaults for such rows."""
    rows = read(data, "sms_spam", "train")
    ham, spam = ([row for row in rows if row["label"] == label] for label in ("ham", "spam"))
    yield tested(data, "sms_spam", "sms_spam, 1000 to 20", ham[:1000] + spam[:20])
    yield tested(data, "atis", "atis", read(data, "atis", "train"))


def shuffled(data: Path) -> Iterator[dict[str, Any]]:
    """Short searches on labels that mean nothing. Every other one has a test file, shuffled too."""
    for seed in range(20):
        name = THREE[seed // 2 % 3]
        train, _ = few_shot(data, name, 8, sample=seed)
        rng = random.Random(seed)

        def mixed(rows: list[Row], rng: random.Random = rng) -> list[Row]:
            labels = rng.sample([row["label"] for row in rows], len(rows))
            return [row | {"label": label} for row, label in zip(rows, labels, strict=True)]

        test = mixed(test_rows(data, name, train)[:200]) if seed % 2 else None
        short = {"training": {"steps": 15}, "search": {"trials": 15, "folds": 3}}
        yield searched(f"shuffled-{seed}", mixed(train), test, "--seed", seed, **short)


def planted(data: Path) -> Iterator[dict[str, Any]]:
    """Made-up datasets with a known answer. Their labels are bare codes."""
    rng = random.Random(0)

    # One word gives the class, and half of its writers hit a wrong key: keyboard_typo should help.
    def mistyped(word: str) -> str:
        at = rng.randrange(len(word))
        keys = next(keys for keys in ("qwertyuiop", "asdfghjkl", "zxcvbnm") if word[at] in keys)
        near = [key for key in keys if abs(keys.index(key) - keys.index(word[at])) == 1]
        return word[:at] + rng.choice(near) + word[at + 1 :]

    words = ["red", "cup", "dog", "sun", "map", "toy", "ice", "bed"]

    def typed(count: int) -> list[Row]:
        rows = [(mistyped(word) if n % 2 else word, label) for label, word in enumerate(words) for n in range(count)]
        return [{"text": f"{word} {rng.randrange(1000)}", "label": label} for word, label in rows]

    yield searched("typos-help", typed(6), typed(100))

    # The class is which of two neighbouring words comes first: word_swap flips it.
    def ordered(count: int) -> list[Row]:
        rows = []
        for n in range(count):
            pair = [
                rng.choice(["cats", "dogs", "lions", "wolves", "bears"]),
                rng.choice(["men", "boys", "girls", "kings"]),
            ]
            rows.append({"text": " ".join(pair[:: 1 if n % 2 else -1]) + f" {rng.randrange(1000)}", "label": n % 2})
        return rows

    yield searched("swaps-flip", ordered(40), ordered(400))


if __name__ == "__main__":
    for part in sys.argv[2:] or ["planted", "shuffled", "sizes", "forty", "imbalanced"]:
        print(f"\n{part}\n")
        print_table(HEADER, map(line, globals()[part](Path(sys.argv[1]))))
