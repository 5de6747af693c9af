"""Indexing that goes on in the background, and that a search waits for only if that is worth it."""

import time
from collections.abc import Callable
from concurrent import futures

from react_agent.support.threads import in_thread

MOST_SECONDS_FOR_MEANING = 30  # that a search waits
_SAMPLE = 5  # texts, after which the time left can be estimated


class Indexing:
    """`work` is given a function, which it calls with how many texts are done, and of how many."""

    def __init__(self, work: Callable[[Callable[[int, int], None]], None]) -> None:
        self._began = time.monotonic()
        self._seconds_left = 0.0
        self.future = in_thread(work, self._report)

    def wait(self, seconds: float, *, even_in_vain: bool = False) -> None:
        """Wait for the job, but only while it looks like ending within that time."""
        if even_in_vain:
            futures.wait([self.future], seconds)
            return
        deadline = time.monotonic() + seconds
        while not self.future.done() and time.monotonic() + self._seconds_left < deadline:
            futures.wait([self.future], 0.1)

    def _report(self, done: int, total: int) -> None:
        if not done:
            self._began = time.monotonic()
        elif done >= _SAMPLE:
            self._seconds_left = max(0, total - done) * (time.monotonic() - self._began) / done
