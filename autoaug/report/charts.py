"""The report's charts, as SVG to put inside a page.

They hold no text of the user's: names go in the page itself, where the browser wraps them and has every script's font.
"""

import io
import re
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from autoaug.tuning.result import Result

# A phone shows this width at its true size and a desktop a third larger, so the text is legible on both.
_WIDTH = 300
_INK, _MUTED, _GREY, _POLICY, _BETTER, _WORSE = "#1c2430", "#5b6675", "#aab3c0", "#2f62c9", "#17784a", "#b4441f"
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 12,
    "text.color": _INK,
    "axes.edgecolor": _GREY,
    "axes.labelcolor": _MUTED,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "xtick.color": _GREY,
    "xtick.labelcolor": _MUTED,
    "ytick.labelcolor": _MUTED,
    "ytick.left": False,
}


def signed(points: float) -> str:
    """With a true minus sign, and no sign on what rounds to zero."""
    return f"{points:+.1f}".replace("-", "−") if round(points, 1) else "0.0"


def _svg(draw: Callable[[Axes], None], height: int, *, left: int = 14, bottom: int = 24) -> str:
    # The user's own matplotlib settings stay out, and a fixed salt gives the same ids every time.
    with style.context(["default", _STYLE | {"svg.hashsalt": draw.__qualname__}]):
        figure = Figure((_WIDTH / 72, height / 72))
        figure.subplots_adjust(left / _WIDTH, bottom / height, 1 - 14 / _WIDTH, 1 - 4 / height)
        draw(figure.add_subplot())
        file = io.StringIO()
        figure.savefig(file, format="svg", transparent=True)
    # Every chart numbers its groups alike, and ids must be unique in a page.
    drawing = re.sub(r'<g id="[^"]*"', "<g", file.getvalue().partition("</metadata>")[2])
    return f'<svg viewBox="0 0 {_WIDTH} {height}">{drawing}'


def _interval(axes: Axes, low: float, high: float, height: float, color: str) -> None:
    axes.plot([low, high], [height] * 2, color=color, lw=1.6, marker="|", ms=10, mew=1.6, clip_on=False)


def _tick(points: float, _: Any) -> str:
    return f"{points:+g}".replace("-", "−") if round(points, 6) else "0"


def scores_chart(result: Result) -> str:
    """Baseline against policy on the metric's whole scale, so that a small gain looks small."""
    sides = [("Baseline, without augmentation", result.baseline, _GREY)]
    if result.policy.steps:
        sides.append(("With the policy", result.baseline + result.gain, _POLICY))

    def draw(axes: Axes) -> None:
        for place, (name, score, color) in enumerate(sides):
            axes.barh(-place, [100, score], 0.4, color=["#eef1f5", color])
            axes.text(0, 0.3 - place, name)
            axes.text(100, 0.3 - place, f"{score:.1f}", ha="right", weight="bold", size=14)
        if result.policy.steps:
            low, high = (min(max(result.baseline + end, 0), 100) for end in result.interval)
            _interval(axes, low, high, -1, _INK)
        axes.set(xlim=(0, 100), ylim=(0.6 - len(sides), 0.65), xticks=range(0, 101, 25), yticks=[])

    return _svg(draw, 30 + 48 * len(sides))


def gain_chart(result: Result) -> str:
    """The interval up close, beside the zero that decides the verdict."""
    low, high = result.interval
    reach = max(high, 0) - min(low, 0) or 1
    left, right = min(low - 0.25 * reach, -0.4 * reach), max(high + 0.25 * reach, 0.4 * reach)

    def draw(axes: Axes) -> None:
        for end, word, color, side in ((left, "← worse", _WORSE, "left"), (right, "better →", _BETTER, "right")):
            axes.axvspan(0, end, color=color, alpha=0.1, lw=0)
            axes.text(0.95 * end, 0.84, word, color=color, ha=side)
        _interval(axes, low, high, 0.35, _INK)
        axes.plot(result.gain, 0.35, "o", color=_POLICY, ms=11, mec="white")
        axes.text(result.gain, 0.5, signed(result.gain), ha="center", weight="bold", size=14)
        for end, shift, side in ((low, -4, "right"), (high, 4, "left")):
            axes.annotate(signed(end), (end, 0.35), (shift, -4), textcoords="offset points", ha=side)
        axes.set(xlim=(left, right), ylim=(0, 1), yticks=[])
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(_tick)

    return _svg(draw, 126)


def progress_chart(gains: dict[int, float], chosen: int | None) -> str:
    """`gains` has each scored trial's by its number. The `chosen` one is ringed."""

    def draw(axes: Axes) -> None:
        numbers, values = list(gains), list(gains.values())
        axes.grid(axis="y", color="#eef1f5")
        axes.axhline(0, color=_MUTED, lw=0.8)
        axes.plot(numbers, values, "o", color=_GREY, ms=4, mew=0, clip_on=False)
        axes.step(numbers, list(accumulate(values, max)), where="post", color=_POLICY, lw=1.8)
        if chosen is not None:
            axes.plot(chosen, gains[chosen], "o", ms=11, mfc="none", mec=_INK, mew=1.6, clip_on=False)
        axes.set(xlabel="trial", ylim=(min(*values, -0.5) * 1.1, max(*values, 0.5) * 1.2))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(_tick)

    return _svg(draw, 190, left=38, bottom=40)
