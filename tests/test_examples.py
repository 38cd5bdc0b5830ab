import re
import runpy
import shlex
import shutil
import sys

import pytest
from conftest import LABELS, ROOT, TEST, TEXTS, TRAIN, one_step, write_dataset
from transformers import AutoTokenizer, pipeline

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
    assert all(script["line"](op) in page for op in OPERATIONS.values())


def test_contrastive(accuracy_of, tmp_path):
    assert accuracy_of("contrastive.py", MOODS[0], tmp_path / "model", 20) > 0.7
    assert (tmp_path / "model/modules.json").exists()


def test_the_readmes_commands_turn_a_csv_into_a_policy_and_a_model(tmp_path, monkeypatch, command, accuracy_of):
    readme = (ROOT / "README.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    for file in MOODS:
        shutil.copy(file, tmp_path)
    # Fewer steps and trials, for the tests' sake.
    monkeypatch.setattr("autoaug.running.DEFAULT_TRIALS", 4)
    monkeypatch.setattr("autoaug.scoring.recipe._MOST_STEPS", 3)
    shell = "".join(re.findall(r"```sh\n(.*?)```", readme, re.DOTALL))
    lines = [shlex.split(line, comments=True) for line in re.findall(r"^(?:autoaug|python) .*", shell, re.MULTILINE)]
    assert {line[1] for line in lines} >= {"init", "search", "show", "apply", "evaluate", "examples/with_trainer.py"}
    for program, *arguments in lines:
        if program == "python":
            accuracy_of(arguments[0].removeprefix("examples/"), *arguments[1:], 2)
        else:
            assert command(*arguments)[0] == 0, arguments
    names = {
        "texts": TEXTS,
        "labels": LABELS,
        "train": TRAIN,
        "tokenizer": AutoTokenizer.from_pretrained(tmp_path / "model"),
    }
    exec(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], names)
    assert (len(names["new_texts"]), "input_ids" in names["train"][0]) == (32, True)
    assert "Verdict" in (tmp_path / "run/report.html").read_text("utf-8").title()
