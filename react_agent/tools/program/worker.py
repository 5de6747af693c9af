"""The process that runs a program: what it prints, and stopping it in the middle of its work."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator

MOST_OUTPUT = 1_000_000  # characters


class Worker:
    """Monty's own limit on output fails a program only when it next pauses or ends."""

    def __init__(self) -> None:
        self._process_id: int | None = None
        self._lock = threading.Lock()
        self._pieces: list[str] = []
        self._length = 0

    @property
    def printed(self) -> str:
        return "".join(self._pieces)

    @property
    def has_printed_too_much(self) -> bool:
        return self._length > MOST_OUTPUT

    @contextlib.contextmanager
    def running_as(self, process_id: int | None) -> Iterator[None]:
        """Outside this block, the id may be another process's."""
        self._process_id = process_id
        try:
            yield
        finally:
            with self._lock:
                self._process_id = None

    def collect(self, _stream: str, text: str) -> None:
        if self.has_printed_too_much:
            return
        self._pieces.append(text[: MOST_OUTPUT - self._length])
        self._length += len(text)
        if self.has_printed_too_much:
            self.stop()

    def stop(self) -> None:
        with self._lock, contextlib.suppress(ProcessLookupError):
            if self._process_id:
                os.kill(self._process_id, signal.SIGTERM)
