"""Writing model files so that an interruption never leaves one that looks whole."""

import os
import shutil
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout

from react_agent.errors import UsageError
from react_agent.providers.local.console import notice, readable

PARTIAL = ".part"  # the suffix of a file that is being converted
UNFINISHED = ".download"  # the folder that holds a download until it has been checked


def locked(folder: Path) -> AbstractContextManager[object]:
    """Make `folder`, and keep other threads and processes from writing in it during a `with` block."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        return lock.acquire(timeout=1)
    except Timeout:
        notice("Waiting for another process that is fetching this model.")
        return lock.acquire()


def publish(partial: Path, path: Path) -> None:
    """Give a finished file its real name, once it would survive a power cut."""
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    partial.replace(path)


def need_space(folder: Path, size: int) -> None:
    if (free := shutil.disk_usage(folder).free) < size:
        raise UsageError(
            f"The model needs {readable(size)} in {folder}, which has {readable(free)} free. "
            "Make room, or set REACT_AGENT_HOME to a folder on another disk."
        )
