"""Searches on a real cluster of two one-core nodes."""

import os
import socket
import sqlite3
import subprocess
import sys
import threading
import time

import optuna
import pytest
from conftest import ROOT, TEST, on_cpu, outcome, space_file, write_dataset
from loopback import add_node, loopback_cluster
from optuna.trial import TrialState
from own_trainer import logging_trainer

from autoaug import UserError, operation, search
from autoaug.cluster.joining import slots, trial_resources
from autoaug.data.config import Budget
from autoaug.data.settings import DEFAULT_MODEL
from autoaug.models.encoder import load_encoder

TRAINED = {"proxy": "finetune", "folds": 3}


@pytest.fixture(scope="module")
def cluster():
    # The workers are offline, so the model must be in the cache.
    load_encoder(DEFAULT_MODEL)
    with loopback_cluster() as cluster:
        add_node(cluster, 1)
        add_node(cluster, 1)
        yield cluster


def stored(folder):
    study = optuna.load_study(study_name=None, storage=f"sqlite:///{folder}/study.db")
    return sorted(study.trials, key=lambda trial: trial.user_attrs["place"])


def record(folder):
    return [(trial.user_attrs["place"], trial.params, trial.value, trial.state) for trial in stored(folder)]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@on_cpu
def test_both_nodes_get_a_local_model_and_give_the_outputs_of_one_machine(cluster, tmp_path, monkeypatch, command):
    from autoaug.cluster.cargo import Cargo

    encoder, folder = load_encoder(DEFAULT_MODEL), tmp_path / "model"
    encoder.model.save_pretrained(folder)
    encoder.tokenizer.save_pretrained(folder)
    dataset = write_dataset(tmp_path, test=TEST[:20], model="model")
    options = {"space": space_file(tmp_path, {"class_name": {"magnitude": 1}, "word_swap": None}), "trials": 24}
    search(dataset, out=tmp_path / "alone", progress=False, **options)

    def packed(*arguments, original=Cargo.packed):
        cargo = original(*arguments)
        # The workers share this disk, so the files are taken away to show that they need none.
        for file in tmp_path.glob("*.jsonl"):
            file.unlink()
        folder.rename(tmp_path / "gone")
        return cargo

    monkeypatch.setattr(Cargo, "packed", packed)
    arguments = ["--ray", cluster.address, "--space", options["space"], "--trials", options["trials"]]
    assert command("search", dataset, "--out", tmp_path / "ray", *arguments)[0] == 0
    assert {trial.user_attrs["node"] for trial in stored(tmp_path / "ray")} == {
        node.node_id for node in cluster.list_all_nodes()
    }
    assert record(tmp_path / "ray") == record(tmp_path / "alone")
    assert outcome(tmp_path / "ray") == outcome(tmp_path / "alone")


def test_own_code_runs_on_workers_that_are_kept_and_failures_are_recorded(cluster, tmp_path, own_operations):
    driver = os.getpid()

    @operation(rewrites=True)
    def shout(rows):
        """Upper case."""
        return [text.upper() for text in rows.texts]

    @operation(rewrites=True)
    def fragile(rows):
        """Works on the driver alone."""
        if os.getpid() != driver:
            raise KeyError("no dictionary on this node")
        return [f"{text}!" for text in rows.texts]

    dataset, trainer = write_dataset(tmp_path, search=TRAINED), logging_trainer(tmp_path / "log")
    options = {"trainer": trainer, "ray": cluster.address, "progress": False}
    result = search(
        dataset, out=tmp_path / "some", space=space_file(tmp_path, ["shout", "fragile"]), trials=12, **options
    )
    failed = [trial for trial in stored(tmp_path / "some") if trial.state == TrialState.FAIL]
    assert 0 < len(failed) == 12 - result.trials
    assert all("no dictionary" in trial.user_attrs["error"] for trial in failed)
    workers = set((tmp_path / "log").read_text().split())
    assert (len(workers), str(driver) in workers) == (2, False)

    with pytest.raises(UserError, match=r"Every trial has failed.*KeyError: 'no dictionary"):
        search(dataset, out=tmp_path / "all", space=space_file(tmp_path, ["fragile"]), trials=100, **options)
    assert len(stored(tmp_path / "all")) < 15


def test_a_lost_node_costs_no_trial(cluster, tmp_path):
    dataset, trainer = write_dataset(tmp_path, search=TRAINED), logging_trainer(tmp_path / "log")
    options = {"trainer": trainer, "space": "taa", "trials": 30, "progress": False}

    def remove_a_node():
        wait_for(lambda: len(set((tmp_path / "log").read_text().split())) == 2)
        cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)

    remover = threading.Thread(target=remove_a_node)
    remover.start()
    result = search(dataset, out=tmp_path / "ray", ray=cluster.address, **options)
    remover.join()
    assert (result.trials, len(cluster.worker_nodes)) == (30, 0)
    search(dataset, out=tmp_path / "alone", **options)
    assert record(tmp_path / "ray") == record(tmp_path / "alone")
    add_node(cluster, 1)
    # Until Ray notices the loss it counts three nodes, and a search would size its window for those.
    wait_for(lambda: sum(node["Alive"] for node in cluster.global_state.node_table()) == 2)


def test_a_killed_driver_resumes(cluster, tmp_path):
    dataset = write_dataset(tmp_path, space="taa", search=TRAINED | {"trials": 20})
    script = (
        "import sys, pathlib, autoaug, own_trainer; dataset, out, address, log = sys.argv[1:];"
        "autoaug.search(dataset, out=out, ray=address, trainer=own_trainer.logging_trainer(pathlib.Path(log)))"
    )
    command = [sys.executable, "-c", script, dataset, tmp_path / "ray", cluster.address, tmp_path / "log"]

    def finished():
        with sqlite3.connect(tmp_path / "ray/study.db") as connection:
            return connection.execute("select count(*) from trials").fetchone()[0]

    with subprocess.Popen(command, cwd=ROOT / "tests", stderr=subprocess.PIPE, text=True) as driver:
        assert any("Exploring" in line for line in driver.stderr)
        wait_for(lambda: finished() >= 4)
        driver.kill()
    before = {trial.user_attrs["place"]: trial.datetime_complete for trial in stored(tmp_path / "ray")}
    assert len(before) < 20
    options = {"trainer": logging_trainer(tmp_path / "log"), "progress": False}
    search(dataset, out=tmp_path / "ray", ray=cluster.address, **options)
    search(dataset, out=tmp_path / "alone", **options)
    assert all(stored(tmp_path / "ray")[place].datetime_complete == when for place, when in before.items())
    assert record(tmp_path / "ray") == record(tmp_path / "alone")
    assert outcome(tmp_path / "ray") == outcome(tmp_path / "alone")


def test_trials_that_fit_no_node_are_refused(cluster, tmp_path, command):
    code, _, error = command("search", write_dataset(tmp_path, search={"cpus_per_trial": 2}), "--ray", cluster.address)
    assert (code, "cpus_per_trial" in error) == (2, True)


@pytest.mark.parametrize(("address", "message"), [("local", "HOST:PORT"), ("", "HOST:PORT"), (None, "ray start")])
def test_no_cluster_is_ever_started(cluster, tmp_path, command, address, message):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}" if address is None else address
        code, _, error = command("search", write_dataset(tmp_path), "--out", tmp_path / "run", "--ray", address)
    assert (code, message in error, (tmp_path / "run").exists()) == (2, True, False)


def test_without_the_extra_it_says_what_to_install(tmp_path, command, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    code, _, error = command("search", write_dataset(tmp_path), "--ray", "auto")
    assert (code, ".[ray]" in error) == (2, True)


@pytest.mark.parametrize(
    ("nodes", "given", "expected"),
    [
        ([{"CPU": 3}, {"CPU": 1}], {}, 4),
        ([{"CPU": 3}, {"CPU": 1}], {"cpus_per_trial": 2}, 1),
        ([{"CPU": 4}, {"CPU": 16, "GPU": 2}], {}, 8),
        ([{"CPU": 4}, {"CPU": 16, "GPU": 2}], {"gpus_per_trial": 0}, 20),
        ([{"CPU": 4, "GPU": 1}], {"gpus_per_trial": 0.1, "cpus_per_trial": 0.25}, 10),
    ],
)
def test_trials_are_sized_to_the_cluster(nodes, given, expected):
    assert slots(nodes, trial_resources(nodes, Budget(**given))) == expected
