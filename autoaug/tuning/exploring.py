"""Trials: policies proposed one by one and scored by the proxy."""

import math
import time

from autoaug.policy import NO_AUGMENTATION, Policy
from autoaug.scoring.loss import calibrated_losses
from autoaug.tuning.choice import Evidence
from autoaug.tuning.plan import Plan
from autoaug.tuning.space import Parameters
from autoaug.tuning.study import Study

_STARTING_SHARE = 0.25


class Explorer:
    def __init__(self, plan: Plan, study: Study) -> None:
        # Imported late, so that a mistake in the user's files is reported without the wait for torch.
        from autoaug.scoring.proxy import Proxy

        self._plan, self._study = plan, study
        self._proxy = Proxy(plan.parts, plan.folds, plan.recipe, plan.setting.seed)

    def run(self, trials: int | None, deadline: float, work: float) -> None:
        """Adds trials until there are enough or the time is up. `work` is their share of the progress bar."""
        plan, study, starts = self._plan, self._study, self._starting_points()
        began, shown = time.monotonic(), 0.0
        # However short the time, there must be something to choose from.
        while len(study) < (trials or math.inf) and (time.monotonic() < deadline or len(study) < min(3, len(starts))):
            if len(study) < len(starts):
                parameters, policy = starts[len(study)]
            else:
                parameters = study.propose()
                policy = plan.space.policy(parameters)
            losses = calibrated_losses(self._proxy.logits(policy), plan.targets, plan.weights)
            baseline = study.losses[0] if len(study) else losses
            value = Evidence([NO_AUGMENTATION, policy], [baseline, losses], plan.weights, plan.prior).expected_gain(1)
            study.add(parameters, policy, losses, value)
            done = max(len(study) / (trials or math.inf), (time.monotonic() - began) / max(deadline - began, 1))
            plan.setting.progress.advance(work * (min(done, 1) - shown))
            shown = min(done, 1)

    def _starting_points(self) -> list[tuple[Parameters, Policy]]:
        """No augmentation, the user's policy, and each operation alone."""
        space = self._plan.space
        points = [space.parameters(names, _STARTING_SHARE) for names in [[], *([name] for name in space.operations)]]
        starts = [(point, space.policy(point)) for point in points]
        if self._plan.start:
            starts.insert(1, ({}, self._plan.start))
        return starts
