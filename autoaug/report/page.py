"""report.html: a search's findings as one page that needs no network and no script."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from autoaug.documents import replacing
from autoaug.errors import printable
from autoaug.ops import find_operation
from autoaug.policy import Policy
from autoaug.report import charts
from autoaug.report.differences import Piece, differences
from autoaug.report.wording import advice, describe_policy
from autoaug.tuning.result import Result

# Below this, one row moves a class's F1 by about two points or more.
_FEW_ROWS = 30
_EXCERPT = 450
_LONG_PIECE = re.compile(r"\A(.{90}\S{0,15}).{40,}?(\S{0,15}.{60})\Z", re.DOTALL)


@dataclass(frozen=True)
class Findings:
    """All figures are in points.

    `trials` has each policy with its expected gain, or None if it was dropped or failed, in order of proposal.
    `classes` has each one's name, measured rows, and F1 for the baseline and for the policy.
    `examples` has rows as their label, text before and text after. `usage` is the lines that use the policy.
    """

    result: Result
    trials: Sequence[tuple[Policy, float | None]]
    classes: Sequence[tuple[str, int, float, float]]
    examples: Sequence[tuple[str, str, str]]
    usage: str


class _Bar(NamedTuple):
    name: str
    detail: str
    value: float
    tag: str = ""
    faint: bool = False


def write_report(findings: Findings, path: Path) -> None:
    result = findings.result
    gains = {number: gain for number, (_, gain) in enumerate(findings.trials, 1) if gain is not None}
    same = [policy.sub_policies == result.policy.sub_policies for policy, _ in findings.trials]
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["signed"] = charts.signed
    page = templates.get_template("page.html").render(
        result=result,
        findings=findings,
        charts=charts,
        advice=advice(result),
        policy_lines=describe_policy(result.policy).split("\n"),
        magnitudes={step.op: find_operation(step.op).magnitude for step in result.policy.steps},
        operations=sorted(_operations(findings), key=lambda bar: -bar.value),
        gains=gains,
        chosen=next((number for number in gains if same[number - 1]), None),
        classes=sorted(_classes(findings), key=lambda bar: -bar.value),
        few_rows=_FEW_ROWS,
        examples=[(label, *_excerpt(before, after)) for label, before, after in findings.examples],
    )
    with replacing(path) as scratch:
        # UTF-8 cannot hold half a surrogate pair, and a browser would hide control characters.
        scratch.write_bytes(printable(page).encode())


def _operations(findings: Findings) -> Iterator[_Bar]:
    """Only a trial of one operation can be put down to it. Its best counts, since any can be overdone."""
    alone: dict[str, list[float]] = {}
    for policy, gain in findings.trials:
        if gain is not None and len(names := {step.op for step in policy.steps}) == 1:
            alone.setdefault(names.pop(), []).append(gain)
    used = {step.op for step in findings.result.policy.steps}
    for name, gains in alone.items():
        tries = f" Best of {len(gains)} trials." if len(gains) > 1 else ""
        tag = "in the policy" if name in used else ""
        yield _Bar(name, find_operation(name).summary + tries, max(gains), tag, faint=abs(max(gains)) < 0.5)


def _classes(findings: Findings) -> Iterator[_Bar]:
    """Each class's change, or with no policy to compare, its score."""
    for name, rows, before, after in findings.classes:
        count, few = f"{rows:,} row{'' if rows == 1 else 's'}", rows < _FEW_ROWS
        if findings.result.policy.steps:
            yield _Bar(name, f"{before:.1f} → {after:.1f} on {count}", after - before, faint=few)
        else:
            yield _Bar(name, count, before, faint=few)


def _excerpt(before: str, after: str) -> tuple[list[Piece], bool]:
    """A row's first edits with the words around them, and whether it goes on."""
    shown, long = list[Piece](), max(len(before), len(after)) > _EXCERPT
    for kind, text in differences(before, after):
        # What was added belongs with the removal before it.
        if long and kind != "added" and sum(len(part) for _, part in shown) > _EXCERPT:
            return shown, True
        shown.append((kind, _LONG_PIECE.sub(r"\1 […] \2", text) if long else text))
    return shown, False
