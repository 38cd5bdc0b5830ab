"""What the operations that use models gain and cost, and the speed of mlm_replace. It resumes.

python benchmarks/model_operations.py DATA [speed] [spaces]
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
from common import RESULTS, cell, few_shot, print_table, read
from few_shot import samples
from gain_table import prior_without
from searches import line, searched

from autoaug import Policy
from autoaug.data.aliases import BUILT_IN
from autoaug.documents import write_json
from autoaug.tuning.space import Space

FOUR = ["sst2", "trec", "tweet_emotion", "agnews"]
MODELS = {"translator": "flan-t5-base"}
FULL_TRIALS = 60


def spaces(data: Path) -> None:
    """`full` comes after `generative` and finds its texts in the cache."""
    os.environ["AUTOAUG_CACHE"] = str(RESULTS.resolve() / "answers")
    gains, seconds, pooled = [], [], RESULTS.resolve() / "pooled.yaml"
    space = Space.load("default").model_dump(mode="json")
    write_json(pooled, space | {"operations": space["operations"] | {"retrieve": {"magnitude": [0.2, 1]}}})
    for name in FOUR:
        one, pool = samples(data, name)[0], [{"text": row["text"]} for row in few_shot(data, name, 10, 0)[1][-1000:]]
        keys = {"search": {"prior": str(prior_without(name))}, "models": MODELS}
        found = {
            "`default`": one.search(),
            "with `retrieve`": searched(f"{name}-pool", one.train, None, pool=pool, space=str(pooled), **keys),
            "`generative`": searched(f"{name}-generative", one.train, None, space="generative", **keys),
            "`full`": searched(f"{name}-full", one.train, None, "--trials", FULL_TRIALS, space="full", **keys),
        }
        policies = [Policy.from_dict(result["policy"]) for result in found.values()]
        gains.append(one.scores(policies, 2, models=MODELS, unlabeled=[row["text"] for row in pool])[1:])
        seconds.append([result["seconds"] for result in found.values()])
        print(
            *(f"{line(r)[0]}: {line(r)[2]}, {g:+.1f}" for r, g in zip(found.values(), gains[-1], strict=True)),
            sep="\n",
            flush=True,
        )
    rows = [
        [title, *(f"{gain:+.1f} ({s:.0f} s)" for gain, s in zip(some, times, strict=True)), f"{np.mean(some):+.1f}"]
        for title, some, times in zip(found, np.transpose(gains), np.transpose(seconds), strict=True)
    ]
    print_table(["space", *FOUR, "mean"], rows)


def _edits_a_second(data: Path, name: str) -> list[float]:
    """The pipeline gets the same texts with the same words masked, one text or 32 at a time, whichever is faster."""
    from transformers import pipeline

    def fitted(op: str, **options: str):
        step = {"op": op, "probability": 1, "magnitude": 0.15, "options": options}
        return Policy.from_dict({"sub_policies": [[step]]}).fit([])

    texts = [row["text"] for row in read(data, name, "train")[:320]]
    ours, fill = fitted("mlm_replace"), pipeline("fill-mask", BUILT_IN["distilbert"])
    masked = [text for text in fitted("word_blank", blank="[MASK]")(texts) if "[MASK]" in text]
    edits, rates = sum(text.count("[MASK]") for text in masked), []
    for run, some in [(ours, texts), (fill, masked), (lambda rows: fill(rows, batch_size=32), masked)]:
        run(some[:32])
        start = time.perf_counter()
        run(some)
        rates.append(edits / (time.perf_counter() - start))
    return [rates[0], max(rates[1:])]


def speed(data: Path) -> None:
    rates = {name: cell(f"mlm/{name}", lambda name=name: _edits_a_second(data, name)) for name in ("sst2", "agnews")}
    rows = [[name, f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.1f}"] for name, (ours, theirs) in rates.items()]
    print_table(["edits a second", "`mlm_replace`", "`fill-mask`", "ratio"], rows)


if __name__ == "__main__":
    for part in sys.argv[2:] or ["speed", "spaces"]:
        globals()[part](Path(sys.argv[1]))
