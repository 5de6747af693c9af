"""A journal that writes no file, and ends with its process."""

import contextlib
import threading
import weakref

from react_agent.errors import RunBusyError
from react_agent.run.records import Run
from react_agent.store.database import Database, RunLock, default_path, run_is_busy
from react_agent.store.journal import Journal, OpenRun

_MOST_RUNS = 1000


class InMemoryJournal(Journal):
    def __init__(self) -> None:
        super().__init__(default_path())  # That is where the memory tools of an agent with no store write.
        self._database = _InMemoryDatabase()

    def begin(self, run: Run) -> OpenRun:
        for old in self.surplus(_MOST_RUNS - 1):
            with contextlib.suppress(RunBusyError):
                self.delete(old.id)
        return super().begin(run)


class _InMemoryDatabase(Database):
    def __init__(self) -> None:
        super().__init__(default_path())
        self._locks: weakref.WeakValueDictionary[str, threading.Lock] = weakref.WeakValueDictionary()
        self._naming = threading.Lock()

    def lock(self, name: str, seconds: float = 0.2) -> RunLock:
        with self._naming:
            lock = self._locks.setdefault(name, threading.Lock())
        if not lock.acquire(timeout=seconds):
            raise run_is_busy(name)
        return _Held(lock)

    def _file(self) -> str:
        return ":memory:"


class _Held(RunLock):
    def __init__(self, lock: threading.Lock) -> None:
        self._lock = lock

    def release(self, *, delete_file: bool) -> None:
        self._lock.release()
