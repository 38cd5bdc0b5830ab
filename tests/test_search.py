"""The search end to end, with the real default encoder and very few steps."""

import json
import re
import subprocess
import sys

import filelock
import numpy as np
import optuna
import pytest
import torch
from conftest import (
    LABELS,
    LEXICON,
    POOL,
    ROOT,
    TEST,
    TEXT_OPERATIONS,
    TEXTS,
    TRAIN,
    linear,
    on_cpu,
    one_step,
    outcome,
    read_jsonl,
    space_file,
    write_dataset,
)

from autoaug import Policy, UserError, evaluate, operation, search
from autoaug.augmenter import Augmenter
from autoaug.data.settings import TextSettings
from autoaug.models.encoder import Encoder
from autoaug.ops import OPERATIONS
from autoaug.policy import make_corpus
from autoaug.scoring.proxy import Proxy
from autoaug.tuning.choice import Chooser, Evidence
from autoaug.tuning.prior import GainTable, Prior

CLASSES = sorted(set(LABELS))


def trials(folder):
    study = optuna.load_study(study_name=None, storage=f"sqlite:///{folder}/study.db")
    return [(trial.params, trial.value, trial.state) for trial in study.trials]


def chooser_over(policies, losses, labels=LABELS, rows=32, **keys):
    prior = Prior.of(GainTable.load(), "clean", make_corpus(TEXTS, labels, TextSettings()), rows)
    evidence = Evidence(np.full(50, 0.02), np.arange(50) // 10, prior, **keys)
    return Chooser([], [evidence]).over([Policy(sub_policies=()), *policies], np.array(losses))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    return folder, search(write_dataset(folder, test=TEST), out=folder / "run", trials=14, progress=False)


@pytest.fixture
def no_model(monkeypatch):
    monkeypatch.setattr(Encoder, "embed_tokens", lambda *_: pytest.fail("a model ran"))


def test_the_run_folder(finished):
    folder, result = finished
    saved = json.loads((folder / "run/result.json").read_text())
    assert saved == result.to_dict()
    assert (saved["rows"], saved["trials"], saved["metric"]) == (32, 14, "accuracy")
    assert len(trials(folder / "run")) == 14
    assert Policy.load(folder / "run/policy.json") == result.policy
    assert not any(row["text"] in (folder / "run/policy.json").read_text() for row in TRAIN)
    rows = read_jsonl(folder / "run/predictions.jsonl")
    right = {
        side: 100 * np.mean([np.array(row[side]) == row["label"] for row in rows]) for side in ("baseline", "policy")
    }
    assert (right["baseline"], right["policy"] - right["baseline"]) == pytest.approx((result.baseline, result.gain))


@on_cpu
def test_a_search_repeats_exactly_when_extended_in_a_new_process(finished, tmp_path):
    folder, _ = finished
    search(folder / "dataset.yaml", out=tmp_path, trials=12, progress=False)
    arguments = ["search", folder / "dataset.yaml", "--out", tmp_path, "--trials", "14"]
    printed = subprocess.run([sys.executable, "-m", "autoaug", *arguments], capture_output=True, check=True, text=True)
    assert trials(tmp_path) == trials(folder / "run")
    assert outcome(tmp_path) == outcome(folder / "run")
    assert f"Verdict: {outcome(tmp_path)['verdict']}." in printed.stdout


@on_cpu
def test_test_labels_do_not_reach_the_policy(finished, tmp_path):
    folder, result = finished
    wrong = [row | {"label": CLASSES[CLASSES.index(row["label"]) - 1]} for row in TEST]
    other = search(write_dataset(tmp_path, test=wrong), out=tmp_path / "run", trials=14, progress=False)
    assert (tmp_path / "run/policy.json").read_bytes() == (folder / "run/policy.json").read_bytes()
    assert other.baseline < result.baseline


@on_cpu
def test_evaluate_repeats_the_measurement_of_a_search(finished, command):
    folder, result = finished
    code, printed, _ = command("evaluate", folder / "run/policy.json", folder / "dataset.yaml", "--json")
    found = json.loads(printed)
    assert (code, found["baseline"], found["gain"]) == (0, result.baseline, result.gain)


def test_held_out_words_never_reach_the_training_rows(tmp_path, monkeypatch):
    marks = [f"zq{a * 3}{b * 3}" for a in "bcdfghjk" for b in "lmnp"]
    rows = [row | {"text": f"{mark} {row['text']} {mark}"} for row, mark in zip(TRAIN, marks, strict=True)]
    seen = []

    def check(made, held_out):
        planted = {text.split()[0] for text in held_out}
        assert planted <= set(marks)
        assert not planted & set(re.findall(r"\w+", " ".join(made).lower()))
        seen.append(len(made))

    def trainer(train, augment, held_out, seed):
        check(augment(train.texts * 50, train.labels * 50, seed=seed), held_out)
        return linear(train, augment, held_out, seed)

    def variants(self, chain, k, original=Proxy.variants):
        made = original(self, chain, k)
        check(made.texts, self._parts[k].held_out.texts)
        return made

    monkeypatch.setattr(Proxy, "variants", variants)
    (tmp_path / "pool.txt").write_text("\n".join([*POOL, *(row["text"].upper() for row in rows)]))
    dataset = write_dataset(tmp_path, rows, lexicon=LEXICON, unlabeled="pool.txt")
    # The slowest learn nothing from other rows.
    names = [name for name in TEXT_OPERATIONS if not name.startswith(("mlm", "back"))]
    space = space_file(tmp_path, {name: {"magnitude": 0.5} for name in names})
    search(dataset, space=space, trials=len(names) + 1, trainer=trainer, progress=False)
    for name in names:
        evaluate(one_step(name), dataset, trainer=trainer, progress=False)
    assert len(seen) > 5 * len(names)


def test_both_sides_take_equal_steps_on_the_same_rows(tmp_path, monkeypatch):
    steps, draws = {}, {}
    step, call = torch.optim.AdamW.step, Augmenter.__call__

    def counted(self):
        steps[self] = steps.get(self, 0) + 1
        return step(self)

    def recorded(self, texts, labels, *, seed, rows):
        draws.setdefault(seed, []).append(texts)
        return call(self, texts, labels, seed=seed, rows=rows)

    monkeypatch.setattr(torch.optim.AdamW, "step", counted)
    monkeypatch.setattr(Augmenter, "__call__", recorded)
    dataset = write_dataset(tmp_path, TRAIN + [TRAIN[0]] * 20, TEST, training={"steps": 3})
    evaluate(one_step("word_repeat"), dataset, seeds=2, progress=False)
    assert list(steps.values()) == [3] * 4
    assert [baseline == policy for baseline, policy in draws.values()] == [True, True]


@pytest.mark.parametrize("integers", [False, True])
def test_a_reloaded_policy_makes_the_rows_that_were_measured(tmp_path, monkeypatch, integers):
    def coded(rows):
        return [row | {"label": CLASSES.index(row["label"])} for row in rows] if integers else rows

    names = {"label_names": dict(enumerate(CLASSES))} if integers else {}
    dataset = write_dataset(tmp_path, coded(TRAIN), coded(TEST), protect=["app"], **names)
    steps = [{"op": op, "probability": 0.6, "magnitude": 0.5} for op in OPERATIONS if op != "lexicon_replace"]
    start = Policy.from_dict({"sub_policies": [[step] for step in steps if step["op"].startswith(("class", "word"))]})
    calls, call = [], Augmenter.__call__

    def recorded(self, texts, labels, **options):
        calls.append((texts, labels, options, call(self, texts, labels, **options)))
        return calls[-1][-1]

    monkeypatch.setattr(Chooser, "choice", lambda *_: 1)
    with monkeypatch.context() as patch:
        patch.setattr(Augmenter, "__call__", recorded)
        search(dataset, out=tmp_path / "run", start=start, trials=2, progress=False)
    train = coded(TRAIN)
    reloaded = Policy.load(tmp_path / "run/policy.json")
    augment = reloaded.fit([row["text"] for row in train], [row["label"] for row in train], dataset=dataset)
    # The last call makes the report's examples.
    measured = [entry for entry in calls[-9:-1] if entry[0] != entry[3]]
    assert len(measured) == 4
    assert all(augment(texts, labels, **options) == made for texts, labels, options, made in measured)


def test_an_operation_that_flips_labels_is_avoided(tmp_path, own_operations):
    @operation(rewrites=True, needs=("labels",))
    def mislead(rows):
        """Says what another class would."""
        return [f"I am so {CLASSES[CLASSES.index(label) - 1]}" for label in rows.labels]

    dataset = write_dataset(tmp_path, TRAIN + TEST, training={"steps": 8})
    result = search(dataset, space=space_file(tmp_path, ["mislead"]), progress=False)
    assert (result.policy.sub_policies, result.verdict, result.gain) == ((), "no gain", 0)


def test_a_reported_fold_has_no_say_in_its_own_policy():
    lucky = np.r_[np.full(10, -3.0), np.full(40, 0.02)]
    chooser = chooser_over([one_step("word_swap")], [np.full(50, 3.0), 3 + lucky])
    assert (chooser.choice(), chooser.choice(without=0), chooser.choice(without=1)) == (1, 0, 1)


def test_a_gain_on_noisy_rows_does_not_buy_a_loss_on_clean_ones():
    clean = np.arange(50) % 2 == 0
    losses = [np.full(50, 1.0), np.where(clean, 1.1, 0.6), np.where(clean, 0.95, 0.8)]
    policies = [one_step("keyboard_typo"), one_step("ocr_error")]
    unguarded = chooser_over(policies, losses)
    guarded = chooser_over(policies, losses, clean=(clean, unguarded.evidence[0].prior))
    assert unguarded.choice() == 1
    assert guarded.expected_gain(1) < min(0, guarded.expected_gain(2))


@pytest.mark.parametrize(
    ("loss", "labels", "rows", "choice"),
    [(1.2, LABELS, 32, 2), (0.02, LABELS, 32, 0), (1.2, LABELS, 3200, 0), (1.2, [0, 1, 2, 3] * 8, 32, 0)],
)
def test_when_the_folds_say_nothing_the_prior_decides(loss, labels, rows, choice):
    policies = [one_step("word_swap"), one_step("class_name", 1, 0.2)]
    assert chooser_over(policies, [np.full(50, loss)] * 3, labels, rows).choice() == choice


def test_the_prior_expects_more_of_keywords_where_classes_are_feelings_but_not_without_end():
    def expected(labels, share):
        prior = Prior.of(GainTable.load(), "clean", make_corpus(TEXTS, labels, TextSettings()), 32)
        return prior(one_step("class_keywords", 0.3, share), 1.0)[0]

    assert expected(LABELS, 0.4) > expected(["sport", "art", "law", "food"] * 8, 0.4) + 2
    assert expected(LABELS, 0.4) > expected(LABELS, 0.9)


def test_a_gain_on_a_subsample_counts_for_less_and_a_loss_does_not():
    def expected(saved, searched):
        losses = [np.full(50, 1.0), np.full(50, 1 - saved)]
        return chooser_over([one_step("word_swap")], losses, searched=searched).expected_gain(1)

    assert expected(0.2, searched=0.2) < expected(0.2, searched=1) / 2
    assert expected(-0.2, searched=0.2) == expected(-0.2, searched=1)


def test_a_search_starts_from_the_shipped_policy_or_the_users_table(finished, tmp_path):
    study = optuna.load_study(study_name=None, storage=f"sqlite:///{finished[0]}/run/study.db")
    tried = [trial.user_attrs["policy"]["sub_policies"] for trial in study.trials]
    assert all(Policy.load(file).to_dict()["sub_policies"] in tried for file in (ROOT / "policies").iterdir())
    own = one_step("word_swap", 0.2, 0.3)
    gains = {"names": ["up", "down"], "headroom": 0.5, "clean": {"swap": 9}, "robust": {"swap": 9}}
    table = {"rows_per_class": 10, "policies": {"swap": own.to_dict()}, "datasets": {"earlier": gains}}
    (tmp_path / "table.json").write_text(json.dumps(table))
    dataset = write_dataset(tmp_path, search={"prior": "table.json", "trials": 2, "folds": 2})
    assert search(dataset, out=tmp_path / "run", progress=False).policy.sub_policies == own.sub_policies


def test_several_datasets_get_one_policy_that_suits_all(tmp_path, command):
    coded = [row | {"label": CLASSES.index(row["label"])} for row in TEST[:40]]
    files = [write_dataset(tmp_path / "named", test=TEST), write_dataset(tmp_path / "coded", coded)]
    code, printed, said = command("search", *files, "--out", tmp_path / "run")
    result = outcome(tmp_path / "run")
    assert (code, result["rows"], result["measured_on"]) == (0, 72, "test and cross-validation")
    assert f"{files[1]}: Left out class_name" in said
    assert "class_name" not in (tmp_path / "run/policy.json").read_text()
    assert result["gain"] == pytest.approx(np.mean([result["breakdown"][str(file)]["gain"] for file in files]))
    assert all(f"{file}: baseline" in printed for file in files)
    assert {row["dataset"] for row in read_jsonl(tmp_path / "run/predictions.jsonl")} == set(map(str, files))
    assert "count twice" in command("search", files[0], files[0], "--out", tmp_path / "other")[2]


def test_the_robust_objective_also_scores_noisy_copies(tmp_path):
    def measured(**keys):
        dataset = write_dataset(tmp_path, test=TEST, **keys)
        return evaluate(one_step("keyboard_typo"), dataset, trainer=linear, out=tmp_path, progress=False)

    plain, robust = measured(), measured(objective="robust")
    clean, noisy = robust.breakdown["clean"], robust.breakdown["noisy"]
    assert (clean.baseline, clean.gain) == (plain.baseline, plain.gain)
    assert robust.gain == pytest.approx((clean.gain + noisy.gain) / 2)
    rows = read_jsonl(tmp_path / "evaluation-predictions.jsonl")
    assert [row["text"] for row in rows if not row["noisy"]] == [row["text"] for row in TEST]
    assert sum(a["text"] != b["text"] for a, b in zip(rows[:100], rows[100:], strict=True)) > 80
    found = search(write_dataset(tmp_path, objective="robust"), trainer=linear, progress=False)
    assert (found.measured_rows, list(found.breakdown)) == (64, ["clean", "noisy"])


def test_training_as_the_proxy_drops_poor_trials_after_two_folds(tmp_path):
    calls = []

    def trainer(rows, augment, held_out, seed):
        calls.append(seed)
        return linear(rows, augment, held_out, seed)

    dataset = write_dataset(tmp_path, test=TEST, space="taa", search={"proxy": "finetune", "folds": 4, "trials": 20})
    result = search(dataset, out=tmp_path / "run", trainer=trainer, progress=False)
    dropped = sum(state == optuna.trial.TrialState.PRUNED for *_, state in trials(tmp_path / "run"))
    assert (result.trials, dropped > 0) == (20, True)
    assert len(calls) == 4 * 20 - 2 * dropped + (8 if result.policy.steps else 1)


@on_cpu
def test_fine_tuned_trials_repeat_whatever_order_they_end_in(tmp_path):
    dataset = write_dataset(tmp_path, space="taa", training={"steps": 1}, search={"proxy": "finetune", "folds": 2})
    for out, counts in {"once": [11], "twice": [9, 11]}.items():
        for count in counts:
            search(dataset, out=tmp_path / out, trials=count, progress=False)
    assert sorted(map(str, trials(tmp_path / "once"))) == sorted(map(str, trials(tmp_path / "twice")))


def test_a_failed_trial_is_run_again_once_it_is_mended(tmp_path):
    def broken(*_):
        raise MemoryError("too little")

    dataset = write_dataset(tmp_path, space="taa", search={"proxy": "finetune", "folds": 2, "trials": 3})
    with pytest.raises(MemoryError):
        search(dataset, out=tmp_path / "run", trainer=broken, progress=False)
    assert search(dataset, out=tmp_path / "run", trainer=linear, progress=False).trials == 3


def test_bare_codes_other_languages_and_small_classes_are_explained(tmp_path):
    rows = [{"text": f"الطعام لذيذ {'جدا ' * n}", "label": n % 2} for n in range(8)] + [{"text": "نعم", "label": 2}]
    notes = " ".join(search(write_dataset(tmp_path, rows, language="ar"), trainer=linear, progress=False).notes)
    assert re.search(r"Left out class_name: .*label_names", notes)
    assert "synonym_replace, synonym_insert: each is for en text only" in notes
    assert "Left out keyboard_typo" in notes
    assert "never scored: 2" in notes


def test_a_large_dataset_is_subsampled_and_judged_on_rows_set_aside(tmp_path):
    sizes = []

    def trainer(rows, augment, held_out, seed):
        sizes.append((len(rows), len(held_out)))
        return linear(rows, augment, held_out, seed)

    dataset = write_dataset(tmp_path, TRAIN + TEST, search={"rows": 40, "folds": 2, "trials": 3}, metric="f1:angry")
    result = search(dataset, trainer=trainer, progress=False)
    assert (result.measured_on, result.metric, result.steps) == ("held-out rows", "f1:angry", None)
    assert set(sizes) == {(20, 20), (108, 24)}
    assert "subsample of 40 of the 132 rows" in " ".join(result.notes)


def test_a_time_limit_ends_the_search_and_two_steps_work(tmp_path):
    space = space_file(tmp_path, ["word_swap", "word_delete"], steps=2)
    assert search(write_dataset(tmp_path), minutes=0.05, space=space, trainer=linear, progress=False).trials >= 3


@pytest.mark.parametrize(("answer", "message"), [([[1.0]], r"shape \(1, 1\)"), (np.full((100, 4), -2.0), "softmax")])
def test_a_trainer_must_return_probabilities(tmp_path, answer, message):
    with pytest.raises(UserError, match=message):
        evaluate(one_step("word_swap"), write_dataset(tmp_path, test=TEST), trainer=lambda *_: answer, progress=False)


def test_a_folder_of_another_search_or_in_use_is_refused(finished, command, no_model):
    folder, _ = finished
    before = (folder / "run/policy.json").read_bytes()
    code, _, error = command("search", folder / "dataset.yaml", "--out", folder / "run", "--seed", 1)
    assert (code, "other seed" in error) == (2, True)
    with filelock.FileLock(folder / "run/.lock"):
        assert "another search" in command("search", folder / "dataset.yaml", "--out", folder / "run")[2]
    assert (folder / "run/policy.json").read_bytes() == before


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"space": "defualt"}, "Did you mean 'default'"),
        ({"space": "space.yaml"}, "Did you mean 'word_swap'"),
        ({"group": "label"}, "different groups"),
        ({"label": "\x1b[31m[red]"}, r"no column '\x1b[31m[red]'"),
    ],
)
def test_mistakes_exit_with_2_before_any_model_runs(tmp_path, command, no_model, keys, message):
    space_file(tmp_path, ["word_swp"])
    code, printed, error = command("search", write_dataset(tmp_path, **keys), "--out", tmp_path / "run")
    assert (code, printed, error.count("Error")) == (2, "", 1)
    assert message in error
    assert not (tmp_path / "run").exists()


def test_a_damaged_study_gets_a_message(tmp_path, command):
    (tmp_path / "study.db").write_text("junk " * 100)
    code, _, error = command("search", write_dataset(tmp_path), "--out", tmp_path)
    assert (code, "study.db cannot be opened" in error) == (2, True)
