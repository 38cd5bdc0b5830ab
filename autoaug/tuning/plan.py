"""Which rows a search uses for what, and which operations it can try. No model is needed to settle this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autoaug.data.folds import Fold, sample
from autoaug.data.settings import TextSettings
from autoaug.data.split import Split
from autoaug.errors import UserError
from autoaug.ops import find_operation
from autoaug.ops.corpus import Corpus
from autoaug.policy import Policy, make_corpus
from autoaug.scoring.parts import Part, noisy_rows, part_of_each_row
from autoaug.scoring.recipe import Recipe
from autoaug.scoring.scorer import Folds
from autoaug.tuning.choice import Evidence
from autoaug.tuning.prior import NEW_ENTITIES, GainTable, Prior
from autoaug.tuning.result import MeasuredOn
from autoaug.tuning.setting import Setting
from autoaug.tuning.space import Space

_MOST_HELD_OUT = 2000


@dataclass(frozen=True)
class Plan:
    """`rows` are searched, over `folds`. `final` is where the winner is measured, if not by cross-validation.

    `known` are the policies that gained on other datasets, the best first.
    """

    setting: Setting
    settings: TextSettings
    known: list[Policy]
    priors: dict[str, Prior]
    corpus: Corpus
    rows: Split
    folds: list[Fold]
    final: Part | None
    measured_on: MeasuredOn

    @property
    def prior(self) -> Prior:
        return self.priors[self.setting.dataset.config.objective]

    @cached_property
    def parts(self) -> list[Part]:
        return self.setting.fold_parts(self.rows, self.folds, self.settings)

    @cached_property
    def scored(self) -> Folds:
        return Folds(
            self.parts,
            self.folds,
            self.recipe,
            self.setting.metric.weighs_classes_alike and self.rows.task.one_label,
            self.setting.seed,
        )

    @cached_property
    def recipe(self) -> Recipe:
        return self.setting.recipe(self.rows, len(self.folds))

    @cached_property
    def final_recipe(self) -> Recipe:
        return self.setting.recipe(self.final.train) if self.final else self.recipe

    def evidence(self) -> Evidence:
        """With no trial in it yet."""
        searched = len(self.rows) / len(self.final.train) if self.final else 1
        # The proxy may say little about the user's model, and a frozen encoder knows little of single words.
        weak = self.setting.own_trainer or self.rows.task.reads == "words"
        noisy = noisy_rows(self.parts)
        clean = None if noisy is None else (~noisy, self.priors["clean"])
        return Evidence(self.scored.weights, part_of_each_row(self.parts), self.prior, searched, weak, clean)


def make_plan(setting: Setting, start: Policy | None) -> Plan:
    data, budget = setting.dataset, setting.dataset.config.search
    protect = tuple(dict.fromkeys([*data.settings.protect, *(start.protect if start else ())]))
    settings = data.settings.model_copy(update={"protect": protect})
    train, test, most = data.train, data.test, budget.rows or data.train.task.searched_rows
    on: MeasuredOn = "test" if test else "cross-validation"
    if not test and len(train) > most:
        # A gain on a subsample overstates the gain on all rows, so the verdict needs rows of its own.
        size = min(len(train) // 5, _MOST_HELD_OUT)
        held_out = sample(train, size, setting.seed, each_class=1, whole_units=True)
        if len(held_out) >= size / 2:
            on, test = "held-out rows", train.take(held_out.tolist())
            train = train.take(np.setdiff1d(np.arange(len(train)), held_out).tolist())
            setting.note(f"There is no `test`, so {len(test):,} rows are set aside to measure the gain.")
    rows = train
    if len(train) > most:
        rows = train.take(sample(train, most, setting.seed, each_class=2 * budget.folds).tolist())
        setting.note(f"Searching a stratified subsample of {len(rows):,} of the {len(data.train):,} rows.")

    folds = setting.folds(rows)
    corpus = make_corpus(rows.texts, rows.labels, settings, task=rows.task)
    if start:
        start.require_kept_labels()
        start.check(corpus)
    table = GainTable.load(budget.prior)
    known = [table.policies[title] for title in table.ranked(data.config.objective)]
    known += [NEW_ENTITIES] * (rows.task.name == "tagging")
    priors = {objective: Prior.of(table, objective, corpus, len(train)) for objective in ("clean", "robust")}
    final = setting.part(train, test, settings) if test else None
    plan = Plan(setting, settings, known, priors, corpus, rows, folds, final, on)
    setting.require_target([test] if test else [part.held_out for part in plan.parts])
    return plan


def usable_space(plan: Plan, space: Space) -> Space:
    """The space without the operations that cannot run on these rows or would leave them as they are."""
    setting, corpus = plan.setting, plan.corpus
    left_out: dict[str, list[str]] = {}
    for name in space.operations:
        strongest = space.step(name, 1, space.levels - 1)
        op = strongest.operation
        reason = op.lacks(corpus)
        if op.feature and setting.own_trainer:
            reason = "acts inside the model, which a search cannot do in your trainer."
        elif not (reason or op.feature or "model" in op.needs):
            rows = plan.rows.take([*range(len(plan.rows))] * (200 // len(plan.rows) + 1))
            new, _ = Policy(sub_policies=((strongest,),)).fit_corpus(corpus).examples(rows.texts, rows.labels)
            changed = sum(before != after for before, after in zip(rows.texts, new, strict=True))
            reason = "changes next to none of these rows." if changed < 0.02 * len(rows) else None
        if reason:
            left_out.setdefault(reason, []).append(name)
    reasons = {name: reason for reason, names in left_out.items() for name in names}
    usable = {name: given for name, given in space.operations.items() if name not in reasons}
    if not usable:
        why = " ".join(f"{name} {reason}" for name, reason in reasons.items())
        raise UserError(f"{setting.dataset.path}: no operation of the space can run. {why}")
    # Having none of these is the usual case, and not worth a remark.
    absent = {"lexicon": not corpus.lexicon, "unlabeled": not plan.settings.unlabeled, "tags": not corpus.spans}
    for reason, names in left_out.items():
        if names := [name for name in names if not any(map(absent.get, find_operation(name).needs))]:
            setting.note(f"Left out {', '.join(names)}: {'it' if len(names) == 1 else 'each'} {reason}")
    if plan.settings.unlabeled and not usable.keys() & {"retrieve", "consistency"}:
        setting.note("No operation here reads `unlabeled`. Use the space `full`, or add `retrieve` to one of your own.")
    return space.model_copy(update={"operations": usable})
