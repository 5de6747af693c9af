"""A batch's progress: a bar on a terminal, and an occasional line in a log."""

import sys
import time
from typing import TYPE_CHECKING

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
    rest = "".join(f", {count:,} {name}" for name, count in others.items() if count)
    return f"{summary.done:,} of {summary.rows:,} rows: {summary.answered:,} answered{rest}"


class Meter:
    def __init__(self) -> None:
        self.latest: Summary | None = None
        self.start = self._printed_at = time.monotonic()
        self._bar: Progress | None = None

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def show(self, summary: Summary) -> None:
        if not self.latest and is_fancy(sys.stderr):
            from rich.console import Console
            from rich.progress import Progress

            # The bar starts only now, because a model's download may have had a question to ask.
            self._bar = Progress(console=Console(stderr=True), transient=True, refresh_per_second=4)
            self._bar.add_task(counts(summary), total=summary.rows, completed=summary.done)
            self._bar.start()
        self.latest = summary
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=summary.done, description=counts(summary))
        elif time.monotonic() - self._printed_at >= _LINE_SECONDS:
            self._printed_at = time.monotonic()
            print_note(counts(summary))
