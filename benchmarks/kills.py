"""Whether a search that is killed twenty times, at random moments, loses a trial or ends differently.

python benchmarks/kills.py
"""

import json
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

MOODS = Path(__file__).resolve().parents[1] / "examples/moods"
KILLS = 20


def stored(folder: Path) -> set[tuple[object, ...]]:
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(folder / "study.db")) as connection:
        return set(connection.execute("select number, state, datetime_complete from trials"))
    return set()


with TemporaryDirectory() as scratch:
    home, rng, seen = Path(scratch), random.Random(0), set()
    settings = {"train": str(MOODS / "train.csv"), "test": str(MOODS / "test.csv"), "space": "fast"}
    (home / "dataset.yaml").write_text(json.dumps(settings | {"training": {"steps": 10}}))
    command = [sys.executable, "-m", "autoaug", "search", home / "dataset.yaml", "--out"]
    subprocess.run([*command, home / "whole"], capture_output=True, check=True)
    for kill in range(KILLS):
        with subprocess.Popen([*command, home / "killed"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as search:
            # Most of a short life is imports, so all but the first few count from when the work begins.
            if kill >= 3:
                any(b"Exploring" in line for line in search.stderr)
            time.sleep(rng.uniform(0, 12 if kill >= 3 else 3))
            seen |= stored(home / "killed")
            alive = search.poll() is None
            search.kill()
        trainings = len(list((home / "killed").glob("trainings/[!.]*")))
        print(
            f"kill {kill + 1}: {'running' if alive else 'ended'}, {len(seen)} trials, {trainings} trainings", flush=True
        )
    subprocess.run([*command, home / "killed"], capture_output=True, check=True)
    same = [
        (home / "whole" / name).read_bytes() == (home / "killed" / name).read_bytes()
        for name in ("policy.json", "predictions.jsonl")
    ]
    print(f"Trials lost: {len(seen - stored(home / 'killed'))}. The same policy and predictions: {all(same)}.")
