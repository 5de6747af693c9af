"""A connection that takes the journal's SQL, never waits for ever, and is not left to a fork."""

import contextlib
import os
import weakref
from collections.abc import Sequence
from typing import Any, Self

import psycopg
from psycopg.pq import TransactionStatus
from psycopg.rows import DictRow, dict_row
from psycopg.types.string import ByteaLoader

from react_agent.errors import StoreError
from react_agent.store.postgres.address import Address
from react_agent.support.language import phrase

_OLDEST_VERSION = 14
_REPLY_SECONDS = 30  # After this we close the connection, and every run on it loses its lock.
_STATEMENT_SECONDS = 25  # So the server cancels a statement that is merely slow before then.

# The address may give others. With these, we notice a vanished server in about 10 seconds.
_PARAMETERS: dict[str, Any] = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
    "target_session_attrs": "primary",  # A lock on a standby would keep nobody out.
    "fallback_application_name": "react-agent",
}
_SETTINGS = """
    -- The server ends the locks of a vanished machine after 20 seconds.
    SET tcp_keepalives_idle = 10;
    SET tcp_keepalives_interval = 2;
    SET tcp_keepalives_count = 5;
    SET tcp_user_timeout = '20s';
    -- A process that has frozen in a transaction holds the others up for no longer than that.
    SET idle_in_transaction_session_timeout = '20s';
    SET lock_timeout = 0;  -- The limit for a statement covers its waiting too.
    -- A connection that holds a run's lock is idle for as long as a tool takes.
    SET idle_session_timeout = 0;
    -- A crash must not lose the record that a tool had started.
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off';
    SET default_transaction_isolation = 'read committed';
    SET extra_float_digits = 3;
    SET jit = off
"""


class _TextLoader(ByteaLoader):
    """Text is stored as UTF-8 in bytea, which holds a NUL and has no encoding or collation."""

    def load(self, data: Any) -> Any:
        # A query may cut a character short.
        return super().load(bytes(data)).decode(errors="replace")


class JournalConnection(psycopg.Connection[DictRow]):
    @classmethod
    def to(cls, address: Address) -> Self:
        parameters = _PARAMETERS | address.parameters
        parameters["client_encoding"] = "UTF8"
        while True:
            forks = _forks.count
            connection = cls.connect(
                autocommit=True, prepare_threshold=None, row_factory=dict_row, **parameters
            )
            _forks.connections.add(connection)
            if forks == _forks.count:
                break
            connection.close()  # A child that was forked meanwhile has kept this socket.
        connection.adapters.register_loader("bytea", _TextLoader)
        with connection.closed_on_error():
            version = connection.info.server_version // 10_000
            if version < _OLDEST_VERSION:
                raise StoreError(
                    phrase(
                        "The journal needs PostgreSQL {} or later, and {} runs {}. "
                        "Upgrade it, or use another server.",
                        _OLDEST_VERSION,
                        address.shown,
                        version,
                    )
                )
            connection.send(_SETTINGS, f"SET statement_timeout = '{_STATEMENT_SECONDS}s'")
        return connection

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        """Keepalives cannot tell that a server or a proxy has hung, so each wait has a limit."""
        return super().wait(gen, interval, timeout or _REPLY_SECONDS)

    def bound(self, sql: str, values: Sequence[Any]) -> str:
        """A statement with its values in it, so that several can be sent at once."""
        stored = [value.encode() if isinstance(value, str) else value for value in values]
        return psycopg.ClientCursor(self).mogrify(sql.replace("?", "%s"), stored)

    def send(self, *statements: str) -> list[DictRow]:
        """Run these in one round trip, and give the rows of the last."""
        try:
            cursor = self.execute(";".join(statements).encode()).set_result(-1)
            return cursor.fetchall() if cursor.description else []
        except BaseException:
            status = self.info.transaction_status
            if status in (TransactionStatus.ACTIVE, TransactionStatus.UNKNOWN):
                self.close()  # Nobody knows how far the server has got.
            raise

    def abandon_transaction(self) -> None:
        with contextlib.suppress(psycopg.Error):  # It may have been lost.
            self.rollback()

    def closed_on_error(self) -> contextlib.ExitStack:
        stack = contextlib.ExitStack()
        stack.push(lambda error, *_: self.close() if error else None)
        return stack


class _Forks:
    """A child with a copy of a socket would keep its parent's locks alive after a kill."""

    def __init__(self) -> None:
        self.count = 0
        self.connections: weakref.WeakSet[JournalConnection] = weakref.WeakSet()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._note, after_in_child=self._drop_sockets)

    def _note(self) -> None:
        self.count += 1

    def _drop_sockets(self) -> None:
        """Closing a connection says goodbye to the server, so that must go nowhere."""
        nowhere = os.open(os.devnull, os.O_RDWR)
        for connection in self.connections:
            if not connection.closed:
                os.dup2(nowhere, connection.fileno())
                connection.close()
        os.close(nowhere)


_forks = _Forks()
