"""Which policies a search may try."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from autoaug.documents import Document, StrPath, read_document, shipped_or_file, validated
from autoaug.errors import UserError
from autoaug.policy import OperationName, Policy, Share, Step

NONE = "none"
Parameters = dict[str, Any]


class Range(Document):
    """A magnitude's lowest and highest value, or one value alone."""

    magnitude: tuple[Share, Share] = (0.05, 0.3)
    options: dict[str, Any] = Field(default_factory=dict)

    @field_validator("magnitude", mode="before")
    @classmethod
    def _fixed(cls, magnitude: Any) -> Any:
        return magnitude if isinstance(magnitude, list | tuple) else (magnitude, magnitude)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.magnitude[0] > self.magnitude[1] or self.magnitude[1] == 0:
            raise UserError("Write the magnitude as [lowest, highest], with the highest above 0.")
        return self


class Space(Document):
    """Magnitudes lie on a grid of `levels` values, so that the proxy encodes each variant of a row once."""

    operations: dict[OperationName, Range] = Field(min_length=1)
    sub_policies: int = Field(3, ge=1, le=16)
    steps: int = Field(1, ge=1, le=4)
    levels: int = Field(3, ge=1, le=20)

    @field_validator("operations", mode="before")
    @classmethod
    def _defaults(cls, operations: Any) -> Any:
        if isinstance(operations, list) and all(isinstance(name, str) for name in operations):
            operations = dict.fromkeys(operations)
        return {name: given or {} for name, given in operations.items()} if isinstance(operations, dict) else operations

    @model_validator(mode="after")
    def _known_options(self) -> Self:
        for name in self.operations:
            Policy(sub_policies=((self.step(name, 1, self.levels - 1),),)).require_kept_labels()
        return self

    @classmethod
    def load(cls, name: StrPath) -> "Space":
        path = shipped_or_file(name, "search_spaces", ".yaml")
        return validated(cls, read_document(path), path)

    @property
    def slots(self) -> list[str]:
        return [f"{sub_policy}_{step}" for sub_policy in range(self.sub_policies) for step in range(self.steps)]

    def step(self, name: str, probability: float, level: int) -> Step:
        given = self.operations[name]
        grid = np.linspace(*given.magnitude, self.levels) if self.levels > 1 else [np.mean(given.magnitude)]
        return Step(op=name, probability=probability, magnitude=round(float(grid[level]), 3), options=given.options)

    def allows(self, policy: Policy) -> bool:
        """Whether a policy from elsewhere keeps to these operations, their options and their magnitudes."""
        ranges = [(step, self.operations.get(step.op)) for step in policy.steps]
        return all(
            given
            and given.magnitude[0] <= step.magnitude <= given.magnitude[1]
            and self.step(step.op, 1, 0).options == step.options
            for step, given in ranges
        )

    def policy(self, parameters: Mapping[str, Any]) -> Policy:
        sub_policies: dict[str, list[Step]] = {}
        for slot in self.slots:
            steps = sub_policies.setdefault(slot.split("_")[0], [])
            if (name := parameters[f"op_{slot}"]) != NONE:
                steps.append(self.step(name, round(parameters[f"probability_{slot}"], 2), parameters[f"level_{slot}"]))
        return simplest([_generator_first([step for step in steps if step.active]) for steps in sub_policies.values()])

    def parameters(self, names: Sequence[str], share: float) -> Parameters:
        """The point at which each of these operations, at its middle magnitude, gets about `share` of the rows."""
        chosen = {f"{n}_0": name for n, name in enumerate(names)}
        probability = min(1.0, max(0.1, round(share * self.sub_policies, 1)))
        point: Parameters = {}
        for slot in self.slots:
            point |= {f"op_{slot}": chosen.get(slot, NONE), f"probability_{slot}": probability}
            point[f"level_{slot}"] = (self.levels - 1) // 2
        return point


def _generator_first(steps: Sequence[Step]) -> list[Step]:
    """A costly step only ever gets original rows, whose rewordings are made once."""
    return [step for step in steps if step.operation.costly][:1] + [step for step in steps if not step.operation.costly]


def simplest(sub_policies: Sequence[Sequence[Step]]) -> Policy:
    """The same distribution of edits in as few sub-policies as will say it."""
    if all(len(steps) <= 1 for steps in sub_policies):
        steps, shares = {}, defaultdict[str, float](float)
        for step in (step for some in sub_policies for step in some):
            key = step.model_dump_json(exclude={"probability"})
            steps[key] = step
            shares[key] += step.probability / len(sub_policies)
        chances = {key: round(shares[key] * len(steps), 3) for key in sorted(steps)}
        if all(chance <= 1 for chance in chances.values()):
            sub_policies = [[steps[key].model_copy(update={"probability": chance})] for key, chance in chances.items()]
    return Policy(sub_policies=tuple(map(tuple, sub_policies)))
