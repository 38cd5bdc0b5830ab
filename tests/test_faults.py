"""Searches that are interrupted, and a machine that lets them down."""

import errno
import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import pytest
from conftest import ROOT, TEST, linear, on_cpu, outcome, write_dataset
from own_trainer import logging_trainer

from autoaug import Policy, UserError, search
from autoaug.models.encoder import Encoder

SCRIPT = (
    "import sys, pathlib, autoaug, own_trainer; dataset, out, log = sys.argv[1:];"
    "autoaug.search(dataset, out=out, trainer=own_trainer.logging_trainer(pathlib.Path(log)))"
)


def stored(folder):
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(folder / "study.db")) as connection:
        return connection.execute("select number, state, datetime_complete from trials").fetchall()
    return []


def started(tmp_path):
    """A search whose trials need no torch, so that it starts quickly."""
    dataset = write_dataset(tmp_path, test=TEST, space="taa", search={"proxy": "finetune", "folds": 2, "trials": 30})
    command = [sys.executable, "-c", SCRIPT, dataset, tmp_path / "run", tmp_path / "log"]
    process = subprocess.Popen(command, cwd=ROOT / "tests", stderr=subprocess.PIPE, text=True)
    assert any("Exploring" in line for line in process.stderr)
    return process


def finish(tmp_path, out):
    return search(
        tmp_path / "dataset.yaml", out=tmp_path / out, trainer=logging_trainer(tmp_path / "log"), progress=False
    )


@on_cpu
def test_kills_lose_no_finished_trial_and_change_nothing(tmp_path):
    rng, seen = random.Random(0), []
    for _ in range(3):
        with started(tmp_path) as process:
            time.sleep(rng.uniform(0.2, 0.8))
            seen += stored(tmp_path / "run")
            process.kill()
    finish(tmp_path, "run"), finish(tmp_path, "whole")
    assert set(seen) <= set(stored(tmp_path / "run"))
    assert len(stored(tmp_path / "run")) == 30
    assert outcome(tmp_path / "run") == outcome(tmp_path / "whole")
    assert not [path.name for path in (tmp_path / "run").glob(".*") if path.name != ".lock"]


def test_ctrl_c_leaves_the_best_so_far_marked_unconfirmed(tmp_path):
    with started(tmp_path) as process:
        while len(stored(tmp_path / "run")) < 3:
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert "marked unconfirmed" in process.stderr.read()
    assert Policy.load(tmp_path / "run/policy.json").provenance["unconfirmed"] is True
    assert not (tmp_path / "run/result.json").exists()
    assert "unconfirmed" not in finish(tmp_path, "run").policy.provenance


def test_neither_ctrl_c_nor_a_full_disk_damages_a_finished_run(tmp_path, monkeypatch):
    def files():
        return {path.name: path.read_bytes() for path in (tmp_path / "run").iterdir() if path.name != "study.db"}

    def again(trainer):
        trainer.__name__ = "linear"
        search(dataset, out=tmp_path / "run", trials=8, trainer=trainer, progress=False)

    def interrupted(*_):
        raise KeyboardInterrupt

    def full(descriptor, synced=[]):  # noqa: B006
        synced.append(descriptor)
        if len(synced) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    dataset = write_dataset(tmp_path, space="fast")
    search(dataset, out=tmp_path / "run", trainer=linear, progress=False)
    before = files()
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", full)
        again(linear)
    assert files() == before
    with pytest.raises(KeyboardInterrupt):
        again(interrupted)
    assert files().items() > before.items()
    assert Policy.load(tmp_path / "run/unconfirmed.json").provenance["trials"] == 8


def test_a_study_that_cannot_grow_gets_one_message_and_goes_on_later(tmp_path):
    dataset = write_dataset(tmp_path, space="taa", search={"proxy": "finetune", "folds": 2, "trials": 3})
    finish(tmp_path, "run")
    limit = (tmp_path / "run/study.db").stat().st_size
    before, script = stored(tmp_path / "run"), SCRIPT.replace("out=out", "out=out, trials=30")
    script = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}));{script}"
    command = [sys.executable, "-c", script, dataset, tmp_path / "run", tmp_path / "log"]
    said = subprocess.run(command, cwd=ROOT / "tests", capture_output=True, text=True).stderr.splitlines()[-1]
    assert "UserError" in said and "study.db" in said
    assert stored(tmp_path / "run")[:3] == before
    assert finish(tmp_path, "run").trials >= 3


def test_a_missing_model_offline_gives_one_message(tmp_path):
    command = [sys.executable, "-m", "autoaug", "search", write_dataset(tmp_path), "--out", tmp_path / "run"]
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("Error"), "Traceback" in done.stderr) == (2, 1, False)
    assert "could not be loaded" in done.stderr


def test_a_models_own_code_is_never_run(tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(UserError, match="could not be loaded"):
        Encoder(str(tmp_path))
    assert not (tmp_path / "ran").exists()
