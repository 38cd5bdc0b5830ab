"""What every operation inside the model must do, on a real encoder."""

import copy
import pickle

import numpy as np
import pytest
import torch
from conftest import FEATURES, LABELS, POOL, TEST, TEXTS, linear, one_step, read_csv, space_file, write_dataset
from torch.nn.functional import cross_entropy
from transformers import AutoModelForSequenceClassification, AutoTokenizer, TrainingArguments

from autoaug import AugmentedDataset, FeatureLoss, FeatureTrainer, Policy, UserError, evaluate, search
from autoaug.data.settings import DEFAULT_MODEL

CLASSES = sorted(set(LABELS))
SOME, TARGETS = TEXTS[::4], [CLASSES.index(label) for label in LABELS[::4]]
VARIANTS = [(op, {}) for op in FEATURES] + [("mixup", {"at": at}) for at in ("embeddings", "hidden")]
VARIANTS += [("hidden_mask", {"kind": "mix", "over": "tokens"}), ("hidden_mask", {"kind": "cut", "over": "channels"})]


def policy_of(op, magnitude=0.5, probability=1.0, *, swap=False, **options):
    step = {"op": op, "probability": probability, "magnitude": magnitude, "options": options}
    first = [{"op": "word_swap", "probability": 1, "magnitude": 0.5}] * swap
    return Policy.from_dict({"sub_policies": [[*first, step]]})


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(DEFAULT_MODEL)


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(DEFAULT_MODEL, num_labels=4, num_hidden_layers=2).eval()
    # A head that is sure of itself, as a trained one is.
    model.classifier.weight.data *= 100
    model.classifier.bias.data[0] = 4
    return model


@pytest.fixture
def forward(model, tokenizer):
    return lambda texts: model(**tokenizer(texts, padding=True, return_tensors="pt")).logits


@pytest.mark.parametrize(("op", "options"), VARIANTS)
def test_the_contract(model, forward, op, options):
    def loss(*arguments, seed=0):
        augment = pickle.loads(pickle.dumps(policy_of(op, *arguments, swap=True, **options).fit(TEXTS, unlabeled=POOL)))
        return FeatureLoss(augment, model, forward)(SOME, TARGETS, seed=seed)

    swapped = policy_of(op, swap=True).text_only().fit([])(SOME)
    plain, state = cross_entropy(forward(swapped), torch.tensor(TARGETS)).item(), torch.get_rng_state()
    assert loss(0.0).item() == loss(0.5, 0.0).item() == pytest.approx(plain)
    found = loss()
    assert loss().item() == found.item() != pytest.approx(plain)
    assert torch.equal(torch.get_rng_state(), state)
    gradient = torch.autograd.grad(found, model.base_model.encoder.layer[0].output.dense.weight)[0]
    assert 0 < gradient.norm() < torch.inf
    # Nothing stays hooked, and no gradient of the extra passes is left in the model.
    assert cross_entropy(forward(swapped), torch.tensor(TARGETS)).item() == plain
    assert all(parameter.grad is None for parameter in model.parameters())
    with pytest.raises(UserError, match=op):
        policy_of(op).fit([])(SOME)


@pytest.mark.parametrize("op", ["token_cutoff", "span_cutoff", "feature_cutoff"])
def test_cutoffs_erase_their_share_of_the_rows_that_they_run_on(model, tokenizer, forward, op):
    seen = []
    with model.base_model.embeddings.LayerNorm.register_forward_pre_hook(lambda _, given: seen.append(given[0])):
        forward(POOL)
        FeatureLoss(policy_of(op, 0.3, 0.5).fit([]), model, forward)(POOL, [0] * 100)
    real = tokenizer(POOL, padding=True, return_tensors="pt").attention_mask[:, 1:].bool()
    erased = (seen[0] != seen[1]).float().mean(2)[:, 1:] * real
    shares = erased.sum(1) / real.sum(1)
    assert (shares > 0).float().mean() == pytest.approx(0.5, abs=0.15)
    assert shares[shares > 0].mean() == pytest.approx(0.3, abs=0.05)


def test_labels_are_blended_with_their_rows_and_smoothed_only_where_a_row_changed(model, forward):
    def perturbed(policy, texts):
        steps = FeatureLoss(policy.fit([]), model, forward)
        return steps.perturbed(texts, range(len(texts)), np.arange(len(texts)), 0, None, cross_entropy)[:2]

    logits, wanted = perturbed(policy_of("mixup", 1), SOME[:4])
    assert wanted.diag().max() < 1
    assert torch.allclose(logits, wanted @ forward(SOME[:4]), atol=1e-3)
    _, wanted = perturbed(policy_of("label_smooth", 0.4, swap=True), ["Thanks", TEXTS[0]])
    assert wanted.flatten().tolist() == pytest.approx([1, 0, 0, 0, 0.1, 0.7, 0.1, 0.1])


def test_an_adversarial_step_raises_the_loss_more_than_noise_of_its_size(model, forward):
    losses = [
        FeatureLoss(policy_of(op, 0.02).fit([]), model, forward)(SOME, TARGETS)
        for op in ("adversarial", "embedding_noise")
    ]
    plain = cross_entropy(forward(SOME), torch.tensor(TARGETS))
    assert losses[0] - plain > 5 * abs(losses[1] - plain)


def test_consistency_reads_the_pool(model, forward):
    seen = []
    augment = policy_of("consistency").fit(TEXTS, unlabeled=POOL + TEXTS)
    FeatureLoss(augment, model, lambda texts: seen.append(texts) or forward(texts))(SOME, TARGETS)
    assert seen[1][:8] == SOME
    assert len(seen[1]) == 16 and set(seen[1][8:]) <= set(POOL)


def test_a_trainer_learns_with_them_and_evaluates_without(model, tokenizer, tmp_path):
    rows = [{"text": text, "label": target} for text, target in zip(SOME, TARGETS, strict=True)]
    trainer = FeatureTrainer(
        copy.deepcopy(model),
        TrainingArguments(tmp_path, max_steps=25, learning_rate=3e-5, save_strategy="no", disable_tqdm=True),
        train_dataset=AugmentedDataset(rows, policy_of("hidden_mask", 0.1, swap=True), tokenizer=tokenizer),
        eval_dataset=[{**tokenizer(row["text"]), "label": row["label"]} for row in rows],
        processing_class=tokenizer,
    )
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] == trainer.evaluate()["eval_loss"] < 0.8 * before


def test_apply_names_them_unless_told_to_leave_them_out(tmp_path, command):
    policy_of("mixup", swap=True).save(tmp_path / "policy.json")
    arguments = ["apply", tmp_path / "policy.json", write_dataset(tmp_path).with_name("train.jsonl")]
    code, _, error = command(*arguments, "--out", tmp_path / "out.csv")
    assert (code, "'mixup'" in error, "--text-only" in error, (tmp_path / "out.csv").exists()) == (2, True, True, False)
    command(*arguments, "--out", tmp_path / "out.csv", "--text-only", "--no-originals")
    assert [row["text"] for row in read_csv(tmp_path / "out.csv")] == one_step("word_swap").fit([])(TEXTS)


def test_the_proxy_and_the_fine_tuning_feel_them(tmp_path):
    (tmp_path / "pool.txt").write_text("\n".join(POOL))
    dataset = write_dataset(tmp_path, unlabeled="pool.txt")
    names = [name for name in FEATURES if name != "label_smooth"]
    space = space_file(tmp_path, {name: {"magnitude": 0.5} for name in names})
    search(dataset, space=space, trials=len(names) + 1, out=tmp_path / "run", progress=False)
    import optuna

    trials = optuna.load_study(study_name=None, storage=f"sqlite:///{tmp_path}/run/study.db").trials
    assert len({round(sum(trial.user_attrs["losses"]), 3) for trial in trials}) == len(names) + 1
    dataset = write_dataset(tmp_path, test=TEST, training={"steps": 3})
    assert evaluate(policy_of("token_cutoff", 1), dataset, seeds=1, progress=False).gain < -5
    with pytest.raises(UserError, match="your trainer"):
        search(dataset, space=space_file(tmp_path, ["mixup"]), trainer=linear, progress=False)
