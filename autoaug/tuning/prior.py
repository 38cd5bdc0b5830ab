"""What a policy is expected to gain before any fold is seen, from a table of gains on other datasets."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from autoaug.documents import Document, read_document, validated
from autoaug.errors import UserError
from autoaug.ops.corpus import Corpus
from autoaug.policy import Policy, Share, Step
from autoaug.scoring.noise import NOISE_OPERATIONS
from autoaug.tasks.base import Floats

SHIPPED_TABLE = Path(__file__).with_name("gains.json")
# How far datasets lie from the fitted means, in points, for a share of 1. It grows with the share's root.
_NAMING_SPREAD, _OTHER_SPREAD = 4.0, 3.0
# Not measured: it keeps steps that do nothing from riding along with one that helps.
_EACH_FURTHER_OPERATION = 0.2
_RIDGE = 0.05
_SHARE_THAT_TELLS = 0.08
# No further gain is assumed beyond the largest share of keywords in the table.
_MOST_KEYWORDS_MEASURED = 0.6
_FEELINGS = re.compile(
    r"""\b(positive|negative|neutral|mixed|good|bad|great|terrible|(un)?favou?rable|praise|complaint|(dis)?liked?
    |love|hate|(un)?happ(y|iness)|joy(ful)?|sad(ness)?|anger|angry|fear(ful)?|afraid|disgust(ed)?|surprised?|trust
    |optimis(m|tic)|pessimis(m|tic)|(dis|un)?satisf(ied|action)|disappoint(ed|ment)|annoy(ed|ance)|excite(d|ment)
    |frustrat(ed|ion)|grateful|gratitude|worr(y|ied)|anxi(ous|ety)|guilt|shame|grief|pride|relie(f|ved))\b""",
    re.IGNORECASE | re.VERBOSE,
)
_KEYWORD_OPERATIONS = ("class_keywords", "class_phrase")
# It gains or loses several points, by the dataset, and the proxy sees neither: a frozen encoder cannot learn
# entities by heart, which is what new ones prevent. So nothing is expected of it, and training decides.
NEW_ENTITIES = Policy(
    sub_policies=(
        (
            Step(op="entity_replace", probability=0.7, magnitude=0.65),
            Step(op="entity_vary", probability=0.7, magnitude=0.7),
        ),
    )
)


class Measured(Document):
    """One dataset's class names, and its gain in points from each policy under each objective."""

    names: list[str | None] = Field(min_length=2)
    headroom: Share
    clean: dict[str, float]
    robust: dict[str, float]


class GainTable(Document):
    rows_per_class: int = Field(ge=1)
    policies: dict[str, Policy] = Field(min_length=1)
    datasets: dict[str, Measured] = Field(min_length=1)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for name, measured in self.datasets.items():
            if not measured.clean.keys() == measured.robust.keys() == self.policies.keys():
                raise UserError(f"Give {name!r} one gain for each policy, under `clean` and under `robust`.")
        return self

    @classmethod
    def load(cls, path: Path | None = None) -> "GainTable":
        return validated(cls, read_document(path or SHIPPED_TABLE), path or SHIPPED_TABLE)

    def gains(self, objective: str) -> Floats:
        """A line for each dataset, and a column for each policy."""
        return np.array([[getattr(one, objective)[title] for title in self.policies] for one in self.datasets.values()])

    def ranked(self, objective: str) -> list[str]:
        """The titles of the policies that gained on average, the surest first: by the mean less the deviation."""
        gains, titles = self.gains(objective), list(self.policies)
        return [titles[n] for n in np.argsort(gains.std(0) - gains.mean(0), kind="stable") if gains[:, n].mean() > 0]


def headroom(baseline_loss: float, classes: int) -> float:
    """From 0 for a baseline that is always right to 1 for one that guesses."""
    return min(1, baseline_loss / math.log(max(classes, 2)))


@dataclass(frozen=True)
class Prior:
    """`novelty` is how much names can still tell: 1 for a few rows of named classes, 0 for bare codes."""

    effects: Floats
    classes: int
    novelty: float
    feeling: float

    @classmethod
    def of(cls, table: GainTable, objective: str, corpus: Corpus, rows: int) -> Self:
        """A ridge regression of the table's gains on what each policy does."""
        policies = table.policies.values()
        x = np.array(
            [_traits(p, one.headroom, _feeling(one.names)) for one in table.datasets.values() for p in policies]
        )
        effects = np.linalg.solve(x.T @ x + _RIDGE * np.eye(x.shape[1]), x.T @ table.gains(objective).ravel())
        # Class by class, so that a rare class among plenty of rows still has something to learn from its name.
        enough = table.rows_per_class * len(corpus.texts) / rows
        classes = max(len(corpus.names), 1)
        novelty = sum(min(1, enough / len(some)) for label, some in corpus.by_class.items() if corpus.names[label])
        return cls(effects, classes, novelty / classes, _feeling(list(corpus.names.values())))

    def __call__(self, policy: Policy, baseline_loss: float) -> tuple[float, float]:
        """The mean and the standard deviation of the gain, in points."""
        room = self.novelty * headroom(baseline_loss, self.classes)
        gain = float(self.effects @ _traits(policy, room, self.feeling))
        gain -= _EACH_FURTHER_OPERATION * max(len({step.op for step in policy.steps}) - 1, 0)
        naming, noise, other = _shares(policy)
        return gain, math.sqrt(_NAMING_SPREAD**2 * naming + _OTHER_SPREAD**2 * (noise + other))


def _feeling(names: Sequence[str | None]) -> float:
    """The share of the classes that are named for a sentiment or an emotion."""
    return sum(bool(_FEELINGS.search(name or "")) for name in names) / max(len(names), 1)


def _shares(policy: Policy) -> tuple[float, float, float]:
    """The shares of rows that come to name their class, that get noise, and that get any other step."""
    naming = sum(share for step, share in policy.shares if _names_the_class(step))
    noise = sum(share for step, share in policy.shares if step.op in NOISE_OPERATIONS)
    return naming, noise, max(0, sum(share for _, share in policy.shares) - naming - noise)


def _traits(policy: Policy, room: float, feeling: float) -> list[float]:
    """Names soon have told what they can, and then only crowd the real rows out.

    Keywords tell more than a name where the classes are feelings, which single words carry.
    """
    naming, noise, other = _shares(policy)
    guessed = sum(share for step, share in policy.shares if step.op in _KEYWORD_OPERATIONS)
    told = -math.expm1(-naming / _SHARE_THAT_TELLS)
    felt = min(guessed, _MOST_KEYWORDS_MEASURED) * feeling
    other -= sum(share for step, share in policy.shares if "tags" in step.operation.needs)
    return [room * told, naming**2, room * guessed, room * felt, min(noise, 0.5), other]


def _names_the_class(step: Step) -> bool:
    # A name that is only added to a text gives the answer away, and teaches nothing.
    return step.op in _KEYWORD_OPERATIONS or (step.op == "class_name" and step.magnitude == 1)
