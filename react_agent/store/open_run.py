"""A stored run that this thread or task has locked, and is adding records to."""

import threading
from dataclasses import fields
from typing import Any

from react_agent.errors import StoreError
from react_agent.providers.backend import Request
from react_agent.run.codec import dumps, encode
from react_agent.run.records import Ended, Observed, Record, Reopened, Run
from react_agent.run.result import Status
from react_agent.store import traffic
from react_agent.store.listing import UNFINISHED
from react_agent.store.lists import save_list
from react_agent.store.storage import Connection, Lock, Storage, places_for
from react_agent.support.text import well_formed

Wire = tuple[str | None, int | None]  # a request's JSON, and the link of its further messages
NO_WIRE = (None, None)


class OpenRun:
    def __init__(self, storage: Storage, run: Run, lock: Lock) -> None:
        self.run = run
        self.lock = lock
        self.session_lock: Lock | None = None  # which it holds until it is closed
        self._storage = storage
        self._position = len(run.records)
        self._previous: traffic.Fields = {}  # of the last request
        # A cancelled task closes the run while its last write may still be going on in a thread.
        self._mutex = threading.Lock()
        self._closed = False

    def append(self, record: Record, sent: tuple[Request, dict[str, Any]] | None) -> None:
        """Store a record, and the request and the raw reply that it came from, if any."""
        with self._mutex:
            if self._closed:
                return
            request = self._previous
            wire: Wire = NO_WIRE
            with self._storage.transaction(write=True, holding=self.lock) as connection:
                if sent:
                    request = {each.name: getattr(sent[0], each.name) for each in fields(Request)}
                    stored, listed = traffic.packed(self._previous, request, sent[1])
                    wire = dumps(stored), save_list(connection, listed)
                add_record(connection, self.run.id, self._position, record, wire)
            self._position += 1
            self._previous = request

    def close(self, status: Status, error: str | None, error_kind: str | None = None) -> None:
        """Closing it again does nothing."""
        is_finished = status in (Status.ANSWERED, Status.GAVE_UP)
        with self._mutex:
            if self._closed:
                return
            self._closed = True
            try:
                if not is_finished:
                    with self._storage.transaction(write=True, holding=self.lock) as connection:
                        set_status(connection, self.run.id, status, error, error_kind)
            except StoreError:
                pass  # The status is only a label, and a failure here must not hide the run's own.
            finally:
                self.lock.release(delete_file=is_finished)
                if self.session_lock:
                    self.session_lock.release(delete_file=False)


def add_run(
    connection: Connection,
    run: Run,
    *,
    history_link: int | None,
    started: float,
    folder: str,
    options: dict[str, Any] | None,
) -> None:
    """Store all of a run but its records. The columns that lists go by come from its options."""
    marks = options or {}
    served_in = "" if marks.get("any_folder") else folder
    row = {
        "id": run.id,
        "question": run.question,
        "history": "[]",
        "history_link": history_link,
        "status": Status.RUNNING,
        "started": started,
        "folder": folder,
        "options": dumps(options) if options else None,
        "conversation": run.session,
        "served_in": served_in if "served" in marks else None,
        "unattended": int("unattended" in marks),
    }
    values = list(row.values())
    connection.execute(f"INSERT INTO runs ({', '.join(row)}) VALUES {places_for(values)}", values)


def add_record(
    connection: Connection, run_id: str, position: int, record: Record, wire: Wire = NO_WIRE
) -> None:
    """Store a record, and what a list of runs must know of it."""
    answer = record.answer if isinstance(record, Ended) else None
    row = (run_id, position, encode(record), *wire, answer and well_formed(answer))
    connection.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", row)
    if isinstance(record, Observed):
        connection.execute("UPDATE runs SET calls = calls + 1 WHERE id = ?", (run_id,))
    elif isinstance(record, Ended):
        status = Status.GAVE_UP if record.reason else Status.ANSWERED
        connection.execute(
            "UPDATE runs SET status = ?, reason = ?, error = NULL, background = NULL WHERE id = ?",
            (status, record.reason, run_id),
        )
    elif isinstance(record, Reopened):
        connection.execute("UPDATE runs SET status = ? WHERE id = ?", (Status.RUNNING, run_id))


def set_status(
    connection: Connection,
    run_id: str,
    status: Status,
    error: str | None = None,
    error_kind: str | None = None,
) -> None:
    """A run that has ended keeps its status. A failed run's `reason` is its error's class."""
    connection.execute(
        "UPDATE runs SET status = ?, error = ?, reason = ?, background = NULL "
        f"WHERE id = ? AND {UNFINISHED}",
        (status, error and well_formed(error), error_kind, run_id),
    )
