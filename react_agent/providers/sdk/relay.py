"""Runs an SDK's blocking call in a thread, and relays the raw response to whoever waits for it.

The SDK addresses, signs and sends the request, but a response hook takes the reply from it. Its own parser
loses too much: qianfan's drops an error's status and fails on a keep-alive comment, and both hide `[DONE]`.
Async callers use the thread too, because qianfan's async calls fetch tokens with blocking requests.
"""

import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import NamedTuple, NoReturn

from react_agent.providers.sdk.quiet import unlogged

_READ_AHEAD = 64  # pieces


class Head(NamedTuple):
    status: int
    headers: Mapping[str, str]


Part = Head | bytes | Exception | None
"""What the thread reports. None is the clean end of the body."""

_current: ContextVar["Relay"] = ContextVar("relay")


class _Relayed(Exception):
    """Unwinds the SDK's call, past its parser and its retries."""


class Relay:
    def __init__(self, call: Callable[[], object], deliver: Callable[[Part], object]) -> None:
        self._deliver = deliver
        self._room = threading.Semaphore(_READ_AHEAD)
        self._closed = False
        self._interrupt: Callable[[], object] | None = None
        threading.Thread(target=self._run, args=(call,), name="react-agent-sdk", daemon=True).start()

    def took_one(self) -> None:
        self._room.release()

    def close(self) -> None:
        """Hang up: at once if the reply has begun, or else as soon as it does."""
        self._closed = True
        self._room.release()
        if interrupt := self._interrupt:
            with suppress(OSError, RuntimeError, ValueError):  # the reply has just ended
                interrupt()

    def _run(self, call: Callable[[], object]) -> None:
        _current.set(self)
        try:
            with unlogged():
                call()
        except _Relayed:
            self._report(None)
        except Exception as problem:
            self._report(problem)

    def _report(self, part: Part) -> None:
        if not self._closed:
            self._room.acquire()
            with suppress(RuntimeError):  # the event loop has been closed
                self._deliver(part)

    def _forward(self, head: Head, body: Iterable[bytes], interrupt: Callable[[], object]) -> None:
        self._interrupt = interrupt
        try:
            self._report(head)
            pieces = iter(body)
            while not self._closed and (piece := next(pieces, None)) is not None:
                self._report(piece)
        finally:
            self._interrupt = None


def forward(head: Head, body: Iterable[bytes], interrupt: Callable[[], object]) -> NoReturn:
    """Relay a response from inside a hook. `interrupt` lets another thread end a blocked read of `body`."""
    _current.get()._forward(head, body, interrupt)
    raise _Relayed
