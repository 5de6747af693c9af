"""A journal that writes no file, and ends with its process."""

import contextlib
import threading
import weakref

from react_agent.errors import RunBusyError
from react_agent.run.records import Run
from react_agent.store.database import Database, RunLock, run_is_busy
from react_agent.store.journal import Journal
from react_agent.store.open_run import OpenRun

_MOST_RUNS = 1000
_OLDEST = (
    "SELECT id FROM runs ORDER BY status IN ('running', 'needs_approval', 'needs_input') "
    "DESC, number DESC "
    "LIMIT -1 OFFSET ?"
)


class InMemoryJournal(Journal):
    def __init__(self) -> None:
        super().__init__()
        self._database = Database(self.path, in_memory=True)
        self._locks: weakref.WeakValueDictionary[str, threading.Lock] = (
            weakref.WeakValueDictionary()
        )
        self._naming = threading.Lock()

    def begin(self, run: Run) -> OpenRun:
        """Make room by deleting the oldest runs, sparing any that run or wait for a person."""
        with self._database.transaction() as connection:
            excess = connection.execute(_OLDEST, (_MOST_RUNS - 1,)).fetchall()
        for (run_id,) in excess:
            with contextlib.suppress(RunBusyError):
                self.delete(run_id)
        return super().begin(run)

    def lock(self, name: str, seconds: float = 0.2) -> RunLock:
        with self._naming:
            lock = self._locks.setdefault(name, threading.Lock())
        if not lock.acquire(timeout=seconds):
            raise run_is_busy(name)
        return _Held(lock)


class _Held(RunLock):
    def __init__(self, lock: threading.Lock) -> None:
        self._lock = lock

    def release(self, *, delete_file: bool) -> None:
        self._lock.release()
