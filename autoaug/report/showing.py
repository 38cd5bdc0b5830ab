"""Example edits, with the changes highlighted."""

from collections.abc import Iterator
from pathlib import Path

from rich.text import Text

from autoaug.data.dataset import load_dataset
from autoaug.data.settings import TextSettings
from autoaug.errors import UserError, printable
from autoaug.policy import Policy, make_corpus
from autoaug.report.differences import differences
from autoaug.tasks import CLASSIFICATION

SAMPLE_TEXTS = [
    "The parcel arrived late and the box was badly damaged. I am asking for a refund.",
    "It is a terrible phone and the battery died quickly. We do not want it.",
    "The staff helped us quickly and the room was big. I will come again.",
    "It is a wonderful movie and the actors are great. We bought it for the children.",
]
SAMPLE_LABELS = ["complaint", "complaint", "praise", "praise"]
_LOOKS = {"same": ("{}", None), "removed": ("[-{}-]", "red strike"), "added": ("{{+{}+}}", "bold green")}
_EXAMPLES, _TRIES = 3, 60


def highlighted(before: str, after: str, *, marks: bool) -> Text:
    """One line with removed words in red and added ones in green, or between [- -] and {+ +}."""
    line = Text()
    for kind, piece in differences(printable(before), printable(after)):
        form, style = _LOOKS[kind]
        line.append(form.format(piece) if marks else piece, style)
    return line


def examples(
    policy: Policy, text: str | None, label: str | None, dataset: Path | None, *, marks: bool
) -> Iterator[Text]:
    """A few changed rows for each sub-policy, with every step made to fire."""
    data = load_dataset(dataset) if dataset else None
    texts, labels = (data.train.texts, data.train.labels) if data else (SAMPLE_TEXTS, SAMPLE_LABELS)
    task = data.train.task if data else CLASSIFICATION
    if text is not None and task != CLASSIFICATION:
        raise UserError(f"--text is one plain text, and the dataset's task is {task.name}. Leave out one of the two.")
    shown = [(text, label)] * _TRIES if text is not None else (list(zip(texts, labels, strict=True)) * _TRIES)[:_TRIES]
    if text is not None and label is not None:
        texts, labels = [*texts, text], [*labels, label]
    corpus = make_corpus(texts, labels, data.settings if data else TextSettings(), policy.protect, task=task)
    for sub_policy in policy.sub_policies:
        steps = [step.model_copy(update={"probability": 1.0}) for step in sub_policy if step.active]
        if steps:
            yield Text("\n" + ", then ".join(step.op for step in steps), "bold")
        usable = []
        for step in steps:
            op = step.operation
            reason = op.lacks(corpus)
            if op.feature:
                reason = "acts inside the model, and leaves the text as it is."
            elif "model" in op.needs and "labels" in op.needs and not data:
                reason = "needs your rows and model. Add --dataset."
            elif "labels" in op.needs and shown[0][1] is None:
                reason = "needs the text's class. Add --label."
            if reason:
                yield Text(f"  Not shown: {op.name} {reason}")
            else:
                usable.append(step)
        if usable:
            before = [row for row, _ in shown]
            after, _ = Policy(sub_policies=(tuple(usable),)).fit_corpus(corpus).examples(before, [k for _, k in shown])
            sides = (["\n".join(task.fields(row)) for row in rows] for rows in (before, after))
            changed = [pair for pair in dict.fromkeys(zip(*sides, strict=True)) if pair[0] != pair[1]]
            for old, new in changed[:_EXAMPLES]:
                yield Text("  ") + highlighted(old, new, marks=marks)
            if not changed:
                yield Text("  This finds nothing to change here.")
