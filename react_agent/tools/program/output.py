"""Collects what a program prints, and stops one that prints without end."""

import os
import signal

MOST_OUTPUT = 1_000_000  # characters


class Printed:
    """Monty's own limit on output fails a program only when it next pauses or ends."""

    def __init__(self) -> None:
        self.worker: int | None = None  # the id of the process that runs the program
        self._pieces: list[str] = []
        self._length = 0

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    @property
    def is_too_long(self) -> bool:
        return self._length > MOST_OUTPUT

    def add(self, _stream: str, text: str) -> None:
        if self.is_too_long:
            return
        self._pieces.append(text[: MOST_OUTPUT - self._length])
        self._length += len(text)
        if self.is_too_long and self.worker:
            os.kill(self.worker, signal.SIGTERM)
