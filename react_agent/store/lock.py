"""The lock that lets only one thread or process drive a run."""

import contextlib
import sqlite3
from pathlib import Path

from react_agent.errors import RunBusyError
from react_agent.store.database import create_private


class RunLock:
    """An exclusive transaction on an empty database of its own.

    That is an operating system lock on every platform, so it ends with its process and there is no lease
    to wait out. Unlike `flock`, it does not live on in a child that a tool has forked.
    """

    def __init__(self, journal: Path, run_id: str) -> None:
        self._path = journal.with_name(f"{journal.name}-locks") / run_id
        create_private(self._path)
        self._connection = sqlite3.connect(
            self._path, timeout=0.2, isolation_level=None, check_same_thread=False
        )
        try:
            self._connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            self._connection.close()
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
            busy = RunBusyError(
                f"Run {run_id} is already running elsewhere. Wait for it, or stop that process."
            )
            busy.run_id = run_id
            raise busy from None

    def release(self, *, delete_file: bool) -> None:
        """Delete the file only when the run is over, because deleting it can let two holders in at once."""
        self._connection.close()
        if delete_file:
            with contextlib.suppress(OSError):
                self._path.unlink()
