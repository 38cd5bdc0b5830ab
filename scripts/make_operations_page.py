"""Writes the table in docs/operations.md from the registry.

python scripts/make_operations_page.py
"""

import re
from pathlib import Path

from autoaug import Policy
from autoaug.ops import OPERATIONS, Operation
from autoaug.report.showing import SAMPLE_LABELS, SAMPLE_TEXTS

PAGE = Path(__file__).parent.parent / "docs" / "operations.md"


def example(op: Operation) -> str:
    """Empty for an operation whose output depends on a model, or that has no plain text to show."""
    if op.feature or {"model", "tags"} & set(op.needs):
        return ""
    step = {"op": op.name, "probability": 1, "magnitude": 1 if op.name == "class_name" else 0.3}
    labels = SAMPLE_LABELS if op.keeps_label else None
    augment = Policy.from_dict({"sub_policies": [[step]]}).fit(SAMPLE_TEXTS, labels, lexicon={"parcel": "package"})
    return next(new for new in augment(SAMPLE_TEXTS[:1] * 50, SAMPLE_LABELS[:1] * 50) if new != SAMPLE_TEXTS[0])


def line(op: Operation) -> str:
    return f"| `{op.name}` | {op.summary} | {op.magnitude} | {', '.join(op.requirements)} | {example(op)} |"


if __name__ == "__main__":
    lines = [line(op) for _, op in sorted(OPERATIONS.items())]
    head = "| operation | does | magnitude | needs | example |\n|---|---|---|---|---|\n"
    page = re.sub(r"\| operation \|.*\n(\|.*\n)*", lambda _: head + "\n".join(lines) + "\n", PAGE.read_text("utf-8"))
    PAGE.write_text(page, "utf-8")
