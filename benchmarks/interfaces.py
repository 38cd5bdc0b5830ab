"""Start-up time, `apply` at scale, and what augmenting adds to a DataLoader.

python benchmarks/interfaces.py DATA
"""

import csv
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from common import print_table, read, run_command
from torch.utils.data import DataLoader

from autoaug import AugmentedDataset, Policy

STEPS = [("synonym_replace", "word_delete"), ("keyboard_typo", "tfidf_insert"), ("class_splice", "misspell")]
POLICY = Policy.from_dict(
    {"sub_policies": [[{"op": op, "probability": 0.7, "magnitude": 0.2} for op in ops] for ops in STEPS]}
)


def start_up(policy: Path) -> Iterator[list[str]]:
    first_call = f"""
import sys
from autoaug import Policy
texts, labels = ["The big dog bought a movie."] * 60, ["a", "b"] * 30
Policy.load({str(policy)!r}).fit(texts, labels)(texts, labels)
assert "torch" not in sys.modules
"""
    for title, arguments in [
        ("import, load, fit, first call", ["-c", first_call]),
        ("`--help`", ["-m", "autoaug", "--help"]),
    ]:
        yield [title, f"{median(run_command(*arguments)[0] for _ in range(7)):.2f}"]


def applying(rows: list[dict[str, str]], policy: Path) -> Iterator[list[str]]:
    shapes = [(100_000, 1, "csv"), (1_000_000, 1, "csv"), (1_000_000, 1, "jsonl"), (1_000_000, 1, "parquet")]
    for count, sentences, suffix in [*shapes, (10_000, 16, "csv"), (10_000, 160, "csv")]:
        source, texts, words = policy.with_name("rows.csv"), cycle(row["text"] for row in rows), 0
        with source.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["text", "label"])
            for row in islice(cycle(rows), count):
                text = " ".join(islice(texts, sentences))
                words += text.count(" ") + 1
                writer.writerow([text, row["label"]])
        seconds, peak = run_command(
            "-m", "autoaug", "apply", policy, source, "--out", policy.with_name(f"out.{suffix}")
        )
        yield [f"{count:,}", f"{words / count:,.0f}", suffix, f"{seconds:.1f}", f"{peak:.0f}"]


def loading(rows: list[dict[str, str]]) -> Iterator[list[str]]:
    augmented = AugmentedDataset(rows, POLICY)
    for size in (16, 256):
        rates = []
        for dataset in (rows, augmented):
            start = time.perf_counter()
            batches = sum(1 for _ in DataLoader(dataset, batch_size=size, shuffle=True))
            rates.append(f"{1e3 * (time.perf_counter() - start) / batches:.2f}")
        yield [str(size), *rates]


if __name__ == "__main__":
    rows = read(Path(sys.argv[1]), "sst5", "train")
    with tempfile.TemporaryDirectory() as folder:
        POLICY.save(policy := Path(folder) / "policy.json")
        print_table(["start to exit", "seconds"], start_up(policy))
        print_table(["batch size", "ms a batch, plain", "ms a batch, augmented"], loading(rows))
        print_table(["rows", "words a row", "output", "seconds", "peak MB"], applying(rows, policy))
