"""Transactions and locks on PostgreSQL.

A lock is an advisory lock of one connection, so it ends when that connection does. A run's records
are written on the very connection that holds its locks, so none can be written once they are lost.
That is why there is no pool: a few connections each hold the locks of many runs.
"""

import contextlib
import hashlib
import os
import random
import threading
import time
import weakref
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import psycopg

from react_agent.errors import StoreError
from react_agent.store.postgres import failures
from react_agent.store.postgres.address import Address, read_address
from react_agent.store.postgres.channel import Channel
from react_agent.store.postgres.connection import JournalConnection
from react_agent.store.storage import Row, run_is_busy

_CONNECTIONS = 4
_POLL_SECONDS = 0.02

_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_BEGIN_WRITING = "BEGIN; SELECT pg_advisory_xact_lock_shared(1382367587, 1)"
_BEGIN_WRITING_ALONE = "BEGIN; SELECT pg_advisory_xact_lock(1382367587, 1)"

_by_address: "weakref.WeakValueDictionary[str, PostgresStorage]" = weakref.WeakValueDictionary()


def storage_at(url: str) -> "PostgresStorage":
    """Agents with the same address share their connections."""
    return _by_address.setdefault(url, PostgresStorage(read_address(url)))


class _Channels:
    """One process's connections, and which of them holds each lock."""

    def __init__(self, address: Address) -> None:
        self.all = [Channel(address) for _ in range(_CONNECTIONS)]
        # PostgreSQL grants a lock again to a connection that has it, so we keep our threads apart.
        self.by_lock: dict[str, Channel] = {}
        self.mutex = threading.Lock()
        weakref.finalize(self, _close, self.all)

    def any_free(self) -> Channel:
        return next((each for each in self.all if each.is_free), None) or random.choice(self.all)

    def reserve(self, name: str, channel: Channel | None) -> Channel | None:
        """The channel for a lock: by default the one with fewest. None if a thread here has it."""
        with self.mutex:
            if name in self.by_lock:
                return None
            held = Counter(self.by_lock.values())
            self.by_lock[name] = channel or min(self.all, key=held.__getitem__)
            return self.by_lock[name]

    def forget(self, name: str) -> None:
        with self.mutex:
            self.by_lock.pop(name, None)

    def close_unused(self) -> None:
        with self.mutex:
            _close([each for each in self.all if each not in self.by_lock.values()])


@dataclass(eq=False)
class _Lock:
    name: str
    channels: _Channels
    channel: Channel
    connection: JournalConnection
    releasing: threading.Lock = field(default_factory=threading.Lock)

    def release(self, *, delete_file: bool) -> None:
        if not self.releasing.acquire(blocking=False):  # By now the name may be another's lock.
            return
        try:
            if not self.connection.closed:
                with self.channel:
                    self._unlock()
        finally:
            self.channels.forget(self.name)

    def _unlock(self) -> None:
        try:
            self.connection.send(f"SELECT pg_advisory_unlock({_key(self.name)})")
        except psycopg.Error:
            self.connection.close()  # That ends the lock too.


@dataclass
class _Transaction:
    """Changes wait for the next query or the commit, so most transactions are one round trip."""

    connection: JournalConnection
    unsent: list[str] = field(default_factory=list)

    def execute(self, sql: str, values: Sequence[Any] = (), /) -> list[Row]:
        self.unsent.append(self.connection.bound(sql, values))
        if sql.lstrip().startswith(("INSERT", "UPDATE", "DELETE")):
            return []
        statements = self.unsent
        self.unsent = []
        return self.connection.send(*statements)


class PostgresStorage:
    path = None

    def __init__(self, address: Address) -> None:
        self.location = address.shown
        self._address = address
        self._by_process: dict[int, _Channels] = {}  # A fork needs its own.

    def query(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        channel = self._channels.any_free()
        with channel, self._explaining():
            _, rows = channel.start(sql, values)
        return rows

    @contextlib.contextmanager
    def transaction(
        self, *, write: bool = False, alone: bool = False, holding: _Lock | None = None
    ) -> Iterator[_Transaction]:
        begin = _BEGIN_WRITING_ALONE if alone else _BEGIN_WRITING if write else _BEGIN_READING
        channel = holding.channel if holding else self._channels.any_free()
        with channel, self._explaining():
            if holding:
                transaction = _Transaction(self._connection_of(holding), [begin])
            else:
                connection, _ = channel.start(begin)
                transaction = _Transaction(connection)
            yield transaction
            transaction.execute("COMMIT")

    def lock(self, name: str, seconds: float, *, beside: _Lock | None = None) -> _Lock:
        deadline = time.monotonic() + seconds
        while True:
            lock = self._try_lock(name, beside)
            if lock:
                return lock
            if time.monotonic() >= deadline:
                raise run_is_busy(name)
            time.sleep(_POLL_SECONDS)

    def is_locked(self, name: str) -> bool:
        if name in self._channels.by_lock:
            return True
        # A shared lock keeps nobody out who is only asking too, and ends with the statement.
        [row] = self.query(f"SELECT pg_try_advisory_xact_lock_shared({_key(name)}) AS is_free")
        return not row["is_free"]

    def damaged(self, how: object) -> StoreError:
        return failures.damaged(self.location, how)

    def close(self) -> None:
        """Other agents' runs may be using some of the connections, and keep those."""
        self._channels.close_unused()

    @property
    def _channels(self) -> _Channels:
        process = os.getpid()
        known = self._by_process.get(process)
        return known or self._by_process.setdefault(process, _Channels(self._address))

    def _try_lock(self, name: str, beside: _Lock | None) -> _Lock | None:
        channels = self._channels
        channel = channels.reserve(name, beside.channel if beside else None)
        if not channel:
            return None
        sql = f"SELECT pg_try_advisory_lock({_key(name)}) AS is_taken"
        lock = None
        try:
            with channel, self._explaining():
                if beside:
                    connection = self._connection_of(beside)
                    rows = connection.send(sql)
                else:
                    connection, rows = channel.start(sql)
            if rows[0]["is_taken"]:
                lock = _Lock(name, channels, channel, connection)
        finally:
            if not lock:
                channels.forget(name)
        return lock

    def _connection_of(self, lock: _Lock) -> JournalConnection:
        if lock.connection.closed:
            raise failures.lock_lost(self.location)
        return lock.connection

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise failures.explained(self.location, error) from None


def _key(name: str) -> int:
    """Advisory locks are named by numbers, which other programs in the database use too."""
    digest = hashlib.sha256(f"react-agent {name}".encode()).digest()
    return int.from_bytes(digest[:8], signed=True)


def _close(channels: list[Channel]) -> None:
    for channel in channels:
        channel.close_if_free()
