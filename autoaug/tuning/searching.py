"""A search from start to end: explore, confirm, choose, report."""

import math
import os
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, nullcontext

import numpy as np

from autoaug.data.dataset import load_dataset
from autoaug.documents import StrPath, write_json
from autoaug.errors import UserError
from autoaug.policy import NO_AUGMENTATION, Policy
from autoaug.progress import progress_bar
from autoaug.scoring.measuring import TEST_SEEDS, measure
from autoaug.scoring.scorer import Scorer
from autoaug.scoring.trainings import Trainer, Trainings
from autoaug.tuning.choice import Chooser
from autoaug.tuning.exploring import Explorer, Start, on_this_machine, starting_points
from autoaug.tuning.folder import identity, provenance, run_folder
from autoaug.tuning.plan import Plan, make_plan, usable_space
from autoaug.tuning.result import Outcome, Result, save_predictions
from autoaug.tuning.setting import Setting, check_count
from autoaug.tuning.space import Space
from autoaug.tuning.study import Study, stored_study

DEFAULT_TRIALS = 100
# How many of the latest trials a proposal ignores. They may still be running, and waiting would idle the workers.
_LEAST_WINDOW, _WINDOW_PER_SLOT = 8, 3


def search(
    dataset: StrPath | Sequence[StrPath],
    *,
    out: StrPath | None = None,
    seed: int = 0,
    trials: int | None = None,
    minutes: float | None = None,
    space: StrPath | None = None,
    start: Policy | StrPath | None = None,
    trainer: Trainer | None = None,
    ray: str | None = None,
    progress: bool = True,
) -> Result:
    """Finds the policy with the best expected gain on a dataset.yaml, and measures it on rows that had no say.

    Given several files, it finds one policy for all. `out` names the run folder; the same call again resumes it.
    `trials`, `minutes` and `space` override the first file's. `start` is a policy to try first. `trainer` takes
    the place of the built-in fine-tuning. `ray` is the address of a Ray cluster to work on, or "auto".
    """
    started = time.monotonic()
    check_count("trials", trials, 1)
    check_count("minutes", minutes, 0.01)
    datasets = [load_dataset(path) for path in ([dataset] if isinstance(dataset, str | os.PathLike) else dataset)]
    if not datasets:
        raise UserError("The list of datasets is empty. Give at least one dataset.yaml.")
    if len({data.train.digest for data in datasets}) < len(datasets):
        raise UserError("Two of the datasets have the same training rows, which would count twice. Give each once.")
    config = datasets[0].config
    if trials is None and minutes is None:
        trials, minutes = config.search.trials, config.search.minutes
    trials = trials or (None if minutes else DEFAULT_TRIALS)
    asked = Space.load(space or config.space)
    first = start if start is None or isinstance(start, Policy) else Policy.load(start)

    with progress_bar(progress) as bar, ExitStack() as stack:
        settings = [Setting(data, bar, seed, f"{data.path}: " if len(datasets) > 1 else "") for data in datasets]
        plans = [make_plan(setting, first) for setting in settings]
        for plan in plans:
            asked = usable_space(plan, asked)
        cluster = None
        if ray is not None:
            from autoaug.cluster.joining import joined

            cluster = stack.enter_context(joined(ray, config.search, {plan.settings.model for plan in plans}, trainer))
            bar.say(f"The cluster has room for {cluster.slots} trials at once.")
        folder = stack.enter_context(run_folder(out))
        stored = stack.enter_context(stored_study(folder, identity(plans, asked, first, trainer)))
        scorer = Scorer([plan.scored for plan in plans], config.search.proxy == "finetune", trainer)
        run = _Search(plans, scorer, Trainings(trainer, bar, folder / "trainings", cluster))
        deadline = run.prepare(started + 60 * (minutes or math.inf))
        with nullcontext((cluster, cluster.slots)) if cluster else on_this_machine(scorer) as (executor, slots):
            study = Study(stored, asked, seed, window=max(_LEAST_WINDOW, _WINDOW_PER_SLOT * slots))
            # On a cluster a few trials wait their turn, so that no worker waits for the driver.
            at_once = slots + (slots // 4 + 1 if cluster else 0)
            run.explore(study, starting_points(asked, plans, first), executor, at_once, trials or math.inf, deadline)
        chosen = run.choose()
        outcomes = run.measure(chosen)

        finished = sum(not trial.error for trial in study.trials.values())
        protect = tuple(term for term in plans[0].settings.protect if all(term in p.settings.protect for p in plans))
        policy = chosen.model_copy(update={"protect": protect, "provenance": provenance(plans, finished)})
        result = Result.of(policy, outcomes, finished, started)
        policy.save(folder / "policy.json")
        save_predictions(outcomes, folder / "predictions.jsonl")
        write_json(folder / "result.json", result.to_dict())
    return result


class _Search:
    def __init__(self, plans: Sequence[Plan], scorer: Scorer, trainings: Trainings) -> None:
        self._plans, self._scorer, self._trainings = plans, scorer, trainings
        self._bar, own = plans[0].setting.progress, scorer.trainer is not None
        # The proxy says less about a user's model, so more is left for training to settle.
        self._chooser = Chooser([], [plan.evidence(own_trainer=own) for plan in plans], places=3 if own else 2)
        # The bar counts optimiser steps.
        self._each_policy = sum(len(plan.parts) * plan.recipe.steps for plan in plans)
        self._final = sum((2 * TEST_SEEDS if plan.final else 1) * plan.final_recipe.steps for plan in plans)

    def prepare(self, deadline: float) -> float:
        """When exploring must end for the later trainings to fit, going by the pace of the baseline's."""
        if deadline == math.inf:
            return deadline
        self._bar.stage("Training the baseline")
        before, chooser = time.monotonic(), self._chooser
        self._confirm({0: NO_AUGMENTATION})
        pace = (time.monotonic() - before) / self._each_policy

        def last_moment(policies: int) -> float:
            return deadline - pace * (policies * self._each_policy + self._final)

        while chooser.places > 1 and time.monotonic() > last_moment(chooser.places + 1):
            chooser.places -= 1
        if time.monotonic() > last_moment(chooser.places):
            self._plans[0].setting.note(
                "The minutes are too few for the trainings that a verdict needs, so this takes longer."
            )
        return last_moment(chooser.places)

    def explore(
        self, study: Study, starts: Sequence[Start], executor: Executor, at_once: int, trials: float, deadline: float
    ) -> None:
        began, shown, bar = time.monotonic(), 0.0, self._bar
        # With the proxy, all trials together take about as long as confirming one policy.
        work = self._each_policy * (min(trials, DEFAULT_TRIALS) if self._scorer.by_training else 1)

        def on_trial() -> None:
            nonlocal shown
            done = min(1, max(len(study.trials) / trials, (time.monotonic() - began) / max(deadline - began, 1)))
            bar.advance(work * (done - shown))
            shown = done

        bar.plan(work + (self._chooser.places + 1) * self._each_policy + self._final)
        bar.stage("Exploring policies")
        explorer = Explorer(study, self._scorer, self._chooser, starts)
        explorer.run(executor, at_once, trials, deadline, on_trial)
        if explorer.hopeless(failures=1):
            raise explorer.failure()
        if errors := [trial.error for trial in study.trials.values() if trial.error]:
            self._plans[0].setting.note(f"{len(errors)} trials failed and were left out. The first: {errors[0]}")
        losses = np.array([trial.score.losses for trial in study.scored])
        self._chooser = self._chooser.over([trial.policy for trial in study.scored], losses)

    def choose(self) -> Policy:
        """Confirms the best few by real training first, unless that is how every trial was scored."""
        chooser = self._chooser
        if not self._scorer.by_training and (shortlist := chooser.shortlist()):
            self._bar.stage("Confirming the best")
            self._bar.plan((len(shortlist) + (0 not in chooser.evidence[0].trained)) * self._each_policy + self._final)
            self._confirm({trial: chooser.policies[trial] for trial in [0, *shortlist]})
        return chooser.policies[chooser.choice()]

    def measure(self, chosen: Policy) -> list[Outcome]:
        self._bar.stage("Measuring the gain")
        outcomes = []
        for plan in self._plans:
            if plan.final:
                parts, policies, repeats = [plan.final], [chosen], TEST_SEEDS if chosen.steps else 1
                self._bar.plan((2 if chosen.steps else 1) * repeats * plan.final_recipe.steps)
            else:
                # Each fold is scored with the policy that the other folds choose, so the choice cannot flatter it.
                parts, chooser, repeats = plan.parts, self._chooser, 1
                policies = [chooser.policies[chooser.choice(k)] if chosen.steps else chosen for k in range(len(parts))]
            setting, recipe = plan.setting, plan.final_recipe
            found = measure(self._trainings, policies, parts, recipe, setting.metric, setting.seed, repeats)
            outcomes.append(Outcome(setting, found, plan.measured_on, None if self._scorer.trainer else recipe.steps))
        return outcomes

    def _confirm(self, policies: dict[int, Policy]) -> None:
        """Adds each trial's held-out losses, after real training on every fold, to the evidence."""
        datasets = self._scorer.datasets
        runs = [run for folds in datasets for policy in policies.values() for run in folds.trainings(policy)]
        results = iter(self._trainings.run(runs))
        for folds, evidence in zip(datasets, self._chooser.evidence, strict=True):
            for trial in policies:
                evidence.trained[trial] = folds.trained_losses([next(results) for _ in folds.parts])
