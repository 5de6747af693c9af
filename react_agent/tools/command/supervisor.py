"""`supervisor.py DEADLINE COMMAND` runs one command, and leaves none of its processes behind.

It stops the command at the deadline, or when its own stdin gets data or closes, as it does if the
agent is killed. Then it prints a marshalled `CommandResult`. It can import only the standard
library.
"""

import contextlib
import marshal
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

_KEPT = 32_768  # bytes from each end of the output, which is more than a model is shown
_DRAIN_SECONDS = 0.25
_PR_SET_CHILD_SUBREAPER = 36


class _Output:
    """The start and the end of what a command prints."""

    def __init__(self) -> None:
        self.kept = bytearray()
        self.omitted = 0  # the number of bytes that were left out of the middle

    def collect(self, pipe: int) -> None:
        while block := os.read(pipe, 65_536):
            self.kept += block
            self.omitted += len(self.kept[_KEPT:-_KEPT])
            del self.kept[_KEPT:-_KEPT]


def main(deadline: float, command: str) -> None:
    # The first to arrive counts: the command's exit status, or None if it must be stopped.
    statuses: queue.SimpleQueue[int | None] = queue.SimpleQueue()
    signal.signal(signal.SIGTERM, lambda *_: statuses.put(None))
    _adopt_orphans()
    reading, writing = os.pipe()
    shell = subprocess.Popen(
        command,
        shell=True,
        stdin=subprocess.DEVNULL,
        stdout=writing,
        stderr=writing,
        start_new_session=True,
    )
    os.close(writing)

    def watch_agent() -> None:
        os.read(0, 1)
        statuses.put(None)

    output = _Output()
    reader = threading.Thread(target=output.collect, args=(reading,), daemon=True)
    reader.start()
    threading.Thread(target=lambda: statuses.put(shell.wait()), daemon=True).start()
    threading.Thread(target=watch_agent, daemon=True).start()
    seconds_left = max(0, deadline - time.monotonic())
    try:
        status = statuses.get(timeout=min(seconds_left, threading.TIMEOUT_MAX / 2))
    except queue.Empty:
        status = None
    _kill_all(shell.pid)
    reader.join(_DRAIN_SECONDS)  # A process that we could not kill may still hold the pipe.
    kept = bytes(output.kept)
    sys.stdout.buffer.write(marshal.dumps((status, kept[:_KEPT], output.omitted, kept[_KEPT:])))


def _adopt_orphans() -> None:
    """On Linux, have a descendant whose parent dies become our child, in whatever session."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError):  # Some builds of Python lack ctypes.
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _kill_all(shell: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(shell)], capture_output=True)
        return
    with contextlib.suppress(OSError):
        os.killpg(shell, signal.SIGKILL)
    tried: set[int] = set()
    while children := set(_children()) - tried:  # A killed child's own children become ours.
        tried |= children
        for child in children:
            with contextlib.suppress(OSError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _children() -> Iterator[int]:
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            _state, parent, *_ = (process / "stat").read_bytes().rpartition(b")")[2].split()
            if int(parent) == os.getpid():
                yield int(process.name)


if __name__ == "__main__":
    main(float(sys.argv[1]), sys.argv[2])
