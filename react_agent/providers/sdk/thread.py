"""Runs an SDK's blocking call in a thread, and passes the raw response to whoever waits for it.

The SDK addresses, signs and sends the request, but a response hook takes the reply from it. Its own parser
loses too much: qianfan's drops an error's status and fails on a keep-alive comment, and both hide `[DONE]`.
Async callers use the thread too, because qianfan's async calls fetch tokens with blocking requests.
"""

import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import NoReturn

from react_agent.providers.backend import Chunk
from react_agent.providers.sdk.quiet import unlogged
from react_agent.providers.wire.round_trip import RoundTrip

_PARTS_AHEAD = 64

ResponseHead = tuple[int, Mapping[str, str]]  # This is the status and the headers.
ResponsePart = ResponseHead | bytes | Exception | None
"""What the thread reports. None is the clean end of the body."""

_current: ContextVar["SdkThread"] = ContextVar("sdk_thread")


class _ResponseTaken(Exception):
    """Ends the SDK's call before its parser or its retries can run."""


class SdkThread:
    """Starts `send(body, timeout)`. The caller gives `read` each part that the thread gives `deliver`."""

    def __init__(
        self, send: Callable[..., None], trip: RoundTrip, deliver: Callable[[ResponsePart], object]
    ) -> None:
        self._send, self._trip, self._deliver = send, trip, deliver
        self._free_slots = threading.Semaphore(_PARTS_AHEAD)
        self._interrupt: Callable[[], object] | None = None
        self.ended = False
        threading.Thread(target=self._run, name="react-agent-sdk", daemon=True).start()

    def read(self, part: ResponsePart) -> Iterator[Chunk]:
        self._free_slots.release()
        if isinstance(part, Exception):
            raise part
        if isinstance(part, tuple):
            self._trip.begin(*part)
        else:
            self.ended = part is None
            yield from self._trip.feed(part)

    def close(self) -> None:
        """Hang up: at once if the reply has begun, or else as soon as it does."""
        self.ended = True
        self._free_slots.release()
        if interrupt := self._interrupt:
            with suppress(OSError, RuntimeError, ValueError):  # The reply may have just ended.
                interrupt()

    def _run(self) -> None:
        _current.set(self)
        try:
            with unlogged():
                self._send(json.loads(self._trip.content), self._trip.seconds_to_wait())
        except _ResponseTaken:
            self._report(None)
        except Exception as problem:
            self._report(problem)

    def _report(self, part: ResponsePart) -> None:
        if not self.ended:
            self._free_slots.acquire()
            with suppress(RuntimeError):  # The event loop may have been closed.
                self._deliver(part)

    def forward(self, head: ResponseHead, body: Iterable[bytes], interrupt: Callable[[], object]) -> None:
        self._interrupt = interrupt
        try:
            self._report(head)
            pieces = iter(body)
            while not self.ended and (piece := next(pieces, None)) is not None:
                self._report(piece)
        finally:
            self._interrupt = None


def forward(head: ResponseHead, body: Iterable[bytes], interrupt: Callable[[], object]) -> NoReturn:
    """Pass on a response from a hook. `interrupt` lets another thread end a blocked read of `body`."""
    _current.get().forward(head, body, interrupt)
    raise _ResponseTaken
