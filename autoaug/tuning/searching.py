"""The stages of a search: explore, confirm, choose, measure."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np

from autoaug.policy import NO_AUGMENTATION, Policy
from autoaug.scoring.measuring import TEST_SEEDS, measure
from autoaug.scoring.scorer import Scorer
from autoaug.scoring.trainings import Trainings
from autoaug.tuning.choice import Chooser
from autoaug.tuning.exploring import Explorer, Start
from autoaug.tuning.plan import Plan
from autoaug.tuning.result import Outcome
from autoaug.tuning.study import Study

DEFAULT_TRIALS = 100


class Search:
    def __init__(self, plans: Sequence[Plan], scorer: Scorer, trainings: Trainings) -> None:
        self._plans, self._scorer, self._trainings = plans, scorer, trainings
        self._bar, own = plans[0].setting.progress, scorer.trainer is not None
        # The proxy says less about a user's model, so more is left for training to settle.
        self._chooser = Chooser([], [plan.evidence() for plan in plans], places=3 if own else 2)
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
        self._chooser = self._over(study)

    def best_so_far(self, study: Study) -> Policy:
        """By the trials that have ended, with nothing confirmed."""
        chooser = self._over(study)
        return chooser.policies[chooser.choice()]

    def _over(self, study: Study) -> Chooser:
        losses = np.array([trial.score.losses for trial in study.scored])
        return self._chooser.over([trial.policy for trial in study.scored], losses)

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
