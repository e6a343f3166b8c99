"""Progress on standard error: a bar on a terminal, and plain lines in a log."""

import datetime
import sys
import time
from typing import Self

from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, TextColumn
from rich.text import Text

from treeplan.reports.terminal import printable, printable_lines

_LOG_SECONDS = 15

_console = Console(stderr=True, markup=False, emoji=False, highlight=False)


def say(message: RenderableType) -> None:
    """Print a line or a table. A string is never markup, and its control characters are spelled out."""
    if isinstance(message, str):
        _console.print(printable_lines(message), soft_wrap=True)
    else:
        _console.print(message, soft_wrap=isinstance(message, Text))


class Meter:
    """Shows how much of `total` is done, the rate, and the time left.

    with Meter("Describing", total=630, unit="rows") as meter:
        meter.update(done, note="3 held")
    """

    def __init__(self, title: str, total: int, unit: str) -> None:
        self._title, self.total, self._unit = title, total, unit
        self._first: tuple[float, int] | None = None
        self._logged = time.monotonic()
        columns = TextColumn("{task.description}"), BarColumn(20), TextColumn("{task.fields[state]}", markup=False)
        self._bar = Progress(*columns, console=_console, transient=True, refresh_per_second=2)
        self._task = self._bar.add_task(title, total=total, state="starting")
        self._on_terminal = sys.stderr.isatty()

    def __enter__(self) -> Self:
        if self._on_terminal:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._on_terminal:
            self._bar.stop()

    def update(self, done: int, note: str = "") -> None:
        """The rate counts from the first update above zero, so neither start-up nor resumed work distorts it."""
        now = time.monotonic()
        if done and (self._first is None or done < self._first[1]):
            self._first = now, done
        parts = [f"{done:,} of {self.total:,} {self._unit}"]
        if self._first and done > self._first[1] and now > self._first[0]:
            rate = (done - self._first[1]) / (now - self._first[0])
            left = datetime.timedelta(seconds=round(max(0, self.total - done) / rate))
            parts += [f"{rate:,.{0 if rate >= 100 else 1}f} {self._unit} a second", f"{left} left"]
        state = printable(", ".join([*parts, note] if note else parts))
        self._bar.update(self._task, completed=done, total=self.total, state=state)
        if not self._on_terminal and now - self._logged >= _LOG_SECONDS:
            self._logged = now
            say(f"{self._title}: {state}")
