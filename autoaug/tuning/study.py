"""The Optuna study that is the record of a run."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import permutations
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from sqlalchemy.exc import DatabaseError

from autoaug.errors import UserError
from autoaug.policy import Policy
from autoaug.scoring.loss import Floats
from autoaug.tuning.space import NONE, Parameters, Space

RUN_FORMAT = 1


class Study:
    """Only finished trials are stored, and a proposal depends on them and the seed alone.

    So a run that was cut off goes on exactly as it would have.
    """

    def __init__(self, stored: optuna.Study, space: Space, seed: int) -> None:
        self._stored, self._space, self._seed = stored, space, seed
        self._memory = optuna.create_study(direction="maximize")
        self._distributions: dict[str, BaseDistribution] = {}
        for slot in space.slots:
            self._distributions |= {
                f"op_{slot}": CategoricalDistribution([NONE, *space.operations]),
                f"probability_{slot}": FloatDistribution(0.1, 1.0, step=0.1),
                f"level_{slot}": IntDistribution(0, space.levels - 1),
            }
        self.policies: list[Policy] = []
        self.losses: list[Floats] = []
        for trial in stored.trials:
            self._remember(trial)

    def __len__(self) -> int:
        return len(self.policies)

    def propose(self) -> Parameters:
        seed = int(np.random.SeedSequence([self._seed, len(self)]).generate_state(1)[0])
        if len(self) % 3 == 0 and (neighbour := self._near_the_best(seed)):
            return neighbour
        self._memory.sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=5, multivariate=True)
        trial = self._memory.ask(self._distributions)
        # The sampler ignores failed trials, and `add` brings this one back when it is finished.
        self._memory.tell(trial, state=optuna.trial.TrialState.FAIL)
        return trial.params

    def _near_the_best(self, seed: int) -> Parameters | None:
        """The best trial with one step dropped or replaced by a copy of another, which TPE seldom tries."""
        tried = [trial for trial in self._memory.get_trials(deepcopy=False) if trial.params and trial.value is not None]
        best = max(tried, key=lambda trial: trial.value or 0).params
        options = [best | {f"op_{slot}": NONE} for slot in self._space.slots]
        options += [
            best | {f"{name}_{slot}": best[f"{name}_{other}"] for name in ("op", "probability", "level")}
            for slot, other in permutations(self._space.slots, 2)
        ]
        new = [option for option in options if self._space.policy(option) not in self.policies]
        return new[seed % len(new)] if new else None

    def add(self, parameters: Parameters, policy: Policy, losses: Floats, value: float) -> None:
        """`parameters` is empty for a policy from outside the space."""
        trial = optuna.trial.create_trial(
            params=parameters,
            distributions=self._distributions if parameters else {},
            value=value,
            user_attrs={"policy": policy.to_dict(), "losses": losses.tolist()},
        )
        self._stored.add_trial(trial)
        self._remember(trial)

    def _remember(self, trial: optuna.trial.FrozenTrial) -> None:
        self._memory.add_trial(
            optuna.trial.create_trial(params=trial.params, distributions=trial.distributions, value=trial.value)
        )
        self.policies.append(Policy.from_dict(trial.user_attrs["policy"], "study.db"))
        self.losses.append(np.array(trial.user_attrs["losses"]))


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
        before = study.user_attrs.get("identity", identity) if study.trials else identity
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
