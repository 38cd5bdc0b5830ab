"""A progress bar with the time left, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as rich
from rich.console import Console

from autoaug.errors import printable


class Progress:
    def __init__(self, display: rich.Progress, shown: bool) -> None:
        self._display, self._shown = display, shown
        self._task = display.add_task("Starting", total=None)

    def plan(self, work_left: float) -> None:
        self._display.update(self._task, total=self._display.tasks[0].completed + work_left)

    def stage(self, name: str) -> None:
        self._display.update(self._task, description=name)
        if self._display.disable:
            self.say(f"{name}...")

    def advance(self, work: float = 1) -> None:
        self._display.advance(self._task, work)

    def say(self, note: str) -> None:
        if self._shown:
            self._display.console.print(printable(note), markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress_bar(shown: bool) -> Iterator[Progress]:
    columns = [
        rich.TextColumn("{task.description}"),
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TimeRemainingColumn(),
        rich.TextColumn("left"),
    ]
    console = Console(stderr=True)
    hidden = not (shown and (console.is_terminal or console.is_jupyter))
    with rich.Progress(
        *columns, console=console, transient=True, disable=hidden, refresh_per_second=2, speed_estimate_period=120
    ) as display:
        yield Progress(display, shown)
