"""Has documents read in other processes.

The libraries are native code, which ends its process when memory runs out.
"""

import atexit
import json
import os
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from react_agent.errors import UsageError
from react_agent.support.language import say
from react_agent.tools.documents.formats.parts import TOO_LARGE


class ReaderProcess:
    """Runs `worker.py`, which answers each line of JSON with another."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def is_running(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
            line = self._process.stdout.readline()
        except BaseException:  # The answer that is still to come would be taken for the next one.
            self.stop()
            raise
        if line.endswith(b"\n"):
            return dict(json.loads(line))
        status = self._process.wait()
        if status == -signal.SIGSEGV:
            raise UsageError(say("It is damaged, and its reader crashed."))
        if status == 1:  # Python's own, after an error or at the time limit
            raise UsageError(say("Its reader failed, or took too long over one page."))
        raise UsageError(TOO_LARGE)

    def stop(self) -> None:
        self._process.kill()
        with suppress(OSError, ValueError):
            self._process.communicate()


# By the id of the process that started them, since a forked one must not share their pipes.
_idle: defaultdict[int, list[ReaderProcess]] = defaultdict(list)
_MOST_IDLE = 4


@contextmanager
def reader_process() -> Iterator[ReaderProcess]:
    """Lend a process. It is kept for the next file, since starting one takes longer than most."""
    idle = _idle[os.getpid()]
    process = _take_running(idle) or ReaderProcess()
    try:
        yield process
    finally:
        if process.is_running() and len(idle) < _MOST_IDLE:
            idle.append(process)
        else:
            process.stop()


def _take_running(idle: list[ReaderProcess]) -> ReaderProcess | None:
    with suppress(IndexError):
        while True:
            process = idle.pop()
            if process.is_running():
                return process
            process.stop()
    return None


@atexit.register
def _stop_idle() -> None:
    for process in _idle.pop(os.getpid(), []):
        process.stop()
