"""One of a process's few connections, which is made again whenever it has been lost."""

import threading
import time
from collections.abc import Sequence
from typing import Any

import psycopg

from react_agent.errors import StoreError
from react_agent.store.postgres import failures
from react_agent.store.postgres.address import Address
from react_agent.store.postgres.connection import JournalConnection
from react_agent.store.postgres.schema import enter_schema
from react_agent.store.storage import Row


class Channel:
    """Threads use it in turn, each inside `with channel`."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._mutex = threading.Lock()
        self._connection: JournalConnection | None = None
        self._wanted_at = 0.0  # when the thread that has it began to wait for it
        self._failed_at = 0.0
        self._failure = ""  # why the last attempt to connect failed

    def __enter__(self) -> None:
        wanted_at = time.monotonic()
        self._mutex.acquire()
        self._wanted_at = wanted_at

    def __exit__(self, error: object, *_: object) -> None:
        try:
            if error and self._connection:
                self._connection.abandon_transaction()
        finally:
            self._mutex.release()

    @property
    def is_free(self) -> bool:
        return not self._mutex.locked()

    def start(self, sql: str, values: Sequence[Any] = ()) -> tuple[JournalConnection, list[Row]]:
        """Send a statement that is safe to repeat. Gives the connection that took it, and its rows.

        Only using an idle connection shows that it has died, as when the database has restarted.
        """
        connection = self._connection
        if connection and not connection.closed:
            try:
                return connection, connection.send(connection.bound(sql, values))
            except psycopg.Error:
                if not connection.closed:
                    raise
        connection = self._connection = self._connect()
        return connection, connection.send(connection.bound(sql, values))

    def close_if_free(self) -> None:
        if self._mutex.acquire(blocking=False):
            if self._connection:
                self._connection.close()
            self._mutex.release()

    def _connect(self) -> JournalConnection:
        # Those who waited for a failed attempt share its error, and do not each wait as long again.
        if self._failed_at > self._wanted_at:
            raise StoreError(self._failure)
        try:
            connection = JournalConnection.to(self._address)
        except (psycopg.Error, OSError, UnicodeError) as error:
            self._failed_at = time.monotonic()
            self._failure = str(failures.not_connected(self._address.shown, error))
            raise StoreError(self._failure) from None
        with connection.closed_on_error():
            enter_schema(connection, self._address.shown)
        return connection
