"""A stored run that this thread or task has locked, and is adding records to."""

import sqlite3
import threading
from typing import Any

from react_agent.errors import StoreError
from react_agent.providers.backend import Request
from react_agent.run.codec import encode
from react_agent.run.records import Ended, Observed, Record, Reopened, Run
from react_agent.run.result import Status
from react_agent.store import messages
from react_agent.store.database import Database, RunLock
from react_agent.store.listing import UNFINISHED
from react_agent.support.text import well_formed


class OpenRun:
    def __init__(self, database: Database, run: Run, lock: RunLock) -> None:
        self.run = run
        self.session_lock: RunLock | None = None  # which it holds until it is closed
        self._database = database
        self._lock = lock
        self._position = len(run.records)
        self._previous: Request | None = None
        # A cancelled task closes the run while its last write may still be going on in a thread.
        self._mutex = threading.Lock()
        self._closed = False

    def append(self, record: Record, sent: tuple[Request, dict[str, Any]] | None) -> None:
        """Store a record, and the request and the raw reply that it came from, if any."""
        with self._mutex:
            if self._closed:
                return
            with self._database.transaction(write=True) as connection:
                wire = messages.save_request(connection, self._previous, *sent) if sent else NO_WIRE
                add_record(connection, self.run.id, self._position, record, wire)
                if isinstance(record, Ended):
                    status = Status.GAVE_UP if record.reason else Status.ANSWERED
                    set_status(connection, self.run.id, status)
                elif isinstance(record, Reopened):
                    connection.execute(
                        "UPDATE runs SET status = ? WHERE id = ?", (Status.RUNNING, self.run.id)
                    )
            self._position += 1
            if sent:
                self._previous = sent[0]

    def close(self, status: Status, error: str | None) -> None:
        is_finished = status in (Status.ANSWERED, Status.GAVE_UP)
        with self._mutex:
            self._closed = True
            try:
                if not is_finished:
                    with self._database.transaction(write=True) as connection:
                        set_status(connection, self.run.id, status, error and well_formed(error))
            except StoreError:
                pass  # The status is only a label, and a failure here must not hide the run's own.
            finally:
                self._lock.release(delete_file=is_finished)
                if self.session_lock:
                    self.session_lock.release(delete_file=False)


NO_WIRE = (None, None)


def add_record(
    connection: sqlite3.Connection,
    run_id: str,
    position: int,
    record: Record,
    wire: tuple[str | None, int | None] = NO_WIRE,
) -> None:
    row = (run_id, position, encode(record), *wire)
    connection.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?)", row)
    if isinstance(record, Observed):
        connection.execute("UPDATE runs SET calls = calls + 1 WHERE id = ?", (run_id,))


def set_status(
    connection: sqlite3.Connection, run_id: str, status: Status, error: str | None = None
) -> None:
    """A run that has ended keeps its status."""
    connection.execute(
        f"UPDATE runs SET status = ?, error = ? WHERE id = ? AND {UNFINISHED}",
        (status, error, run_id),
    )
