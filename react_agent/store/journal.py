"""The journal: each record of a run is on disk before the run goes on."""

import contextlib
import copy
import json
import os
import time
from collections.abc import Iterator
from gettext import gettext as _
from pathlib import Path
from typing import Any

from react_agent.errors import RunBusyError, UsageError
from react_agent.run.codec import decode, dumps
from react_agent.run.records import Run
from react_agent.run.result import Status
from react_agent.run.state import State
from react_agent.store import messages
from react_agent.store.database import Database, RunLock, default_path
from react_agent.store.listing import ListedRun, RunQuery, select
from react_agent.store.memories import Memories
from react_agent.store.open_run import OpenRun, add_record, set_status
from react_agent.support.secrets import mask
from react_agent.support.text import well_formed

_MOST_TRIED = 1000  # unfinished runs, in looking for one that is not busy


def current_folder() -> str:
    """As the journal records it with each run."""
    return well_formed(os.fspath(Path.cwd()))


class Journal:
    """`options` are recorded with each run that this object begins."""

    def __init__(self, path: Path | None = None, *, options: dict[str, Any] | None = None) -> None:
        self._database = Database(path or default_path())
        self.path = self._database.path
        self.options = options

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def close(self) -> None:
        self._database.close()

    def with_options(self, options: dict[str, Any]) -> "Journal":
        """The same file, through an object that records other options."""
        journal = copy.copy(self)
        journal.options = options
        return journal

    def memories(self, owner: str) -> Memories:
        return Memories(self._database, owner)

    # Driving a run

    def begin(self, run: Run) -> OpenRun:
        options = dumps(self.options) if self.options else None
        with contextlib.ExitStack() as undo, self._database.transaction(write=True) as connection:
            # The lock comes first, so that nobody can see the run and take it.
            lock = self.lock(run.id)
            undo.push(lambda error, *_: lock.release(delete_file=True) if error else None)
            history = messages.save_list(connection, run.history)
            connection.execute(
                "INSERT INTO runs (id, question, history, history_link, status, started, folder, "
                "options, conversation) VALUES (?, ?, '[]', ?, 'running', ?, ?, ?, ?)",
                (
                    run.id,
                    run.question,
                    history,
                    time.time(),
                    current_folder(),
                    options,
                    run.session,
                ),
            )
            for position, record in enumerate(run.records):
                add_record(connection, run.id, position, record)
        return OpenRun(self._database, run, lock)

    def take(self, run_id: str) -> OpenRun:
        """Lock a run and load it, to drive it on."""
        listed = self.find(run_id)
        with self._locking(listed.id) as lock:
            run = self.load(listed.id)
            with self._database.transaction(write=True) as connection:
                set_status(connection, listed.id, Status.RUNNING)
        return OpenRun(self._database, run, lock)

    def begin_or_take(self, run: Run) -> OpenRun:
        return self.take(run.id) if self.has(run.id) else self.begin(run)

    def lock(self, name: str, seconds: float = 0.2) -> RunLock:
        with self._database.explaining():
            return RunLock(self.path, name, seconds)

    def is_busy(self, run_id: str) -> bool:
        try:
            self.lock(run_id, 0.02).release(delete_file=False)
        except RunBusyError:
            return True
        return False

    # Finding runs

    def runs(self, query: RunQuery) -> list[ListedRun]:
        with self._database.transaction() as connection, self._decoding():
            return select(connection, query)

    def has(self, run_id: str) -> bool:
        return bool(self.runs(RunQuery(run_id=run_id)))

    def find(self, prefix: str) -> ListedRun:
        """The run whose id is, or starts with, `prefix`."""
        prefix = well_formed(prefix).strip()
        found = self.runs(RunQuery(id_prefix=prefix, limit=2)) if prefix else []
        if len(found) != 1:
            fault = "More than one run starts with" if found else "There is no run"
            raise UsageError(
                f"{fault} {mask(prefix)!r:.40} in {self.path}. `react-agent runs` lists them."
            )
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
                f"Run {unfinished[0].id} is still running elsewhere, and no other is unfinished."
            )
        place = _("that was started in this folder") if folder else _("in {}").format(self.path)
        message = _("There is no unfinished run {}. `react-agent runs` lists all runs.")
        raise UsageError(message.format(place))

    def conversation(self, name: str) -> list[ListedRun]:
        """The runs of a session, newest first."""
        return self.runs(RunQuery(session=name))

    def calls_before(self, run: ListedRun) -> int:
        """How many calls have ended in the turns of its session that came before this one."""
        with self._database.transaction() as connection:
            [total] = connection.execute(
                "SELECT total(calls) FROM runs WHERE conversation = ? AND number < ?",
                (run.conversation, run.number),
            ).fetchone()
        return int(total)

    def status(self, run: ListedRun) -> str:
        """Its status, or "interrupted" if the process that ran it has died."""
        if run.status is not Status.RUNNING or self.is_busy(run.id):
            return run.status
        [run] = self.runs(RunQuery(run_id=run.id)) or [run]  # It may have ended in the meantime.
        return "interrupted" if run.status is Status.RUNNING else run.status

    # Reading and deleting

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
            State(records)  # Records that do not add up fail here.
            linked = messages.load_list(connection, head["history_link"])
            history = json.loads(head["history"]) + linked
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
        """Take a run's lock.

        If the block fails it is released, and otherwise the caller keeps it.
        """
        lock = self.lock(run_id)
        try:
            yield lock
        except BaseException:
            lock.release(delete_file=False)
            raise

    @contextlib.contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except UsageError:
            raise
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise self._database.damaged(error) from None
