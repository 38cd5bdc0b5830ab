"""A search from start to end: explore, confirm, choose, report."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import filelock
import numpy as np

from autoaug.data.dataset import load_dataset
from autoaug.documents import StrPath, digest, write_json
from autoaug.errors import UserError
from autoaug.policy import NO_AUGMENTATION, Policy
from autoaug.progress import progress_bar
from autoaug.scoring.loss import Floats, calibrated_losses
from autoaug.scoring.measuring import TEST_SEEDS, Measurement, measure, training_seed
from autoaug.scoring.trainings import Trainer, Training, Trainings
from autoaug.tuning.choice import SHORTLIST, Evidence
from autoaug.tuning.exploring import Explorer
from autoaug.tuning.plan import Plan, make_plan
from autoaug.tuning.result import Result
from autoaug.tuning.setting import Setting, check_count
from autoaug.tuning.space import Space
from autoaug.tuning.study import Study, stored_study

DEFAULT_TRIALS = 100


def search(
    dataset: StrPath,
    *,
    out: StrPath | None = None,
    seed: int = 0,
    trials: int | None = None,
    minutes: float | None = None,
    space: StrPath | None = None,
    start: Policy | StrPath | None = None,
    trainer: Trainer | None = None,
    progress: bool = True,
) -> Result:
    """Finds the policy with the best expected gain on a dataset.yaml, and measures it on rows that had no say.

    `out` names the run folder; the same call again resumes it. `trials`, `minutes` and `space` override the
    file's. `start` is a policy to try first. `trainer` takes the place of the built-in fine-tuning.
    """
    started = time.monotonic()
    check_count("trials", trials, 1)
    check_count("minutes", minutes, 0.01)
    data = load_dataset(dataset)
    if trials is None and minutes is None:
        trials, minutes = data.config.search.trials, data.config.search.minutes
    trials = trials or (None if minutes else DEFAULT_TRIALS)
    asked = Space.load(space or data.config.space)
    first = start if start is None or isinstance(start, Policy) else Policy.load(start)

    with progress_bar(progress) as bar, ExitStack() as stack:
        plan = make_plan(Setting(data, bar, seed, started), asked, first)
        folder = stack.enter_context(_run_folder(out))
        study = Study(stack.enter_context(stored_study(folder, _identity(plan, trainer))), plan.space, seed)
        run = _Search(plan, study, Trainings(trainer, bar, folder / "trainings"), own_trainer=trainer is not None)
        evidence = run.gather(trials, started + 60 * minutes if minutes else math.inf)
        chosen = study.policies[evidence.choice()]
        measurement = run.measure(chosen, evidence)

        policy = chosen.model_copy(update={"protect": plan.settings.protect, "provenance": _provenance(plan, study)})
        steps = None if trainer else plan.final_recipe.steps
        result = plan.setting.result(policy, measurement, plan.measured_on, steps, len(study))
        policy.save(folder / "policy.json")
        measurement.save_predictions(folder / "predictions.jsonl")
        write_json(folder / "result.json", result.to_dict())
    return result


class _Search:
    def __init__(self, plan: Plan, study: Study, trainings: Trainings, *, own_trainer: bool) -> None:
        self._plan, self._study, self._trainings, self._own_trainer = plan, study, trainings, own_trainer
        self._bar = plan.setting.progress

    def gather(self, trials: int | None, deadline: float) -> Evidence:
        """Explores with the proxy, then confirms the best few by real training."""
        plan, bar = self._plan, self._bar
        each_policy = len(plan.parts) * plan.recipe.steps
        final = 2 * TEST_SEEDS * plan.final_recipe.steps if plan.final else plan.recipe.steps
        # The bar counts optimiser steps, and exploring takes about as long as confirming one policy.
        bar.plan((SHORTLIST + 2) * each_policy + final)
        bar.stage("Loading the model")
        explorer = Explorer(plan, self._study)
        bar.stage("Training the baseline")
        # The baseline comes first, because its pace tells how much time the later trainings will need.
        before = time.monotonic()
        [baseline] = self._confirm([NO_AUGMENTATION])
        pace = (time.monotonic() - before) / each_policy
        places = SHORTLIST
        while places > 1 and time.monotonic() + pace * ((places + 1) * each_policy + final) > deadline:
            places -= 1
        reserve = pace * (places * each_policy + final)
        if time.monotonic() + reserve > deadline:
            plan.setting.note("The minutes are too few for the trainings that a verdict needs, so this takes longer.")

        bar.stage("Exploring policies")
        explorer.run(trials, deadline - reserve, work=each_policy)
        evidence = Evidence(
            self._study.policies, self._study.losses, plan.weights, plan.prior, places, self._own_trainer
        )
        bar.stage("Confirming the best")
        shortlist = evidence.shortlist()
        bar.plan(len(shortlist) * each_policy + final)
        confirmed = self._confirm([self._study.policies[n] for n in shortlist])
        evidence.trained |= {0: baseline, **dict(zip(shortlist, confirmed, strict=True))}
        return evidence

    def measure(self, chosen: Policy, evidence: Evidence) -> Measurement:
        plan, setting = self._plan, self._plan.setting
        self._bar.stage("Measuring the gain")
        if plan.final:
            self._bar.plan((2 if chosen.steps else 1) * TEST_SEEDS * plan.final_recipe.steps)
            return measure(
                self._trainings,
                [chosen],
                [plan.final],
                plan.final_recipe,
                setting.metric,
                setting.seed,
                TEST_SEEDS,
            )
        # Each fold is scored with the policy that the other folds choose, so the choice cannot flatter the gain.
        fold = np.arange(len(plan.parts)).repeat([len(part.held_out) for part in plan.parts])
        policies = [
            self._study.policies[evidence.choice(fold != k)] if chosen.steps else chosen for k in range(len(plan.parts))
        ]
        return measure(self._trainings, policies, plan.parts, plan.recipe, setting.metric, setting.seed, 1)

    def _confirm(self, policies: list[Policy]) -> list[Floats]:
        """Each policy's held-out losses after real training on every fold."""
        plan = self._plan
        seeds = [training_seed(plan.setting.seed, 0, k) for k in range(len(plan.parts))]
        trainings = [
            Training(policy, part, plan.recipe, seed)
            for policy in policies
            for part, seed in zip(plan.parts, seeds, strict=True)
        ]
        results = iter(self._trainings.run(trainings))
        pooled = [np.concatenate([next(results) for _ in plan.parts]) for _ in policies]
        return [calibrated_losses(np.log(np.maximum(p, 1e-9)), plan.targets, plan.weights) for p in pooled]


@contextmanager
def _run_folder(out: StrPath | None) -> Iterator[Path]:
    if out is None:
        with TemporaryDirectory() as scratch:
            yield Path(scratch)
        return
    folder = Path(out)
    if folder.is_file():
        raise UserError(f"{folder}: this is a file. Name a folder with --out.")
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / "policy.json").exists() and not (folder / "study.db").exists():
        raise UserError(
            f"{folder}: this holds a policy.json that a search would replace. Name another folder with --out."
        )
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(f"{folder}: another search is running here. Wait, or name another folder with --out.") from None
    with lock:
        yield folder


def _identity(plan: Plan, trainer: Trainer | None) -> dict[str, object]:
    """All that the result depends on but the test rows, under the names that a refusal gives."""
    config = plan.setting.dataset.config
    return {
        "training rows": plan.rows.digest,
        "seed": plan.setting.seed,
        "space": digest(plan.space.model_dump()),
        "starting policy": plan.start and digest(plan.start.to_dict()["sub_policies"]),
        "settings": digest([plan.settings.model_dump(), config.training.model_dump(), config.search.folds]),
        "metric": plan.setting.metric.title,
        "trainer": trainer and getattr(trainer, "__name__", type(trainer).__name__),
    }


def _provenance(plan: Plan, study: Study) -> dict[str, object]:
    """Nothing here comes from the test rows or the clock, so the same search writes the same file."""
    model, train = plan.settings.model, plan.setting.dataset.train
    return {
        "autoaug": version("autoaug"),
        "model": Path(model).name if Path(model).is_absolute() else model,
        "metric": plan.setting.metric.title,
        "data": train.digest,
        "rows": len(train),
        "classes": len(train.classes),
        "seed": plan.setting.seed,
        "trials": len(study),
    }
