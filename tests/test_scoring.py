from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import LABELS, TEST, TEXTS
from sklearn import metrics
from transformers import AutoConfig, AutoModel, AutoTokenizer

from autoaug import Policy, UserError
from autoaug.data.config import Training
from autoaug.data.settings import DEFAULT_MODEL
from autoaug.data.split import Split
from autoaug.models.encoder import Encoder
from autoaug.models.workers import run_all
from autoaug.policy import NO_AUGMENTATION
from autoaug.scoring.comparison import Predictions, compare
from autoaug.scoring.finetune import fine_tune
from autoaug.scoring.metrics import Metric
from autoaug.scoring.proxy import chains
from autoaug.scoring.recipe import Recipe

ACCURACY = Metric("accuracy", None, "accuracy")
TRAIN = Split(TEXTS, LABELS, sorted(set(LABELS)))


@pytest.mark.parametrize(
    ("name", "target", "reference"),
    [
        ("accuracy", None, metrics.accuracy_score),
        ("macro_f1", None, lambda a, b: metrics.f1_score(a, b, average="macro")),
        ("weighted_f1", None, lambda a, b: metrics.f1_score(a, b, average="weighted")),
        ("f1", 2, lambda a, b: metrics.f1_score(a == 2, b == 2)),
        ("recall", 2, lambda a, b: metrics.recall_score(a == 2, b == 2)),
    ],
)
def test_metrics_agree_with_scikit_learn(name, target, reference):
    rng = np.random.default_rng(0)
    truth, predicted = rng.choice([0, 0, 0, 2, 4], 200), rng.choice([0, 1, 2], 200)
    assert Metric(name, target, name)(truth, predicted) == pytest.approx(100 * reference(truth, predicted))


def simulated(rng, gain, rows, seeds=4, seed_noise=0.02):
    """Rows of varying difficulty, and models whose skill varies by seed."""
    difficulty = rng.random(rows)

    def side(skill):
        luck = np.where(rng.random((seeds, rows)) < 0.3, rng.random((seeds, rows)), difficulty)
        return (luck > skill + rng.normal(0, seed_noise, (seeds, 1))).astype(int)

    zeros = np.zeros(rows, int)
    return Predictions(zeros, np.arange(rows), zeros, side(0.6), side(0.6 + gain / 100))


@pytest.mark.parametrize(("rows", "seed_noise"), [(100, 0.0), (1000, 0.03)])
def test_the_interval_holds_the_true_gain_under_row_or_seed_noise(rows, seed_noise):
    rng = np.random.default_rng(0)
    intervals = [compare(ACCURACY, simulated(rng, 3, rows, seed_noise=seed_noise)).interval for _ in range(60)]
    assert sum(low <= 3 <= high for low, high in intervals) >= 54


@pytest.mark.parametrize(("gain", "rows", "verdict"), [(15, 500, "helps"), (-15, 500, "no gain"), (2, 30, "unclear")])
def test_verdicts(gain, rows, verdict):
    assert compare(ACCURACY, simulated(np.random.default_rng(0), gain, rows, seed_noise=0)).verdict == verdict


def test_agreeing_on_a_few_rows_settles_nothing():
    zeros = np.zeros(20, int)
    found = compare(ACCURACY, Predictions(zeros, np.arange(20), np.arange(20) % 5, zeros[None], zeros[None]))
    assert (found.verdict, found.gain) == ("unclear", 0)
    assert found.rows_to_settle > 20


@pytest.mark.parametrize(("gain", "rows", "least_kept", "most_kept"), [(10, 30, 0, 0.7), (30, 600, 0.9, 1)])
def test_a_cross_validated_gain_is_drawn_toward_zero_by_its_noise(gain, rows, least_kept, most_kept):
    tested = simulated(np.random.default_rng(1), gain, rows, seeds=1, seed_noise=0)
    plain, folded = compare(ACCURACY, tested), compare(ACCURACY, replace(tested, part=np.arange(rows) % 5))
    assert least_kept < folded.gain / plain.gain < most_kept
    assert folded.interval[0] < folded.gain < folded.interval[1]
    assert folded.verdict == plain.verdict


def test_draws_pass_over_rows_or_classes_evenly():
    rows = Split(list("abcdefghij"), [0] * 9 + [1], [0, 1])
    assert np.bincount(Recipe(10, None, 16, 128, False).draws(rows, 0)).tolist() == [16] * 10
    assert np.bincount(rows.targets[Recipe(10, None, 16, 128, True).draws(rows, 0)]).tolist() == [80, 80]


def test_the_proxy_weighs_chains_as_a_policy_draws_them():
    step = {"op": "word_delete", "probability": 0.5, "magnitude": 0.1}
    found = chains(Policy.from_dict({"sub_policies": [[step, step | {"op": "word_swap", "probability": 0.2}], []]}))
    by_ops = {("delete" in chain, "swap" in chain): chance for chain, chance in found.items()}
    assert by_ops == pytest.approx({(False, False): 0.7, (True, False): 0.2, (False, True): 0.05, (True, True): 0.05})


def test_fine_tuning_learns():
    recipe = Recipe.for_rows(len(TRAIN), Training(steps=15), balanced=False)
    held_out = Split([row["text"] for row in TEST], [row["label"] for row in TEST], TRAIN.classes)
    found = fine_tune(DEFAULT_MODEL, recipe, TRAIN, NO_AUGMENTATION.fit([]), held_out.texts, 0, lambda: None)
    assert ACCURACY(held_out.targets, found.argmax(1)) > 45


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "mpnet", "electra", "modernbert", "t5"])
def test_any_encoder_trains_and_gives_the_vectors_of_a_plain_call(tmp_path, family):
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    torch.manual_seed(0)
    model = AutoModel.from_config(AutoConfig.for_model(family, vocab_size=len(tokenizer), pad_token_id=0, **sizes))
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    plain = (model.encoder if family == "t5" else model).eval()
    with torch.no_grad():
        expected = torch.cat([plain(input_ids=torch.tensor([tokenizer(t).input_ids]))[0].mean(1) for t in TEXTS])
    found = Encoder(str(tmp_path)).embed(TEXTS, 128).cpu()
    assert torch.cosine_similarity(found, expected).min() > 0.999
    long = Encoder(str(tmp_path)).embed(["word " * 600, "word " * 300, "ok"], 10_000)
    assert long.isfinite().all()
    recipe = Recipe(2, None, 16, 128, False)
    assert fine_tune(str(tmp_path), recipe, TRAIN, NO_AUGMENTATION.fit([]), TEXTS, 0, lambda: None).shape == (32, 4)


def test_a_failed_job_is_raised_and_torch_keeps_its_threads():
    threads = torch.get_num_threads()
    assert run_all(lambda _: torch.get_num_threads(), range(4)) == [1] * 4
    with pytest.raises(ZeroDivisionError):
        run_all(lambda n: 1 / n, [1, 0, 2])
    assert torch.get_num_threads() == threads


def test_running_out_of_memory_makes_the_batch_smaller_and_keeps_the_result(monkeypatch):
    def trained():
        recipe = Recipe(3, None, 16, 128, False)
        return fine_tune(DEFAULT_MODEL, recipe, TRAIN, NO_AUGMENTATION.fit([]), TEXTS, 0, lambda: None)

    def vectors(self, rows, *arguments, original=Encoder.vectors):
        calls.append(len(rows))
        # The fourth call fails too, when part of a step's gradient has been added already.
        if len(rows) > room or len(calls) == 4:
            raise torch.OutOfMemoryError
        return original(self, rows, *arguments)

    monkeypatch.setattr("autoaug.models.encoder.has_bf16", lambda: False)
    roomy, calls, room = trained(), [], 5
    monkeypatch.setattr(Encoder, "vectors", vectors)
    assert trained() == pytest.approx(roomy, abs=1e-3)
    assert calls[:5] == [16, 8, 4, 4, 2]
    room = 0
    with pytest.raises(UserError, match="max_length"):
        trained()
