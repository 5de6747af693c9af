"""What the journal needs of a database. Its SQL is written once, with ? for each value."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from react_agent.errors import RunBusyError, StoreError
from react_agent.support.language import phrase

Row = Any  # It gives each column by its name.


class Connection(Protocol):
    def execute(self, sql: str, values: Sequence[Any] = (), /) -> Iterable[Row]:
        """Only a query gives rows. A change may be sent later, and so may fail later."""


class Lock(Protocol):
    """It is held by one thread of one process, and ends with that process."""

    def release(self, *, delete_file: bool) -> None: ...


class Storage(Protocol):
    @property
    def location(self) -> str:
        """A path or an address. It holds no password, so it may be shown and recorded."""

    @property
    def path(self) -> Path | None:
        """Its file, or None if it is reached over the network."""

    def query(self, sql: str, values: Sequence[Any] = ()) -> list[Row]: ...

    def transaction(
        self, *, write: bool = False, alone: bool = False, holding: Any = None
    ) -> AbstractContextManager[Connection]:
        """One that reads sees no change that is made meanwhile.

        One that writes `alone` has no other writer beside it. One that is `holding` a `Lock`
        fails, and changes nothing, if that lock has been lost.
        """

    def lock(self, name: str, seconds: float, *, beside: Any = None) -> Lock:
        """Take a lock, or raise `RunBusyError`. One `beside` another is lost only with that one."""

    def is_locked(self, name: str) -> bool: ...

    def damaged(self, how: object) -> StoreError: ...

    def close(self) -> None:
        """Let go of the database. It is opened again when it is next used."""


def first(connection: Connection, sql: str, *values: Any) -> Row | None:
    return next(iter(connection.execute(sql, values)), None)


def places_for(values: Sequence[Any]) -> str:
    """The (?, ?, ?) that stands for these values."""
    return f"({', '.join('?' * len(values))})"


def run_is_busy(run_id: str) -> RunBusyError:
    busy = RunBusyError(
        phrase("Run {} is already running elsewhere. Wait for it, or stop that process.", run_id)
    )
    busy.run_id = run_id
    return busy
