"""Opening and locking SQLite files safely, and saying plainly what is wrong when that fails."""

import contextlib
import errno
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from pathlib import Path

from react_agent.errors import StoreError
from react_agent.store.migrations import JOURNAL, FileFormat
from react_agent.store.storage import run_is_busy
from react_agent.support.home import home
from react_agent.support.language import phrase
from react_agent.support.resources import TOO_MANY_FILES, is_out_of_files

_BUSY_SECONDS = 30
_creating = threading.Lock()


def default_path() -> Path:
    return home() / "runs.db"


class Database:
    """One connection, opened at first use and shared by threads."""

    def __init__(
        self, path: Path, file_format: FileFormat = JOURNAL, *, in_memory: bool = False
    ) -> None:
        self.path = path.expanduser().resolve()
        self._format = file_format
        self._in_memory = in_memory
        self._mutex = threading.Lock()
        self._connections: dict[
            int, sqlite3.Connection
        ] = {}  # by process id, since a fork needs its own

    @contextlib.contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        with self._mutex, self.explaining():
            connection = self._connections.get(os.getpid()) or self._open()
            with connection:
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield connection

    def check(self) -> None:
        """Open it, unless that has been done."""
        if os.getpid() not in self._connections:
            with self.transaction():
                pass

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._explain(error) from None

    def close(self) -> None:
        """Close the connection. A later transaction opens it again."""
        with self._mutex:
            if connection := self._connections.pop(os.getpid(), None):
                connection.close()

    def damaged(self, how: object) -> StoreError:
        noun = phrase(self._format.noun)
        return StoreError(
            phrase(
                "The {} {} is damaged, or is not a {} ({}). It has been left as it is. "
                "Move it aside to start a new one; sqlite3's .recover command can often save "
                "its contents.",
                noun,
                self.path,
                noun,
                how,
            )
        )

    def _open(self) -> sqlite3.Connection:
        if not self._in_memory:
            create_private(self.path)
        connection = _connect(":memory:" if self._in_memory else self.path, _BUSY_SECONDS)
        try:
            version = self._version(
                connection
            )  # before anything is written to a file that may not be ours
            _use_wal(connection)
            # With FULL, not even a power cut can lose the record that a tool had started.
            connection.executescript(
                "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON"
            )
            if version < len(self._format.migrations):
                self._migrate(connection)
        except BaseException:
            connection.close()
            raise
        connection.row_factory = sqlite3.Row
        self._connections[os.getpid()] = connection
        weakref.finalize(self, connection.close)
        return connection

    def _version(self, connection: sqlite3.Connection) -> int:
        application, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != self._format.application_id and (application or tables):
            raise StoreError(
                phrase(
                    "{} is another program's database. Choose another file for the {}.",
                    self.path,
                    phrase(self._format.noun),
                )
            )
        if version > len(self._format.migrations):
            raise StoreError(
                phrase(
                    "The {} {} was written by a newer react-agent (format {}; this one reads "
                    "up to {}). It has been left as it is. "
                    "Upgrade react-agent, or use another file.",
                    phrase(self._format.noun),
                    self.path,
                    version,
                    len(self._format.migrations),
                )
            )
        return int(version)

    def _migrate(self, connection: sqlite3.Connection) -> None:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            # Another process may have got in first.
            for migration in self._format.migrations[self._version(connection) :]:
                for step in migration:
                    if isinstance(step, str):
                        connection.execute(step)
                    else:
                        step(connection)
            connection.execute(f"PRAGMA application_id = {self._format.application_id}")
            connection.execute(f"PRAGMA user_version = {len(self._format.migrations)}")

    def _explain(self, error: Exception) -> StoreError:
        name, number = getattr(error, "sqlite_errorname", ""), getattr(error, "errno", None)
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            return self.damaged(error)
        if name.startswith("SQLITE_BUSY"):
            advice = phrase("Another program is holding it; close that and try again.")
        elif name.startswith(("SQLITE_FULL", "SQLITE_IOERR")) or number == errno.ENOSPC:
            advice = phrase(
                "The disk may be full. All that was recorded is safe: free some space, then "
                "resume the run."
            )
        elif is_out_of_files(error):
            advice = TOO_MANY_FILES
        else:
            advice = phrase("Check that it is a file, in a folder that you may write to.")
        return StoreError(
            phrase(
                "Cannot use the {} {}: {}. {}", phrase(self._format.noun), self.path, error, advice
            )
        )


class RunLock:
    """An exclusive transaction on an empty database of its own.

    That is an operating system lock on every platform, so it ends with its process and there is no
    lease to wait out. Unlike `flock`, it does not live on in a child that a tool has forked.
    """

    def __init__(self, journal: Path, run_id: str, seconds: float = 0.2) -> None:
        self._path = journal.with_name(f"{journal.name}-locks") / run_id
        create_private(self._path)
        self._connection = _connect(self._path, seconds)
        try:
            self._connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            self._connection.close()
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
            raise run_is_busy(run_id) from None

    def release(self, *, delete_file: bool) -> None:
        """Delete the file only once the run is over: deleting can let two holders in at once."""
        self._connection.close()
        if delete_file:
            with contextlib.suppress(OSError):
                self._path.unlink()


def create_private(path: Path) -> None:
    """Make the file, readable only by its owner. SQLite gives its side files the same mode."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Closing any handle on a file drops this process's locks on it, so never open one that may be
    # in use.
    with _creating, contextlib.suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    if not path.stat().st_size:  # an empty file made for us, as by mkstemp or touch
        path.chmod(0o600)


def _connect(file: Path | str, seconds: float) -> sqlite3.Connection:
    return sqlite3.connect(file, timeout=seconds, isolation_level=None, check_same_thread=False)


def _use_wal(connection: sqlite3.Connection) -> None:
    """Switch to WAL. SQLite does not wait if another process is making the file, so retry."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
