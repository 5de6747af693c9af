"""`supervisor.py DEADLINE COMMAND` runs one command, and leaves none of its processes behind.

It stops the command at the deadline, or when its own stdin gets data or closes, as it does if the agent is
killed. Then it prints a marshalled `CommandResult`. It can import only the standard library.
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


def main(deadline: float, command: str) -> None:
    statuses: queue.SimpleQueue[int | None] = queue.SimpleQueue()
    signal.signal(signal.SIGTERM, lambda *_: statuses.put(None))
    if (
        sys.platform == "linux"
    ):  # A descendant whose parent dies becomes our child, in whatever session.
        with contextlib.suppress(ImportError):  # Some builds of Python lack ctypes.
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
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
    output, omitted = (
        bytearray(),
        0,
    )  # its start and its end, and the number of bytes left out between them

    def collect() -> None:
        nonlocal omitted
        while block := os.read(reading, 65_536):
            output.extend(block)
            omitted += len(output[_KEPT:-_KEPT])
            del output[_KEPT:-_KEPT]

    def watch_agent() -> None:
        os.read(0, 1)
        statuses.put(None)

    reader = threading.Thread(target=collect, daemon=True)
    reader.start()
    threading.Thread(target=lambda: statuses.put(shell.wait()), daemon=True).start()
    threading.Thread(target=watch_agent, daemon=True).start()
    try:
        status = statuses.get(
            timeout=min(max(0, deadline - time.monotonic()), threading.TIMEOUT_MAX / 2)
        )
    except queue.Empty:
        status = None
    _kill_all(shell.pid)
    reader.join(_DRAIN_SECONDS)  # A process that we could not kill may still hold the pipe.
    sys.stdout.buffer.write(
        marshal.dumps((status, bytes(output[:_KEPT]), omitted, bytes(output[_KEPT:])))
    )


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
