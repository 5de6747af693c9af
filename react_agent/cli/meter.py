"""The progress of a long job: a bar on a terminal, and an occasional line in a log."""

import sys
import time
from typing import TYPE_CHECKING

from react_agent.cli.terminal import is_fancy, print_note

if TYPE_CHECKING:
    from rich.progress import Progress

_LINE_SECONDS = 10


class Meter:
    def __init__(self) -> None:
        self.latest = ""
        self.start = time.monotonic()
        self._printed_at = self.start
        self._bar: Progress | None = None

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def show(self, done: int, total: int, words: str) -> None:
        if not self.latest and is_fancy(sys.stderr):
            from rich.console import Console
            from rich.progress import Progress

            # The bar starts only now, because a model's download may have had a question to ask.
            self._bar = Progress(console=Console(stderr=True), transient=True, refresh_per_second=4)
            self._bar.add_task(words, total=total, completed=done)
            self._bar.start()
        self.latest = words
        if self._bar:
            self._bar.update(self._bar.task_ids[0], total=total, completed=done, description=words)
        elif time.monotonic() - self._printed_at >= _LINE_SECONDS:
            self._printed_at = time.monotonic()
            print_note(words)
