"""The journal: each record of a run is stored before the run goes on."""

import contextlib
import copy
import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from react_agent.errors import RunBusyError, UsageError, install_advice
from react_agent.run.codec import decode
from react_agent.run.history import Message
from react_agent.run.records import Record, Run
from react_agent.run.result import Status
from react_agent.run.state import State
from react_agent.store import lists, traffic
from react_agent.store.database import default_path
from react_agent.store.listing import Background, ListedRun, RunQuery, select
from react_agent.store.memories import Memories
from react_agent.store.open_run import OpenRun, add_record, add_run, set_status
from react_agent.store.sqlite import SqliteStorage
from react_agent.store.storage import Lock, Row, Storage, places_for, run_is_busy
from react_agent.support.home import is_address
from react_agent.support.language import phrase, sentences, to_say
from react_agent.support.secrets import mask
from react_agent.support.text import well_formed

_MOST_TRIED = 1000  # unfinished runs, in looking for one that is not busy
_LOCK_SECONDS = 0.2  # Someone who only asks whether a run is busy holds its lock for a moment.
# It may name a driver, as SQLAlchemy's addresses do: postgresql+psycopg://
_POSTGRES = re.compile(r"\s*postgres(ql)?(\+\w+)?://", re.IGNORECASE)


def current_folder() -> str:
    """As the journal records it with each run."""
    return well_formed(os.fspath(Path.cwd()))


def _storage_at(location: str | os.PathLike[str]) -> Storage:
    if isinstance(location, str) and _POSTGRES.match(location):
        try:
            from react_agent.store.postgres.storage import storage_at
        except ImportError:
            raise UsageError(install_advice("postgres", "A journal in PostgreSQL")) from None
        return storage_at(location)
    if is_address(location):  # It may hold a password, so it is not quoted.
        raise UsageError(
            "The store must be a path on this machine or text that starts with postgresql://, "
            "not an address of another kind."
        )
    return SqliteStorage(Path(location))


class Journal:
    """Its `location` is a SQLite file or a postgresql:// address. By default it is the command's.

    Its `options` are recorded with each run that this object begins.
    """

    def __init__(self, location: str | os.PathLike[str] | None = None) -> None:
        self.storage = _storage_at(default_path() if location is None else location)
        self.options: dict[str, Any] | None = None

    @property
    def location(self) -> str:
        """Its path, or its address without the password."""
        return self.storage.location

    @property
    def path(self) -> Path | None:
        return self.storage.path

    @property
    def is_remote(self) -> bool:
        return self.path is None

    def __fspath__(self) -> str:
        if self.is_remote:
            raise UsageError(phrase("The journal {} is not a file.", self.location))
        return self.location

    def __repr__(self) -> str:
        return f"Journal({self.location!r})"

    def check(self) -> None:
        """Raise `StoreError` now if it cannot be used."""
        self.has("")

    def close(self) -> None:
        self.storage.close()

    def with_options(self, options: dict[str, Any]) -> "Journal":
        """The same journal, through an object that records other options."""
        journal = copy.copy(self)
        journal.options = options
        return journal

    def memories(self, owner: str) -> Memories:
        return Memories(self.storage, owner)

    # Driving a run

    def begin(self, run: Run, session_lock: Lock | None = None) -> OpenRun:
        # The lock comes first, so that nobody can see the run and take it.
        with self.locking(run.id, beside=session_lock, is_new=True) as lock:
            return self._add(run, lock)

    def begin_once(self, run: Run, session_lock: Lock | None = None) -> OpenRun:
        """For an id that several callers may have. All but the first get `RunBusyError`."""
        with self.locking(run.id, beside=session_lock) as lock:
            if self.has(run.id):
                raise run_is_busy(run.id)
            return self._add(run, lock)

    def _add(self, run: Run, lock: Lock) -> OpenRun:
        with self.storage.transaction(write=True, holding=lock) as connection:
            add_run(
                connection,
                run,
                history_link=lists.save_list(connection, run.history),
                started=time.time(),
                folder=current_folder(),
                options=self.options,
            )
            for position, record in enumerate(run.records):
                add_record(connection, run.id, position, record)
        return OpenRun(self.storage, run, lock)

    def take(self, run_id: str, session_lock: Lock | None = None) -> OpenRun:
        """Lock a run and load it, to drive it on."""
        listed = self.find(run_id)
        with self.locking(listed.id, beside=session_lock) as lock:
            run = self.load(listed.id)
            with self.storage.transaction(write=True, holding=lock) as connection:
                set_status(connection, listed.id, Status.RUNNING)
        return OpenRun(self.storage, run, lock)

    def begin_or_take(self, run: Run, session_lock: Lock | None = None) -> OpenRun:
        if self.has(run.id):
            return self.take(run.id, session_lock)
        return self.begin(run, session_lock)

    @contextlib.contextmanager
    def locking(
        self, run_id: str, *, beside: Lock | None = None, is_new: bool = False
    ) -> Iterator[Lock]:
        """Take a run's lock. If the block fails it is released, and otherwise the caller has it."""
        lock = self.storage.lock(run_id, _LOCK_SECONDS, beside=beside)
        try:
            yield lock
        except BaseException:
            lock.release(delete_file=is_new)
            raise

    def is_busy(self, run_id: str) -> bool:
        return self.storage.is_locked(run_id)

    def put_in_background(self, run_id: str) -> None:
        """Say that the server which drives this run will stop it if it is asked to."""
        with self.storage.transaction(write=True) as connection:
            sql = "UPDATE runs SET background = ? WHERE id = ?"
            connection.execute(sql, (Background.GOING, run_id))

    def ask_to_stop(self, run_id: str) -> None:
        with self.storage.transaction(write=True) as connection:
            sql = "UPDATE runs SET background = ? WHERE id = ? AND background IS NOT NULL"
            connection.execute(sql, (Background.STOPPING, run_id))

    # Finding runs

    def runs(self, query: RunQuery) -> list[ListedRun]:
        with self.decoding():
            return select(self.storage, query)

    def has(self, run_id: str) -> bool:
        return bool(self.runs(RunQuery(run_id=run_id)))

    def find(self, prefix: str) -> ListedRun:
        """The run whose id is, or starts with, `prefix`."""
        prefix = well_formed(prefix).strip()
        found = self.runs(RunQuery(id_prefix=prefix, limit=2)) if prefix else []
        if len(found) != 1:
            if found:
                fault = to_say("More than one run starts with {!r:.40} in {}.")
            else:
                fault = to_say("There is no run {!r:.40} in {}.")
            advice = phrase("`react-agent runs` lists them.")
            raise UsageError(sentences(phrase(fault, mask(prefix), self.location), advice))
        return found[0]

    def latest_unfinished(
        self, folder: str | None = None, *, or_at_limit: bool = False
    ) -> ListedRun:
        query = RunQuery(unfinished=True, or_at_limit=or_at_limit, folder=folder, limit=_MOST_TRIED)
        unfinished = self.runs(query)
        for run in unfinished:
            if not self.is_busy(run.id):
                return run
        if unfinished:
            raise RunBusyError(
                phrase(
                    "Run {} is still running elsewhere, and no other is unfinished.",
                    unfinished[0].id,
                )
            )
        place = (
            phrase("that was started in this folder") if folder else phrase("in {}", self.location)
        )
        raise UsageError(
            phrase("There is no unfinished run {}. `react-agent runs` lists all runs.", place)
        )

    def conversation(self, name: str) -> list[ListedRun]:
        """The runs of a session, newest first."""
        return self.runs(RunQuery(session=name))

    def counts_before(self, run: ListedRun) -> tuple[int, int]:
        """How many turns of its session came before this one, and how many calls ended in them.

        A run that failed before any call is not a turn.
        """
        [row] = self.storage.query(
            "SELECT count(*) AS turns, sum(calls) AS calls FROM runs "
            "WHERE conversation = ? AND number < ? AND (calls > 0 OR status != ?)",
            (run.conversation, run.number, Status.FAILED.value),
        )
        return int(row["turns"]), int(row["calls"] or 0)

    def status(self, run: ListedRun) -> str:
        """Its status, or "interrupted" if the process that ran it has died."""
        if run.status is not Status.RUNNING or self.is_busy(run.id):
            return run.status
        [run] = self.runs(RunQuery(run_id=run.id)) or [run]  # It may have ended in the meantime.
        return "interrupted" if run.status is Status.RUNNING else run.status

    # Reading and deleting

    def load(self, run_id: str) -> Run:
        for run in self.load_each([run_id]):
            return run
        raise UsageError(phrase("Run {} has been deleted.", run_id))

    def load_each(self, run_ids: Sequence[str]) -> Iterator[Run]:
        """These runs, less any that are deleted. Each is decoded only when it is wanted."""
        places = places_for(run_ids)
        records = defaultdict(list)
        with self.storage.transaction() as connection, self.decoding():
            sql = "SELECT id, question, history, history_link, conversation FROM runs WHERE id IN"
            heads = {row["id"]: row for row in connection.execute(f"{sql} {places}", run_ids)}
            sql = f"SELECT run, position, record FROM records WHERE run IN {places} ORDER BY 1, 2"
            for row in connection.execute(sql, run_ids):
                records[row["run"]].append(row)
            linked = {
                run_id: lists.load_list(connection, head["history_link"])
                for run_id, head in heads.items()
            }
        for run_id in filter(heads.__contains__, run_ids):
            with self.decoding():
                run = _run_of(heads[run_id], linked[run_id], records.pop(run_id, []))
            yield run

    def records_from(self, run_id: str, position: int) -> list[Record]:
        sql = "SELECT record FROM records WHERE run = ? AND position >= ? ORDER BY position"
        with self.decoding():
            return [decode(row["record"]) for row in self.storage.query(sql, (run_id, position))]

    def traffic(self, run_id: str) -> list[dict[str, Any]]:
        with self.storage.transaction() as connection, self.decoding():
            return traffic.load_requests(connection, run_id)

    def delete(self, run_id: str) -> None:
        sql = (
            "SELECT history_link AS link FROM runs WHERE id = ? "
            "UNION SELECT wire_link FROM records WHERE run = ?"
        )
        with (
            self.locking(run_id) as lock,
            self.storage.transaction(write=True, alone=True, holding=lock) as connection,
        ):
            links = [row["link"] for row in connection.execute(sql, (run_id, run_id))]
            connection.execute("DELETE FROM runs WHERE id = ?", (run_id,))
            for link in links:
                lists.release_list(connection, link)
        lock.release(delete_file=True)

    @contextlib.contextmanager
    def decoding(self) -> Iterator[None]:
        """Inside this, what was stored and makes no sense is reported as damage."""
        try:
            yield
        except UsageError:
            raise
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise self.storage.damaged(error) from None


def _run_of(head: Row, linked_history: list[Message], rows: list[Row]) -> Run:
    if rows and rows[-1]["position"] != len(rows) - 1:
        raise ValueError("a record is missing")
    records = [decode(row["record"]) for row in rows]
    State(records)  # Records that do not add up fail here.
    history = json.loads(head["history"]) + linked_history
    return Run(head["id"], head["question"], history, records, head["conversation"])
