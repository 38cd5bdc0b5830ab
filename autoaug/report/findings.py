"""Gathering what the report shows from a finished search."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from autoaug.labels import label_key
from autoaug.policy import Policy
from autoaug.report.page import Findings
from autoaug.report.wording import usage
from autoaug.tuning.plan import Plan
from autoaug.tuning.result import Outcome, Result
from autoaug.tuning.study import Study

_EXAMPLES, _DRAWS = 6, 100
# Comparing word by word takes the square of the length.
_LONGEST = 50_000


def findings(
    result: Result, study: Study, plans: Sequence[Plan], outcomes: Sequence[Outcome], folder: Path
) -> Findings:
    classes = [
        (one.setting.prefix + _title(plan, label), rows, baseline, policy)
        for plan, one in zip(plans, outcomes, strict=True)
        for label, rows, baseline, policy in one.measurement.by_class()
    ]
    examples = list(islice(dict.fromkeys(_examples(result.policy, plans[0])), _EXAMPLES))
    how = usage(result.policy, folder / "policy.json", Path(plans[0].setting.dataset.path), plans[0].rows.task.name)
    return Findings(result, study.history, classes, examples, how)


def _title(plan: Plan, label: object) -> str:
    key = label_key(label)
    return (plan.settings.label_names or {}).get(key) or key


def _examples(policy: Policy, plan: Plan) -> Iterator[tuple[str, str, str]]:
    """From a part whose steps have been fitted already."""
    part = plan.final or plan.parts[0]
    rows, task = part.train.take(plan.recipe.draws(part.train, 0)[:_DRAWS].tolist()), part.train.task
    texts, _ = policy.text_only().fit_corpus(part.corpus).examples(rows.texts, rows.labels)
    for text, label, new in zip(rows.texts, rows.labels, texts, strict=True):
        if new != text and sum(map(len, task.fields(text))) < _LONGEST:
            title = ", ".join(_title(plan, name) for name in task.classes(text, label))
            yield title, "\n".join(task.fields(text)), "\n".join(task.fields(new))
