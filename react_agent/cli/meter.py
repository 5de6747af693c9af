"""A batch's progress: a bar on a terminal, and an occasional line in a log."""

import sys
import time
from typing import TYPE_CHECKING, Self

from react_agent.batch import Summary
from react_agent.cli.terminal import is_fancy, print_note

if TYPE_CHECKING:
    from rich.progress import Progress

_LINE_SECONDS = 10


def counts(summary: Summary) -> str:
    others = {
        "gave up": summary.gave_up,
        "waiting for approval": summary.needs_approval,
        "failed": summary.failed,
        "skipped": summary.skipped,
    }
    parts = [
        f"{summary.answered:,} answered",
        *(f"{count:,} {name}" for name, count in others.items() if count),
    ]
    return f"{summary.done:,} of {summary.rows:,} rows: {', '.join(parts)}"


class Meter:
    def __init__(self) -> None:
        self.latest: Summary | None = None
        self.start = self._said = time.monotonic()
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def show(self, summary: Summary) -> None:
        if not self.latest and is_fancy(sys.stderr):  # not sooner: a download may have a question to ask
            self._bar = _bar(summary)
        self.latest = summary
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=summary.done, description=counts(summary))
        elif time.monotonic() - self._said >= _LINE_SECONDS:
            self._said = time.monotonic()
            print_note(counts(summary))


def _bar(summary: Summary) -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, refresh_per_second=4)
    bar.add_task(counts(summary), total=summary.rows, completed=summary.done)
    bar.start()
    return bar
