"""What a search or an evaluation found."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from autoaug.policy import Policy
from autoaug.scoring.comparison import Verdict

MeasuredOn = Literal["test", "cross-validation", "held-out rows"]


@dataclass(frozen=True)
class Result:
    """`baseline`, `gain` and the 95% `interval` are in points of `metric`. docs/search.md has every field."""

    policy: Policy
    verdict: Verdict
    metric: str
    baseline: float
    gain: float
    interval: tuple[float, float]
    rows_to_settle: int | None
    seeds_to_settle: int | None
    measured_on: MeasuredOn
    measured_rows: int
    seeds: int
    steps: int | None
    rows: int
    trials: int
    seconds: float
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"policy": self.policy.to_dict(), "interval": list(self.interval)}
