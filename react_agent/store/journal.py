"""The journal: each record of a run is on disk before the run goes on."""

import contextlib
import copy
import hashlib
import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from gettext import gettext as _
from pathlib import Path
from typing import Any

from react_agent.errors import RunBusyError, StoreError, UsageError
from react_agent.providers.backend import Request
from react_agent.run.codec import decode, dumps, encode
from react_agent.run.records import Ended, Record, Run
from react_agent.run.result import Status
from react_agent.run.state import State
from react_agent.store import messages
from react_agent.store.database import Database, RunLock, default_path
from react_agent.store.memories import Memories
from react_agent.support.secrets import mask
from react_agent.support.text import well_formed

_LISTED = "number, id, substr(question, 1, 2000) AS question, status, error, started, folder, options, conversation"
_UNFINISHED = f"status NOT IN ('{Status.ANSWERED}', '{Status.GAVE_UP}')"
_ADD_RECORD = "INSERT INTO records VALUES (?, ?, ?, ?, ?)"
_SET_STATUS = f"UPDATE runs SET status = ?, error = ? WHERE id = ? AND {_UNFINISHED}"
_SERVED = "json_extract(options, '$.served') IS NOT NULL"
_UNATTENDED = "json_extract(options, '$.unattended') IS NOT NULL"
_SERVED_HERE = f"{_SERVED} AND folder = ?"
_ITS_TURNS = "FROM runs AS turn WHERE turn.conversation = runs.conversation"
_ANSWER = "SELECT json_extract(record, '$.answer') FROM records WHERE run = turn.id ORDER BY position DESC"


@dataclass(frozen=True, slots=True)
class ListedRun:
    """What the journal knows of a run without reading its records."""

    number: int  # a later run's is higher
    id: str
    question: str  # only its first 2,000 characters
    status: Status
    error: str | None
    started: float
    folder: str
    options: dict[str, Any] | None  # the command line's, if the command started the run
    conversation: str | None


class Journal:
    """`options` are recorded with each run that this object begins."""

    def __init__(self, path: Path | None = None, *, options: dict[str, Any] | None = None) -> None:
        self._database = Database(path or default_path())
        self.path = self._database.path
        self._options = options

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def close(self) -> None:
        self._database.close()

    def memories(self, owner: str) -> Memories:
        return Memories(self._database, owner)

    def serving(self, model: str, choices: dict[str, Any]) -> "Journal":
        """A copy that marks the runs that it begins as a server's, and records what their caller chose."""
        journal = copy.copy(self)
        journal._options = (self._options | {"model": model} if self._options else {}) | {
            "served": choices
        }
        return journal

    def begin(self, run: Run) -> "OpenRun":
        options = dumps(self._options) if self._options else None
        with contextlib.ExitStack() as undo, self._database.transaction(write=True) as connection:
            # The lock comes first, so that nobody can see the run and take it.
            lock = self.lock(run.id)
            undo.push(lambda error, *_: lock.release(delete_file=True) if error else None)
            history = messages.save_list(connection, run.history)
            connection.execute(
                "INSERT INTO runs "
                "(id, question, history, history_link, status, started, folder, options, conversation) "
                "VALUES (?, ?, '[]', ?, 'running', ?, ?, ?, ?)",
                (run.id, run.question, history, time.time(), _here(), options, run.session),
            )
            for position, record in enumerate(run.records):
                connection.execute(_ADD_RECORD, (run.id, position, encode(record), None, None))
        return OpenRun(self._database, run, lock)

    def take(self, run_id: str | None) -> "OpenRun":
        """Lock a run and load it, to drive it on. With no id, the latest that can be resumed."""
        run_id = (
            self.find(run_id) if run_id is not None else self.latest_unfinished(here=False)
        ).id
        with self._locking(run_id) as lock:
            run = self.load(run_id)
            with self._database.transaction(write=True) as connection:
                connection.execute(_SET_STATUS, (Status.RUNNING, None, run_id))
        return OpenRun(self._database, run, lock)

    def begin_or_take(self, run: Run) -> "OpenRun":
        return self.take(run.id) if self.has(run.id) else self.begin(run)

    def has(self, run_id: str) -> bool:
        return bool(self._select("id = ?", (run_id,), 1))

    def find(self, prefix: str) -> ListedRun:
        """The run whose id is, or starts with, `prefix`."""
        prefix = well_formed(prefix).strip()
        # Ids are hexadecimal, so "g" sorts after every one with this prefix.
        found = self._select("id >= ? AND id < ? || 'g'", (prefix, prefix), 2) if prefix else []
        if len(found) != 1:
            fault = "More than one run starts with" if found else "There is no run"
            raise UsageError(
                f"{fault} {mask(prefix)!r:.40} in {self.path}. `react-agent runs` lists them."
            )
        return found[0]

    def latest_unfinished(self, *, here: bool) -> ListedRun:
        where, values = (f"{_UNFINISHED} AND folder = ?", (_here(),)) if here else (_UNFINISHED, ())
        unfinished = self._select(where, values, 1000)
        for run in unfinished:
            if not self.is_busy(run.id):
                return run
        if unfinished:
            raise RunBusyError(
                f"Run {unfinished[0].id} is still running elsewhere, and no other is unfinished."
            )
        place = _("that was started in this folder") if here else _("in {}").format(self.path)
        raise UsageError(
            _("There is no unfinished run {}. `react-agent runs` lists all runs.").format(place)
        )

    def latest_answered(self) -> ListedRun | None:
        """Of the runs that were asked at the command line in this folder."""
        where = f"status = ? AND folder = ? AND options IS NOT NULL AND NOT ({_SERVED} OR {_UNATTENDED})"
        return next(iter(self._select(where, (Status.ANSWERED, _here()), 1)), None)

    def lock(self, name: str, seconds: float = 0.2) -> RunLock:
        with self._database.explaining():
            return RunLock(self.path, name, seconds)

    def is_busy(self, run_id: str) -> bool:
        try:
            self.lock(run_id, 0.02).release(delete_file=False)
        except RunBusyError:
            return True
        return False

    def recent(self, most: int | None) -> list[ListedRun]:
        return self._select("1", (), most)

    def served(self, most: int, *, lone: bool = False) -> list[ListedRun]:
        """The latest runs that a server in this folder began. A `lone` one has no session."""
        return self._select(
            _SERVED_HERE + (" AND conversation IS NULL" if lone else ""), (_here(),), most
        )

    def find_served(self, run_id: str) -> ListedRun | None:
        return next(iter(self._select(f"{_SERVED_HERE} AND id = ?", (_here(), run_id), 1)), None)

    def served_sessions(
        self, most: int, before: int, search: str
    ) -> list[tuple[ListedRun, ListedRun]]:
        """The first and the last run of each, latest first, if a question or an answer in it has `search`."""
        said = f"turn.question || char(10) || coalesce(({_ANSWER}), '')"
        where = (
            f"number < ? AND {_SERVED_HERE} AND number = (SELECT max(number) {_ITS_TURNS}) "
            f"AND EXISTS (SELECT 1 {_ITS_TURNS} AND instr(lower({said}), lower(?)))"
        )
        first = "number = (SELECT min(number) FROM runs WHERE conversation = ?)"
        latest = self._select(where, (before, _here(), well_formed(search)), most)
        return [
            (run, last) for last in latest for run in self._select(first, (last.conversation,), 1)
        ]

    def status(self, run: ListedRun) -> str:
        """Its status, or "interrupted" if the process that ran it has died."""
        if run.status is not Status.RUNNING or self.is_busy(run.id):
            return run.status
        [run] = self._select("id = ?", (run.id,), 1) or [
            run
        ]  # It may have ended since it was listed.
        return "interrupted" if run.status is Status.RUNNING else run.status

    def conversation(self, name: str | None) -> list[ListedRun]:
        """The runs of a conversation, or else of this folder's latest that is no server's, newest first."""
        if name is not None:
            return self._select("conversation = ?", (well_formed(name),), None)
        latest = self._select(
            f"conversation IS NOT NULL AND NOT {_SERVED} AND folder = ?", (_here(),), 1
        )
        return self.conversation(latest[0].conversation) if latest else []

    def waiting(self, conversation: str) -> list[ListedRun]:
        """The runs of a conversation that may be waiting for approval."""
        return self._select(f"conversation = ? AND {_UNFINISHED}", (conversation,), None)

    def load(self, run_id: str) -> Run:
        with self._database.transaction() as connection, self._decoding():
            head = connection.execute("SELECT * FROM runs WHERE id = ?", (run_id,)).fetchone()
            if not head:
                raise UsageError(f"Run {run_id} has been deleted.")
            rows = connection.execute(
                "SELECT position, record FROM records WHERE run = ? ORDER BY position", (run_id,)
            ).fetchall()
            if rows and rows[-1]["position"] != len(rows) - 1:
                raise ValueError("a record is missing")
            records = [decode(row["record"]) for row in rows]
            State(records)  # records that do not add up fail here
            history = json.loads(head["history"]) + messages.load_list(
                connection, head["history_link"]
            )
            return Run(run_id, head["question"], history, records, head["conversation"])

    def traffic(self, run_id: str) -> list[dict[str, Any]]:
        with self._database.transaction() as connection, self._decoding():
            return messages.load_requests(connection, run_id)

    def delete(self, run_id: str) -> None:
        with self._locking(run_id) as lock, self._database.transaction(write=True) as connection:
            links = connection.execute(
                "SELECT history_link FROM runs WHERE id = :id "
                "UNION SELECT wire_link FROM records WHERE run = :id",
                {"id": run_id},
            ).fetchall()
            connection.execute("DELETE FROM runs WHERE id = ?", (run_id,))
            for (link,) in links:
                messages.release_list(connection, link)
        lock.release(delete_file=True)

    @contextlib.contextmanager
    def _locking(self, run_id: str) -> Iterator[RunLock]:
        """Take a run's lock. It is released if the block fails, and is otherwise the caller's to release."""
        lock = self.lock(run_id)
        try:
            yield lock
        except BaseException:
            lock.release(delete_file=False)
            raise

    def _select(self, where: str, values: Sequence[object], most: int | None) -> list[ListedRun]:
        query = f"SELECT {_LISTED} FROM runs WHERE {where} ORDER BY number DESC LIMIT ?"
        with self._database.transaction() as connection, self._decoding():
            return [_listed_run(row) for row in connection.execute(query, (*values, most or -1))]

    @contextlib.contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except UsageError:
            raise
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise self._database.damaged(error) from None


class OpenRun:
    """A run that this thread or task is driving."""

    def __init__(self, database: Database, run: Run, lock: RunLock) -> None:
        self.run = run
        self._database = database
        self._lock = lock
        self._position = len(run.records)
        self._previous: Request | None = None
        # A cancelled task closes the run while its last write may still be going on in a thread.
        self._mutex = threading.Lock()
        self._closed = False
        self.turn: RunLock | None = None  # its session's, which it holds until it is closed

    def append(self, record: Record, sent: tuple[Request, dict[str, Any]] | None) -> None:
        with self._mutex:
            if self._closed:
                return
            with self._database.transaction(write=True) as connection:
                wire = (
                    messages.save_request(connection, self._previous, *sent)
                    if sent
                    else (None, None)
                )
                connection.execute(
                    _ADD_RECORD, (self.run.id, self._position, encode(record), *wire)
                )
                if isinstance(record, Ended):
                    status = Status.GAVE_UP if record.reason else Status.ANSWERED
                    connection.execute(_SET_STATUS, (status, None, self.run.id))
            self._position += 1
            self._previous = sent[0] if sent else self._previous

    def close(self, status: Status, error: str | None) -> None:
        finished = status in (Status.ANSWERED, Status.GAVE_UP)
        with self._mutex:
            self._closed = True
            try:
                if not finished:
                    with self._database.transaction(write=True) as connection:
                        connection.execute(
                            _SET_STATUS, (status, error and well_formed(error), self.run.id)
                        )
            except StoreError:
                pass  # The status is only a label for lists, and a failure here must not hide the run's own.
            finally:
                self._lock.release(delete_file=finished)
                if self.turn:
                    self.turn.release(delete_file=False)


def _listed_run(row: sqlite3.Row) -> ListedRun:
    decoded = {
        "status": Status(row["status"]),
        "options": row["options"] and json.loads(row["options"]),
    }
    return ListedRun(**dict(row) | decoded)


def served_prefix() -> str:
    """What a server puts before its callers' names for sessions, to keep them apart from all others."""
    return f"served:{hashlib.sha256(_here().encode()).hexdigest()[:16]}:"


def _here() -> str:
    return well_formed(os.fspath(Path.cwd()))
