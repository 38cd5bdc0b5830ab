import runpy
import sys

import pytest
from conftest import ROOT, TEST, one_step, write_dataset
from transformers import pipeline

from autoaug.ops import OPERATIONS

MOODS = [ROOT / "examples/moods/train.csv", ROOT / "examples/moods/test.csv"]


@pytest.fixture
def accuracy_of(monkeypatch, capsys):
    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
        return float(capsys.readouterr().out.split("\naccuracy ")[-1].removeprefix("accuracy ")[:5])

    return run


@pytest.fixture
def policy(tmp_path):
    one_step("class_name", 1, probability=0.2).save(tmp_path / "policy.json")
    return tmp_path / "policy.json"


def test_trainer(accuracy_of, policy, tmp_path):
    assert accuracy_of("with_trainer.py", policy, *MOODS, tmp_path / "model", 40) > 0.45
    assert pipeline("text-classification", str(tmp_path / "model"))("Thank you so much!")[0]["label"] == "grateful"


def test_pytorch(accuracy_of, policy):
    assert accuracy_of("with_pytorch.py", policy, *MOODS, 20) > 0.45


def test_sklearn(accuracy_of, tmp_path):
    assert accuracy_of("with_sklearn.py", write_dataset(tmp_path, test=TEST), 2) > 0.3


def test_the_operations_page_is_current():
    script = runpy.run_path(str(ROOT / "scripts/make_operations_page.py"))
    page = script["PAGE"].read_text("utf-8")
    for op in OPERATIONS.values():
        # A model's rounding differs between machines, and so may its example.
        assert (script["line"](op).rsplit("|", 2)[0] if "model" in op.needs else script["line"](op)) in page
