import csv
import json
import sys
from pathlib import Path

import pytest
from chat_server import chat_server
from hypothesis import settings
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from autoaug import Policy
from autoaug.cli import main
from autoaug.models.workers import device
from autoaug.ops import OPERATIONS

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

on_cpu = pytest.mark.skipif(device().type != "cpu", reason="only a CPU repeats exactly")
ROOT = Path(__file__).parent.parent
LEXICON = {"parcel": ["package"], "money back": ["refund"], "big": ["XL"], "很好": ["不错"]}

FEATURES = [name for name, op in OPERATIONS.items() if op.feature]
OPPOSITES = [name for name, op in OPERATIONS.items() if not op.keeps_label]
# Those that change the text of a row with one label, and keep that label.
TEXT_OPERATIONS = [n for n, op in OPERATIONS.items() if n not in FEATURES + OPPOSITES and "tags" not in op.needs]


def read_csv(path, **options):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, **options))


def read_jsonl(path):
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


TRAIN = read_csv(ROOT / "examples/moods/train.csv")
TEST = read_csv(ROOT / "examples/moods/test.csv")
TEXTS = [row["text"] for row in TRAIN]
LABELS = [row["label"] for row in TRAIN]
POOL = [row["text"] for row in TEST]


def one_step(op, magnitude=0.5, probability=1.0, **keys):
    step = {"op": op, "probability": probability, "magnitude": magnitude}
    return Policy.from_dict({"sub_policies": [[step]], **keys})


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_dataset(folder, train=TRAIN, test=None, **keys):
    """A dataset.yaml that trains for a few steps only."""
    folder.mkdir(exist_ok=True)
    keys = {"train": write_jsonl(folder / "train.jsonl", train).name, "training": {"steps": 2}, **keys}
    keys.setdefault("search", {"trials": 6, "folds": 2})
    if test:
        keys["test"] = write_jsonl(folder / "test.jsonl", test).name
    (folder / "dataset.yaml").write_text(json.dumps(keys))
    return folder / "dataset.yaml"


def linear(rows, augment, held_out, seed):
    texts = augment(rows.texts * 5, rows.labels * 5, seed=seed)
    return make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, rows.labels * 5).predict_proba(held_out)


def space_file(folder, operations, **keys):
    (folder / "space.yaml").write_text(json.dumps({"operations": operations, **keys}))
    return folder / "space.yaml"


def outcome(folder):
    return json.loads((folder / "result.json").read_text()) | {"seconds": 0}


@pytest.fixture(scope="session", autouse=True)
def configuration(tmp_path_factory):
    """Keeps the user's own configuration and cache out. The writer is a server on loopback."""
    folder = tmp_path_factory.mktemp("configuration")
    with chat_server() as server, pytest.MonkeyPatch.context() as patch:
        models = {"writer": {"url": server.url, "model": "echo"}, "translator": "flan-t5-small"}
        (folder / "config.yaml").write_text(json.dumps({"models": models}))
        patch.setenv("AUTOAUG_CONFIG", str(folder / "config.yaml"))
        patch.setenv("AUTOAUG_CACHE", str(folder))
        yield


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `autoaug` in this process and returns its exit code, output and errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["autoaug", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def own_operations():
    """Forgets the operations that a test registers."""
    before = dict(OPERATIONS)
    yield
    OPERATIONS.clear()
    OPERATIONS.update(before)
