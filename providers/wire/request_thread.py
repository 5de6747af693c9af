"""Runs a blocking request in a thread, so that its reader can stop waiting at any moment.

httpx fixes a read's timeout when the response begins, and a name lookup has none. A reader that
made such calls itself could overshoot the run's deadline.
"""

import asyncio
import contextvars
import queue
import socket
import threading
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from typing import Any, NamedTuple

from react_agent.providers.backend import Chunk
from react_agent.providers.wire.round_trip import RoundTrip

_MOST_UNREAD = 64  # The thread waits when the reader is this many parts behind.


class Head(NamedTuple):
    status: int
    headers: Mapping[str, str]


Part = Head | bytes | BaseException | None
"""What the thread reports: the head, pieces of the body, and then a failure or None for the end."""
Send = Callable[["RequestThread"], None]
"""Sends a request, and gives its response to the thread's `forward`."""


def stream_from_thread(trip: RoundTrip, send: Send) -> Generator[Chunk, None, None]:
    parts: queue.SimpleQueue[Part] = queue.SimpleQueue()
    with trip, closing(RequestThread(trip, parts.put)) as thread:
        thread.start(send)
        while not thread.is_over:
            try:
                part = parts.get(timeout=trip.seconds_to_wait())
            except queue.Empty:
                raise TimeoutError from None
            yield from thread.read(part)


async def astream_from_thread(trip: RoundTrip, send: Send) -> AsyncGenerator[Chunk, None]:
    parts: asyncio.Queue[Part] = asyncio.Queue()
    loop = asyncio.get_running_loop()

    def deliver(part: Part) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(parts.put_nowait, part)

    with trip, closing(RequestThread(trip, deliver)) as thread:
        thread.start(send)
        while not thread.is_over:
            async with asyncio.timeout(trip.seconds_to_wait()):
                part = await parts.get()
            for chunk in thread.read(part):
                yield chunk


class RequestThread:
    """The reader calls `start`, `read` and `close`. The other methods are for the thread."""

    def __init__(self, trip: RoundTrip, deliver: Callable[[Part], object]) -> None:
        self.is_over = False  # Whether the reader wants no more.
        self._trip = trip
        self._deliver = deliver
        self._interrupt: Callable[[], object] | None = None
        # The garbage collector may call `close` anywhere, so both of these are reentrant.
        self._lock = threading.RLock()
        self._read_receipts: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._reported = 0

    def start(self, send: Send) -> None:
        self._trip.seconds_to_wait()  # If the time is up already, nothing is sent.
        context = contextvars.copy_context()  # It holds the trace's current span.
        threading.Thread(
            target=context.run, args=(self._run, send), name="react-agent-request", daemon=True
        ).start()

    def read(self, part: Part) -> Iterator[Chunk]:
        self._read_receipts.put(None)
        if isinstance(part, BaseException):
            raise part
        if isinstance(part, Head):
            self._trip.begin(part.status, part.headers)
        else:
            self.is_over = part is None
            yield from self._trip.feed(part)

    def close(self) -> None:
        """Hang up: at once if the connection is known, or else as soon as it is."""
        with self._lock:
            self.is_over = True
            self._hang_up_if_over()
        self._read_receipts.put(None)  # This wakes the thread, if it is waiting to report.

    def forward(self, head: Head, body: Iterable[bytes]) -> None:
        self._report(head)
        pieces = iter(body)
        while not self.is_over:
            piece = next(pieces, None)
            if piece is None:
                return
            self._report(piece)

    def interrupt_with(self, interrupt: Callable[[], object] | None) -> None:
        """Say how the reader can end a blocked read. Give None before the connection is reused."""
        with self._lock:
            self._interrupt = interrupt
            self._hang_up_if_over()

    def watch(self, network_stream: Any) -> None:
        """Let the reader hang up on one of httpx's connections."""
        connection = network_stream and network_stream.get_extra_info("socket")
        if connection:
            # An SSLSocket's own `shutdown` drops the encryption first, while a write may go on.
            self.interrupt_with(lambda: socket.socket.shutdown(connection, socket.SHUT_RDWR))

    def trace(self, event: str, details: Mapping[str, Any]) -> None:
        """As httpx's `trace` extension, watches a connection while this request alone uses it."""
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self.watch(details["return_value"])
        elif event.endswith("response_closed.started") or event.startswith("http2."):
            self.interrupt_with(None)

    def _run(self, send: Send) -> None:
        try:
            send(self)
        except BaseException as problem:
            self._report(problem)
        else:
            self._report(None)

    def _report(self, part: Part) -> None:
        self._reported += 1
        if self._reported > _MOST_UNREAD and not self.is_over:
            self._read_receipts.get()
        if not self.is_over:
            self._deliver(part)

    def _hang_up_if_over(self) -> None:
        if self.is_over and self._interrupt:
            with suppress(OSError, RuntimeError, ValueError):  # The response may have just ended.
                self._interrupt()
