"""Samples of the benchmark data, and results that survive an interruption."""

import json
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from autoaug.data.settings import TextSettings
from autoaug.data.split import Split
from autoaug.documents import write_json
from autoaug.progress import progress_bar
from autoaug.scoring.parts import Part
from autoaug.scoring.trainings import Training, Trainings

RESULTS = Path(__file__).parent / "results"
SETS = ["sst2", "sst5", "trec", "agnews", "tweet_emotion", "nicta_piboso", "banking77"]
MOST_CLASSES = 20
Row = dict[str, Any]


def read(folder: Path, name: str, split: str) -> list[Row]:
    with (folder / name / f"{split}.jsonl").open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def few_shot(folder: Path, name: str, per_class: int, sample: int) -> tuple[list[Row], list[Row]]:
    """`per_class` training rows of each of up to 20 classes, and those classes' other training rows."""
    rows, rng = read(folder, name, "train"), random.Random(sample)
    rng.shuffle(rows)
    classes = sorted({row["label"] for row in rows})
    classes = rng.sample(classes, min(len(classes), MOST_CLASSES))
    taken, chosen, spare = Counter[str](), [], []
    for row in rows:
        if row["label"] in classes:
            taken[row["label"]] += 1
            (chosen if taken[row["label"]] <= per_class else spare).append(row)
    return chosen, spare


def test_rows(data: Path, name: str, train: list[Row]) -> list[Row]:
    classes = {row["label"] for row in train}
    return [row for row in read(data, name, "test") if row["label"] in classes][:1000]


def part_of(train: list[Row], held_out: list[Row], **settings: Any) -> Part:
    classes = sorted({row["label"] for row in train})
    rows, others = (Split([r["text"] for r in some], [r["label"] for r in some], classes) for some in (train, held_out))
    return Part(rows, others, TextSettings(**settings))


def probabilities(runs: list[Training]) -> list[Any]:
    """Each training is kept, so no script repeats one."""
    with progress_bar(shown=False) as progress:
        return Trainings(None, progress, RESULTS / "trainings").run(runs)


def accuracies(runs: list[Training], blocks: int = 1) -> list[list[float]]:
    """Of each training, on each of so many equal blocks of its held-out rows."""
    right = [p.argmax(1) == run.part.held_out.targets for run, p in zip(runs, probabilities(runs), strict=True)]
    return [(100 * rows.reshape(blocks, -1).mean(1)).tolist() for rows in right]


def write_dataset(
    folder: Path,
    train: Iterable[Row],
    test: Iterable[Row] | None = None,
    pool: Iterable[Row] | None = None,
    **keys: Any,
) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for split, rows in {"train": train, "test": test, "unlabeled": pool}.items():
        if rows is not None:
            (folder / f"{split}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
            keys[split] = f"{split}.jsonl"
    write_json(folder / "dataset.yaml", keys)
    return folder / "dataset.yaml"


def cell(name: str, measure: Callable[[], Any]) -> Any:
    """Measures once and keeps the answer. Delete the file under results/ to measure again."""
    path = RESULTS / f"{name}.json"
    if not path.exists():
        write_json(path, measure())
    return json.loads(path.read_text(encoding="utf-8"))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def run_command(*arguments: object) -> tuple[float, float]:
    """Runs Python with these arguments, and returns its seconds from start to exit and its peak memory in MB."""
    # On Linux a child starts out with its parent's peak memory, so a small process in between measures it.
    script = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    command = [sys.executable, "-c", script, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes
