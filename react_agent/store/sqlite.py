"""The journal's storage in a SQLite file."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from react_agent.errors import RunBusyError, StoreError
from react_agent.store.database import Database, RunLock
from react_agent.store.storage import Connection, Lock, Row


class SqliteStorage:
    """SQLite has one writer at a time, and a lock on a file is never lost."""

    def __init__(self, path: Path, *, in_memory: bool = False) -> None:
        self._database = Database(path, in_memory=in_memory)
        self.path = self._database.path
        self.location = str(self.path)

    def query(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        with self._database.transaction() as connection:
            return connection.execute(sql, values).fetchall()

    def transaction(
        self, *, write: bool = False, alone: bool = False, holding: Lock | None = None
    ) -> AbstractContextManager[Connection]:
        return self._database.transaction(write=write)

    def lock(self, name: str, seconds: float, *, beside: Lock | None = None) -> Lock:
        self._database.check()  # No folder of locks is made beside a file that is not a journal.
        with self._database.explaining():
            return RunLock(self.path, name, seconds)

    def is_locked(self, name: str) -> bool:
        try:
            self.lock(name, 0.02).release(delete_file=False)
        except RunBusyError:
            return True
        return False

    def damaged(self, how: object) -> StoreError:
        return self._database.damaged(how)

    def close(self) -> None:
        self._database.close()
