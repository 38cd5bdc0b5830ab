"""What a search or an evaluation found."""

import json
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self

from autoaug.documents import replacing
from autoaug.policy import Policy
from autoaug.scoring.comparison import Comparison, Verdict, mean_of
from autoaug.scoring.measuring import Measurement
from autoaug.tuning.setting import Setting

MeasuredOn = Literal["test", "cross-validation", "held-out rows"]


@dataclass(frozen=True)
class Outcome:
    """One dataset's measurement. `steps` is None for a user's trainer."""

    setting: Setting
    measurement: Measurement
    on: MeasuredOn
    steps: int | None


@dataclass(frozen=True)
class Result:
    """`baseline`, `gain` and the 95% `interval` are in points of `metric`. docs/search.md has every field."""

    policy: Policy
    verdict: Verdict
    task: str
    metric: str
    baseline: float
    gain: float
    interval: tuple[float, float]
    rows_to_settle: int | None
    seeds_to_settle: int | None
    breakdown: dict[str, Comparison]
    measured_on: str
    measured_rows: int
    seeds: int
    steps: int | None
    rows: int
    trials: int
    seconds: float
    notes: list[str]

    @classmethod
    def of(cls, policy: Policy, outcomes: Sequence[Outcome], trials: int, started: float) -> Self:
        comparisons = [one.measurement.comparison() for one in outcomes]
        breakdown = {}
        for one, comparison in zip(outcomes, comparisons, strict=True):
            if len(outcomes) > 1:
                breakdown[one.setting.dataset.path] = comparison
            if (noisy := one.measurement.noisy) is not None:
                breakdown[f"{one.setting.prefix}clean"] = one.measurement.comparison(~noisy)
                breakdown[f"{one.setting.prefix}noisy"] = one.measurement.comparison(noisy)
        steps = {one.steps for one in outcomes}
        return cls(
            policy=policy,
            task=_each_once(one.setting.dataset.train.task.name for one in outcomes),
            metric=_each_once(one.setting.metric.title for one in outcomes),
            **asdict(mean_of(comparisons)),
            breakdown=breakdown,
            measured_on=_each_once(one.on for one in outcomes),
            measured_rows=sum(len(one.measurement.held_out) for one in outcomes),
            seeds=min(len(one.measurement.predictions.baseline) for one in outcomes),
            steps=steps.pop() if len(steps) == 1 else None,
            rows=sum(len(one.setting.dataset.train) for one in outcomes),
            trials=trials,
            seconds=round(time.monotonic() - started, 1),
            notes=[note for one in outcomes for note in one.setting.notes],
        )

    def to_dict(self) -> dict[str, Any]:
        return json.loads(json.dumps(asdict(self) | {"policy": self.policy.to_dict()}))


def _each_once(words: Iterable[str]) -> str:
    return " and ".join(dict.fromkeys(words))


def save_predictions(outcomes: Sequence[Outcome], path: Path) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        for one in outcomes:
            source = {"dataset": one.setting.dataset.path} if len(outcomes) > 1 else {}
            file.writelines(json.dumps(source | row, default=str) + "\n" for row in one.measurement.records())
