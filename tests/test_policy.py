import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from conftest import LABELS, ROOT, TEXT_OPERATIONS, TEXTS, one_step

from autoaug import Policy, UserError
from autoaug.ops import OPERATIONS

STEP = {"op": "word_delete", "probability": 0.5, "magnitude": 0.1}
FORMAT_1 = {
    "format": 1,
    "sub_policies": [
        [
            {"op": "word_blank", "probability": 0.5, "magnitude": 1.0, "options": {"blank": "hm"}},
            {"op": "word_repeat", "probability": 0.5, "magnitude": 1.0},
        ],
        [{"op": "class_name", "probability": 0.4, "magnitude": 1.0}],
    ],
    "protect": ["credit card"],
    "provenance": {"note": "größer"},
}


def test_a_file_round_trips(tmp_path):
    Policy.from_dict(FORMAT_1).save(tmp_path / "policy.json")
    assert json.loads((tmp_path / "policy.json").read_bytes()) == FORMAT_1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_loads(tmp_path, encoding):
    (tmp_path / "policy.json").write_text(json.dumps(FORMAT_1, ensure_ascii=False), encoding=encoding)
    assert Policy.load(tmp_path / "policy.json").to_dict() == FORMAT_1


def test_sub_policies_are_drawn_uniformly_and_steps_fire_in_order():
    labels = ["joy"] * 20_000
    drawn = Counter(Policy.from_dict(FORMAT_1).fit(["x"], ["joy"])(["x"] * 20_000, labels))
    expected = {"x": 0.125 + 0.3, "hm": 0.125, "x x": 0.125, "hm hm": 0.125, "joy": 0.2}
    assert {text: count / 20_000 for text, count in drawn.items()} == pytest.approx(expected, abs=0.012)


def test_no_sub_policies_is_no_augmentation():
    assert Policy.from_dict({"format": 1, "sub_policies": []}).fit(TEXTS)(TEXTS) == TEXTS


def test_texts_sent_one_at_a_time_get_their_own_draws():
    augment = one_step("word_blank", 1, probability=0.5).fit([])
    assert 8 < sum(augment([text]) != [text] for text in TEXTS) < 24


def test_a_large_batch_equals_its_parts_and_the_input_is_untouched():
    texts = TEXTS * 200
    augment = one_step("keyboard_typo").fit([])
    assert augment(texts)[-40:] == augment(np.array(texts[-40:]), rows=range(len(texts) - 40, len(texts)))
    assert texts == TEXTS * 200


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"sub_policies": [[STEP | {"op": "word_delte"}]]}, r"sub_policies\[0\]\[0\].op: .*Did you mean 'word_delete'"),
        ({"sub_policies": [[STEP | {"op": "os.system"}]]}, "no operation 'os.system'"),
        ({"sub_policies": [[STEP | {"magnitude": 5}]]}, "magnitude: .* 1, but it is 5"),
        ({"sub_policies": [[STEP | {"probabilty": 1}]]}, "Did you mean 'probability'"),
        ({"sub_policies": [[STEP | {"options": {"url": "x"}}]]}, "word_delete has no option 'url'"),
        ({"sub_policies": [STEP]}, r"sub_policies\[0\]: .*list"),
        ({"format": 2, "sub_policies": []}, "Upgrade"),
        ({}, "sub_policies: This key is required"),
        ([], "keys and values"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, data, message):
    (tmp_path / "bad.json").write_text(json.dumps(data))
    with pytest.raises(UserError, match=f"bad.json: .*{message}"):
        Policy.load(tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["one string", ["angry"]], "list of texts"),
        ([{"text": ["a"]}, ["angry"]], "not the whole table"),
        ([["a", None], ["angry"] * 2], "Text 1 is None"),
        ([["a"]], "Pass labels"),
        ([["a"], [0]], "fitted on the labels 'angry'.*got '0'"),
        ([["a", "b"], ["angry"]], "2 texts and 1 labels"),
    ],
)
def test_a_bad_call_is_refused(arguments, message):
    with pytest.raises(UserError, match=message):
        one_step("class_name").fit(TEXTS, LABELS)(*arguments)


def test_rewrites_cannot_keep_spans():
    with pytest.raises(UserError, match="class_name rewrites"):
        one_step("class_name").fit(TEXTS, LABELS).with_spans(["Mail Jo Li"], [[(5, 10)]], ["angry"])


@pytest.mark.parametrize("path", sorted((ROOT / "policies").glob("*.json")), ids=lambda path: path.stem)
def test_shipped_policies_load_by_name(path):
    assert Policy.load(path.stem) == Policy.load(path)


def test_a_new_process_gives_the_same_rows_without_heavy_imports(tmp_path):
    steps = [STEP | {"op": name} for name in TEXT_OPERATIONS if "model" not in OPERATIONS[name].needs]
    policy = Policy.from_dict({"sub_policies": [steps]})
    policy.save(tmp_path / "policy.json")
    call = f"fit({TEXTS}, {LABELS}, lexicon={{'app': 'program'}})({TEXTS}, {LABELS}, seed=3)"
    script = f"""
import json, sys
from autoaug import Policy
print(json.dumps(Policy.load("policy.json").{call}))
assert not {{"torch", "optuna", "ray", "transformers", "datasets"}} & sys.modules.keys()
"""
    printed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True).stdout
    assert json.loads(printed) == policy.fit(TEXTS, LABELS, lexicon={"app": "program"})(TEXTS, LABELS, seed=3)


@pytest.mark.parametrize(
    ("labels", "names", "message"),
    [
        ([1, 2], ["bad", "good"], "names for '0', which are not labels, and none for '2'"),
        (["a", None], None, "label None"),
        (["a", float("nan")], None, "label nan"),
        (["a", ["a", "b"]], None, "one label"),
    ],
)
def test_labels_that_would_teach_the_wrong_name_are_refused(labels, names, message):
    with pytest.raises(UserError, match=message):
        one_step("class_name").fit(["x", "y"], labels, label_names=names)
