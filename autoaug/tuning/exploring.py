"""Trials: proposed in a fixed order, scored wherever there is room, and stored as they finish."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from autoaug.errors import UserError
from autoaug.policy import NO_AUGMENTATION, Policy
from autoaug.scoring.scorer import Score, Scorer
from autoaug.tuning.choice import Chooser
from autoaug.tuning.plan import Plan
from autoaug.tuning.space import Parameters, Space
from autoaug.tuning.study import Study, Trial

_STARTING_SHARE = 0.25
_MOST_KNOWN = 6
_FAILURES_TO_GIVE_UP = 5
Start = tuple[Parameters, Policy]


def starting_points(space: Space, plans: Sequence[Plan], start: Policy | None) -> list[Start]:
    """No augmentation, the user's policy, the best on other datasets, and each operation alone."""
    points = [space.parameters(names, _STARTING_SHARE) for names in [[], *([name] for name in space.operations)]]
    none, *alone = [(point, space.policy(point)) for point in points]
    known = [policy for policy in plans[0].known if space.allows(policy)][:_MOST_KNOWN]
    given = [Policy(sub_policies=start.sub_policies)] if start else []
    return [none, *(({}, policy) for policy in given + known), *alone]


class _Inline(Executor):
    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        future = Future[Any]()
        try:
            future.set_result(function(*arguments, **keywords))
        except Exception as error:
            future.set_exception(error)
        return future


@contextmanager
def on_this_machine(scorer: Scorer) -> Iterator[tuple[Executor, int]]:
    """An executor for trials, and how many it runs at once."""
    # The proxy spreads its encoding over the cores by itself, and a user's trainer may not suit threads.
    if not scorer.by_training or scorer.trainer:
        yield _Inline(), 1
        return
    from autoaug.models.workers import pool, worker_count
    from autoaug.scoring.finetune import memory_needed

    count = worker_count(max(memory_needed(folds.parts[0].settings.model) for folds in scorer.datasets))
    with pool(count) as threads:
        yield threads, count


class Explorer:
    def __init__(self, study: Study, scorer: Scorer, chooser: Chooser, starts: Sequence[Start]) -> None:
        self._study, self._scorer, self._chooser, self._starts = study, scorer, chooser, starts

    def run(
        self, executor: Executor, at_once: int, trials: float, deadline: float, on_trial: Callable[[], None]
    ) -> None:
        """Adds trials until there are enough or the time is up."""
        study, running, number = self._study, dict[Future[Score], Trial](), 0
        while True:
            # However short the time, there must be something to choose from.
            wanted = trials if time.monotonic() < deadline else min(trials, 3, len(self._starts))
            while number < wanted and len(running) < at_once and study.can_propose(number):
                if number not in study.trials:
                    trial = Trial(
                        number, *(self._starts[number] if number < len(self._starts) else study.propose(number))
                    )
                    # The user's policy and the known ones are worth their full score.
                    bar = study.early_bar(number) if trial.parameters else math.inf
                    running[executor.submit(Scorer.score, self._scorer, trial.policy, bar)] = trial
                number += 1
            if not running:
                return
            # Every value is taken against trial 0, so that one is stored first.
            awaited = running if 0 in study.trials else [next(iter(running))]
            for future in wait(awaited, return_when=FIRST_COMPLETED).done:
                self._store(running.pop(future), future)
                on_trial()

    def _store(self, trial: Trial, future: Future[Score]) -> None:
        study, node = self._study, getattr(future, "node", None)
        if error := future.exception():
            study.add(replace(trial, error=f"{type(error).__name__}: {error}"), None, node)
            if not trial.policy.steps:
                raise error
            if self.hopeless(_FAILURES_TO_GIVE_UP):
                raise self.failure()
            return
        trial, value = replace(trial, score=future.result()), None
        if trial.score.losses is not None:
            baseline = study.trials.get(0, trial).score.losses
            pair = self._chooser.over([NO_AUGMENTATION, trial.policy], np.array([baseline, trial.score.losses]))
            value = pair.expected_gain(1)
        study.add(trial, value, node)

    def hopeless(self, failures: int) -> bool:
        """Whether so many trials that augment have failed, and none has run through."""
        tried = [trial for trial in self._study.trials.values() if trial.policy.steps]
        return len(tried) >= failures and all(trial.error for trial in tried)

    def failure(self) -> UserError:
        cause = next(trial.error for trial in self._study.trials.values() if trial.error)
        return UserError(f"Every trial has failed. Once that is mended, the same command goes on. The cause: {cause}")
