"""Example edits, with the changes highlighted."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from rich.text import Text

from autoaug.data.dataset import load_dataset
from autoaug.data.settings import TextSettings
from autoaug.errors import printable
from autoaug.ops import find_operation
from autoaug.policy import Policy, make_corpus

SAMPLE_TEXTS = [
    "The parcel arrived late and the box was badly damaged. I am asking for a refund.",
    "It is a terrible phone and the battery died quickly. We do not want it.",
    "The staff helped us quickly and the room was big. I will come again.",
    "It is a wonderful movie and the actors are great. We bought it for the children.",
]
SAMPLE_LABELS = ["complaint", "complaint", "praise", "praise"]
_EXAMPLES, _TRIES = 3, 60


def highlighted(before: str, after: str, *, marks: bool) -> Text:
    """One line with removed words in red and added ones in green, or between [- -] and {+ +}."""
    old, new = (re.findall(r"\w+|\W", printable(text)) for text in (before, after))
    line = Text()
    for kind, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        removed, added = "".join(old[a:b]), "".join(new[c:d])
        if kind == "equal":
            line.append(removed)
            continue
        if removed:
            line.append(f"[-{removed}-]" if marks else removed, "red strike")
        if added:
            line.append(f"{{+{added}+}}" if marks else added, "bold green")
    return line


def examples(
    policy: Policy, text: str | None, label: str | None, dataset: Path | None, *, marks: bool
) -> Iterator[Text]:
    """A few changed rows for each sub-policy, with every step made to fire."""
    data = load_dataset(dataset) if dataset else None
    texts, labels = (data.train.texts, list(map(str, data.train.labels))) if data else (SAMPLE_TEXTS, SAMPLE_LABELS)
    shown = [(text, label)] * _TRIES if text is not None else (list(zip(texts, labels, strict=True)) * _TRIES)[:_TRIES]
    if text is not None and label is not None:
        texts, labels = [*texts, text], [*labels, label]
    corpus = make_corpus(texts, labels, data.settings if data else TextSettings(), policy.protect)
    for sub_policy in policy.sub_policies:
        steps = [step.model_copy(update={"probability": 1.0}) for step in sub_policy if step.active]
        if steps:
            yield Text("\n" + ", then ".join(step.op for step in steps), "bold")
        usable = []
        for step in steps:
            op = find_operation(step.op)
            reason = op.lacks(corpus)
            if "model" in op.needs and not data:
                reason = "needs your rows and model. Add --dataset."
            elif "labels" in op.needs and shown[0][1] is None:
                reason = "needs the text's class. Add --label."
            if reason:
                yield Text(f"  Not shown: {op.name} {reason}")
            else:
                usable.append(step)
        if usable:
            before = [row for row, _ in shown]
            after = Policy(sub_policies=(tuple(usable),)).fit_corpus(corpus)(before, [key for _, key in shown])
            changed = [pair for pair in dict.fromkeys(zip(before, after, strict=True)) if pair[0] != pair[1]]
            for old, new in changed[:_EXAMPLES]:
                yield Text("  ") + highlighted(old, new, marks=marks)
            if not changed:
                yield Text("  This finds nothing to change here.")
