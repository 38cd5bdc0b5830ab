"""What a search is compared with: EDA, a random policy, Text AutoAugment's procedure, SetFit and a stock Trainer."""

import random
import time
from tempfile import TemporaryDirectory

import numpy as np
import optuna
import torch
from common import Row, accuracies, part_of

from autoaug.data.settings import DEFAULT_MODEL
from autoaug.models.workers import has_bf16
from autoaug.ops import find_operation
from autoaug.policy import Policy, Step
from autoaug.scoring.recipe import Recipe
from autoaug.scoring.trainings import Training
from autoaug.tuning.space import Space

# Wei and Zou's advice for small sets is many copies of each row, with a tenth of the words edited or fewer.
EDA = Policy(
    sub_policies=tuple(
        (Step(op=op, probability=0.9, magnitude=0.1),)
        for op in ("synonym_replace", "synonym_insert", "word_swap", "word_delete")
    )
)
TAA_TRIALS = 30


def random_policy(seed: str) -> Policy:
    space, rng = Space.load("default"), random.Random(seed)
    names = [name for name in space.operations if set(find_operation(name).needs) <= {"labels", "names", "model"}]
    point = {}
    for slot in space.slots:
        point |= {f"op_{slot}": rng.choice(names), f"probability_{slot}": rng.randint(1, 10) / 10}
        point[f"level_{slot}"] = rng.randrange(space.levels)
    return space.policy(point)


def text_autoaugment(train: list[Row], recipe: Recipe) -> Policy:
    """TPE over taa.yaml, one fine-tune for each trial, accuracy on a held-out half, and the best three merged."""
    by_class = sorted(train, key=lambda row: row["label"])
    part, space = part_of(by_class[::2], by_class[1::2]), Space.load("taa")

    def accuracy(trial: optuna.Trial) -> float:
        for slot in space.slots:
            trial.suggest_categorical(f"op_{slot}", list(space.operations))
            trial.suggest_float(f"probability_{slot}", 0, 1)
            trial.suggest_int(f"level_{slot}", 0, space.levels - 1)
        return accuracies([Training(space.policy(trial.params), part, recipe, seed=0)])[0][0]

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(accuracy, n_trials=TAA_TRIALS)
    best = sorted(study.trials, key=lambda trial: -trial.value)[:3]
    return Policy(sub_policies=tuple(steps for trial in best for steps in space.policy(trial.params).sub_policies))


def setfit_accuracy(train: list[Row], test: list[Row]) -> float:
    """The paper's 20 pairs of each kind for each row, up to 200 steps, at our precision; otherwise the defaults."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(DEFAULT_MODEL)
    with TemporaryDirectory() as scratch:
        steps = min(200, 40 * len(train) // 16)
        arguments = TrainingArguments(scratch, num_iterations=20, max_steps=steps, save_strategy="no", report_to="none")
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16(), cache_enabled=False):
            Trainer(model, arguments, train_dataset=Dataset.from_list(train)).train()
    predicted = model.predict([row["text"] for row in test])
    return 100 * float(np.mean([label == row["label"] for label, row in zip(predicted, test, strict=True)]))


def stock_trainer_seconds(train: list[Row], seed: int) -> float:
    """Of the 60 steps of 16 alone, on all cores: loading and scoring are not counted."""
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

    classes = sorted({row["label"] for row in train})
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    model = AutoModelForSequenceClassification.from_pretrained(DEFAULT_MODEL, num_labels=len(classes))
    rows = [
        {**tokenizer(r["text"], truncation=True, max_length=128), "label": classes.index(r["label"])} for r in train
    ]
    with TemporaryDirectory() as scratch:
        quiet = {"save_strategy": "no", "disable_tqdm": True}
        arguments = TrainingArguments(scratch, max_steps=60, per_device_train_batch_size=16, seed=seed, **quiet)
        trainer = Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
        start = time.perf_counter()
        trainer.train()
    return time.perf_counter() - start
