"""How a search scales on a Ray cluster, here one on loopback.

python benchmarks/cluster.py DATA [nodes] [slots]
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import optuna
from common import cell, few_shot, print_table, write_dataset

from autoaug import search
from autoaug.data.settings import DEFAULT_MODEL
from autoaug.models.encoder import load_encoder

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from loopback import add_node, loopback_cluster


def trials_a_minute(data: Path, count: int) -> list[float]:
    """Of 12 fine-tuned trials on two folds: after the first from each node, and from the call to the last trial."""
    load_encoder(DEFAULT_MODEL)
    with loopback_cluster() as cluster, TemporaryDirectory() as scratch:
        for _ in range(count):
            add_node(cluster, 1)
        keys = {"space": "taa", "search": {"proxy": "finetune", "folds": 2, "trials": 12}}
        dataset, start = write_dataset(Path(scratch), few_shot(data, "trec", 10, 0)[0], **keys), time.time()
        search(dataset, out=Path(scratch) / "run", ray=cluster.address, progress=False)
        trials = optuna.load_study(study_name=None, storage=f"sqlite:///{scratch}/run/study.db").trials
    ends = sorted(trial.datetime_complete.timestamp() for trial in trials)
    return [60 * (len(ends) - count) / (ends[-1] - ends[count - 1]), 60 * len(ends) / (ends[-1] - start)]


def nodes(data: Path) -> None:
    rates = np.array([cell(f"cluster/nodes-{n}", lambda n=n: trials_a_minute(data, n)) for n in (1, 2)])
    rows = [["one node", *rates[0].round(1)], ["two nodes", *rates[1].round(1)]]
    print_table(
        ["trials a minute", "once started", "with the start"], [*rows, ["ratio", *(rates[1] / rates[0]).round(2)]]
    )


def busy(data: Path, seconds: float, trials: int) -> list[float]:
    """The share of 32 slots' time spent in trials that only sleep, from when all have begun until none is left."""
    with loopback_cluster() as cluster, TemporaryDirectory() as scratch:
        add_node(cluster, 32)
        log = Path(scratch) / "log"

        def trainer(rows, augment, held_out, seed):
            import os

            start = time.time()
            time.sleep(seconds / 2)
            with log.open("a") as file:
                file.write(f"{os.getpid()} {start} {time.time()}\n")
            return np.random.default_rng().dirichlet(np.ones(len(rows.classes)), len(held_out))

        keys = {"space": "taa", "search": {"proxy": "finetune", "folds": 2, "trials": trials}}
        dataset = write_dataset(Path(scratch), few_shot(data, "trec", 10, 0)[0], **keys)
        search(dataset, trainer=trainer, ray=cluster.address, progress=False)
        worker, start, end = np.loadtxt(log).T
    first = max(start[worker == one].min() for one in set(worker))
    last = np.sort(start)[2 * (trials - 32)]
    worked = (end.clip(first, last) - start.clip(first, last)).sum()
    return [100 * worked / (32 * (last - first)), worked / seconds / (last - first), last - first]


def slots(data: Path) -> None:
    found = {s: cell(f"cluster/slots-{s}", lambda s=s, n=n: busy(data, s, n)) for s, n in ((10, 200), (1, 400))}
    rows = [[seconds, *np.round(figures, 1)] for seconds, figures in found.items()]
    print_table(["seconds a trial", "busy, %", "trials a second", "over seconds"], rows)


if __name__ == "__main__":
    for part in sys.argv[2:] or ["nodes", "slots"]:
        globals()[part](Path(sys.argv[1]))
