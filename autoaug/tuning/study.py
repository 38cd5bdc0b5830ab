"""The Optuna study that is the record of a run."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState
from sqlalchemy.exc import DatabaseError

from autoaug.errors import UserError
from autoaug.policy import Policy
from autoaug.scoring.scorer import Score
from autoaug.tuning.space import NONE, Parameters, Space

RUN_FORMAT = 1
_TRIALS_BEFORE_DROPPING = 3
_UNSCORED = Score(None)


@dataclass(frozen=True)
class Trial:
    """`number` is its place in the order of proposals. `parameters` is empty for a policy from outside the space."""

    number: int
    parameters: Parameters
    policy: Policy
    score: Score = _UNSCORED
    error: str | None = None


class Study:
    """Trial n is proposed from the seed and the trials up to n - `window` alone, and stored when it has ended.

    So a run goes on exactly as it would have, whenever it was cut off and in whatever order its trials end.
    """

    def __init__(self, stored: optuna.Study, space: Space, seed: int, window: int) -> None:
        self._stored, self._space, self._seed = stored, space, seed
        self._window: int = stored.user_attrs["window"] if _has_results(stored) else window
        stored.set_user_attr("window", self._window)
        self._distributions: dict[str, BaseDistribution] = {}
        for slot in space.slots:
            self._distributions |= {
                f"op_{slot}": CategoricalDistribution([NONE, *space.operations]),
                f"probability_{slot}": FloatDistribution(0.1, 1.0, step=0.1),
                f"level_{slot}": IntDistribution(0, space.levels - 1),
            }
        self.trials: dict[int, Trial] = {}
        self._values: dict[int, float | None] = {}
        self._memory, self._heeded = optuna.create_study(direction="maximize"), 0
        # A trial that failed is run again, since its cause may have been mended.
        for old in stored.get_trials(states=(TrialState.COMPLETE, TrialState.PRUNED)):
            kept = old.user_attrs
            score = Score(np.array(kept["losses"]) if "losses" in kept else None, kept.get("early_loss"))
            policy = Policy.from_dict(kept["policy"], "study.db")
            self.trials[kept["place"]] = Trial(kept["place"], old.params, policy, score)
            self._values[kept["place"]] = old.value

    @property
    def scored(self) -> list[Trial]:
        """The trials that were neither dropped nor failed, in order."""
        return [self.trials[n] for n in sorted(self.trials) if self.trials[n].score.losses is not None]

    @property
    def history(self) -> list[tuple[Policy, float | None]]:
        """Each trial's policy and value, in order."""
        return [(self.trials[n].policy, self._values[n]) for n in sorted(self.trials)]

    def can_propose(self, number: int) -> bool:
        return all(n in self.trials for n in range(self._heeded, number - self._window + 1))

    def early_bar(self, number: int) -> float:
        """The median loss of earlier trials on the first folds."""
        losses = [trial.score.early for trial in self._before(number) if trial.score.early is not None]
        return float(np.median(losses)) if len(losses) >= _TRIALS_BEFORE_DROPPING else math.inf

    def propose(self, number: int) -> tuple[Parameters, Policy]:
        """Calls come in rising order."""
        before = self._before(number)
        self._memory.add_trials(self._frozen(trial, self._values[trial.number]) for trial in before[self._heeded :])
        self._heeded = len(before)
        seed = int(np.random.SeedSequence([self._seed, number]).generate_state(1)[0])
        parameters = self._near_the_best(before, seed) if number % 3 == 0 else None
        if not parameters:
            self._memory.sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=5, multivariate=True)
            asked = self._memory.ask(self._distributions)
            # The sampler ignores failed trials, and this one comes back when it has ended.
            self._memory.tell(asked, state=TrialState.FAIL)
            parameters = asked.params
        return parameters, self._space.policy(parameters)

    def add(self, trial: Trial, value: float | None, node: str | None) -> None:
        losses = None if trial.score.losses is None else trial.score.losses.tolist()
        attributes = {"place": trial.number, "policy": trial.policy.to_dict(), "losses": losses}
        attributes |= {"early_loss": trial.score.early, "error": trial.error, "node": node}
        frozen = self._frozen(trial, value)
        frozen.user_attrs = {name: given for name, given in attributes.items() if given is not None}
        try:
            self._stored.add_trial(frozen)
        except (DatabaseError, optuna.exceptions.StorageInternalError) as error:
            cause = getattr(error.__cause__ or error, "orig", error.__cause__ or error)
            raise UserError(
                f"The run's study.db could not be written ({cause}). Make room on its disk; the same command goes on."
            ) from None
        self.trials[trial.number], self._values[trial.number] = trial, value

    def _before(self, number: int) -> list[Trial]:
        return [self.trials[n] for n in range(number - self._window + 1)]

    def _near_the_best(self, before: list[Trial], seed: int) -> Parameters | None:
        """The best trial with one step dropped or replaced by a copy of another, which TPE seldom tries."""
        tried = [trial for trial in before if trial.parameters and trial.score.losses is not None]
        if not tried:
            return None
        best = max(tried, key=lambda trial: self._values[trial.number] or 0).parameters
        options = [best | {f"op_{slot}": NONE} for slot in self._space.slots]
        options += [
            best | {f"{name}_{slot}": best[f"{name}_{other}"] for name in ("op", "probability", "level")}
            for slot, other in permutations(self._space.slots, 2)
        ]
        policies = [trial.policy for trial in before]
        new = [option for option in options if self._space.policy(option) not in policies]
        return new[seed % len(new)] if new else None

    def _frozen(self, trial: Trial, value: float | None) -> optuna.trial.FrozenTrial:
        state = TrialState.FAIL if trial.error else TrialState.PRUNED if value is None else TrialState.COMPLETE
        distributions = self._distributions if trial.parameters else {}
        return optuna.trial.create_trial(state=state, params=trial.parameters, distributions=distributions, value=value)


def _has_results(study: optuna.Study) -> bool:
    return bool(study.get_trials(deepcopy=False, states=(TrialState.COMPLETE,)))


@contextmanager
def stored_study(folder: Path, identity: dict[str, Any]) -> Iterator[optuna.Study]:
    """The folder's study. `identity` holds what the trials depend on: a study made with another is refused."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        storage = optuna.storages.RDBStorage(f"sqlite:///{quote(str(folder.resolve() / 'study.db'))}")
    except (DatabaseError, RuntimeError) as error:
        cause = getattr(error, "orig", error)
        raise UserError(f"{folder}: its study.db cannot be opened ({cause}). Name another folder with --out.") from None
    try:
        study = optuna.create_study(storage=storage, study_name="autoaug", direction="maximize", load_if_exists=True)
        identity = {"format": RUN_FORMAT, **identity}
        before = study.user_attrs.get("identity", identity) if _has_results(study) else identity
        if changed := [key for key, value in identity.items() if before.get(key) != value]:
            raise UserError(
                f"{folder}: this holds a search with other {' and '.join(changed)}. "
                "Name another folder with --out, or delete this one."
            )
        study.set_user_attr("identity", identity)
        yield study
    finally:
        storage.remove_session()
        storage.engine.dispose()
        optuna.logging.set_verbosity(verbosity)
