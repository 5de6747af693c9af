"""A journal that writes no file, and ends with its process."""

import contextlib
import threading
import weakref

from react_agent.errors import RunBusyError
from react_agent.run.records import Run
from react_agent.store.database import default_path
from react_agent.store.journal import Journal
from react_agent.store.open_run import OpenRun
from react_agent.store.sqlite import SqliteStorage
from react_agent.store.storage import Lock, run_is_busy

_MOST_RUNS = 1000
_OLDEST = (
    "SELECT id FROM runs ORDER BY status IN ('running', 'needs_approval', 'needs_input') "
    "DESC, number DESC "
    "LIMIT -1 OFFSET ?"
)


class InMemoryJournal(Journal):
    def __init__(self) -> None:
        super().__init__()
        self.storage = _MemoryStorage()

    def _add(self, run: Run, lock: Lock) -> OpenRun:
        """Make room by deleting the oldest runs, sparing any that run or wait for a person."""
        for row in self.storage.query(_OLDEST, (_MOST_RUNS - 1,)):
            with contextlib.suppress(RunBusyError):
                self.delete(row["id"])
        return super()._add(run, lock)


class _MemoryStorage(SqliteStorage):
    def __init__(self) -> None:
        super().__init__(default_path(), in_memory=True)
        self._locks: weakref.WeakValueDictionary[str, threading.Lock] = (
            weakref.WeakValueDictionary()
        )
        self._naming = threading.Lock()

    def lock(self, name: str, seconds: float, *, beside: Lock | None = None) -> Lock:
        with self._naming:
            lock = self._locks.setdefault(name, threading.Lock())
        if not lock.acquire(timeout=seconds):
            raise run_is_busy(name)
        return _Held(lock)


class _Held:
    def __init__(self, lock: threading.Lock) -> None:
        self._lock = lock

    def release(self, *, delete_file: bool) -> None:
        self._lock.release()
