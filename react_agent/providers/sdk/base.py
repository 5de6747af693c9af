"""Sends a request through an SDK, in a thread, and reads the reply by the HTTP transport's rules.

The SDK addresses, signs and sends the request, but a response hook takes the reply from it. Its own parser
loses too much: qianfan's drops an error's status and fails on a keep-alive comment, and both hide `[DONE]`.
Async callers use the thread too, because qianfan's async calls fetch tokens with blocking requests.
"""

import json
import logging
import queue
import threading
import warnings
from abc import abstractmethod
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from typing import Any, NoReturn

from react_agent.errors import AgentError, UsageError
from react_agent.providers.backend import Chunk, Request
from react_agent.providers.wire.backend import WireBackend
from react_agent.providers.wire.round_trip import RoundTrip

_PARTS_AHEAD = 64
_LOGGERS = (
    "qianfan",
    "dashscope.v2.transport",
    "urllib3.connection",
    "urllib3.connectionpool",
    "dotenv.main",
)

ResponseHead = tuple[int, Mapping[str, str]]  # This is the status and the headers.
ResponsePart = ResponseHead | bytes | Exception | None
"""What the thread reports. None is the clean end of the body."""

_current: ContextVar["SdkThread"] = ContextVar("sdk_thread")
_ours = ContextVar("ours", default=False)  # Whether this thread is using an SDK for us.
_loading = threading.Lock()  # Warning filters are global, so one thread loads at a time.


class SdkBackend(WireBackend):
    ready = False

    @abstractmethod
    def _load(self) -> None:
        """Import the SDK and read its settings, but send nothing."""

    @abstractmethod
    def _send(self, body: dict[str, Any], timeout: float) -> None:
        """Have the SDK send a request. A response hook gives the response to `SdkThread.forward`."""

    def prepare(self) -> None:
        if self.ready:
            return
        extra = self._vendor.name.removesuffix("-sdk")
        try:
            with _loading, _unlogged(), warnings.catch_warnings(action="ignore"):
                if not self.ready:
                    self._load()
                self.ready = True
                return
        except AgentError:
            raise
        except ImportError as error:
            advice = f'cannot be imported: {error}. In a clone of react-agent, run: pip install ".[{extra}]"'
        except (ValueError, OSError) as error:
            advice = f"cannot use its settings: {' '.join(str(error).split())}"
        raise UsageError(f"The {extra} SDK {advice}")  # Raised out here, it holds none of the SDK's objects.

    def stream(self, request: Request, deadline: float) -> Generator[Chunk, None, None]:
        trip = self._round_trip(request, deadline)
        inbox: queue.SimpleQueue[ResponsePart] = queue.SimpleQueue()
        with trip, closing(SdkThread(self._send, trip, inbox.put)) as thread:
            while not thread.ended:
                try:
                    part = inbox.get(timeout=trip.seconds_to_wait())
                except queue.Empty:
                    raise TimeoutError from None
                yield from thread.read(part)

    async def astream(self, request: Request, deadline: float) -> AsyncGenerator[Chunk, None]:
        import asyncio

        trip = self._round_trip(request, deadline)
        inbox: asyncio.Queue[ResponsePart] = asyncio.Queue()
        soon = asyncio.get_running_loop().call_soon_threadsafe
        with trip, closing(SdkThread(self._send, trip, lambda part: soon(inbox.put_nowait, part))) as thread:
            while not thread.ended:
                async with asyncio.timeout(trip.seconds_to_wait()):
                    part = await inbox.get()
                for chunk in thread.read(part):
                    yield chunk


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
            with _unlogged():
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

    @staticmethod
    def forward(head: ResponseHead, body: Iterable[bytes], interrupt: Callable[[], object]) -> NoReturn:
        """Pass on a response from a hook. `interrupt` lets another thread end a blocked read of `body`."""
        thread, pieces = _current.get(), iter(body)
        thread._interrupt = interrupt
        try:
            thread._report(head)
            while not thread.ended and (piece := next(pieces, None)) is not None:
                thread._report(piece)
        finally:
            thread._interrupt = None
        raise _ResponseTaken


@contextmanager
def _unlogged() -> Iterator[None]:
    """Drop this thread's records, since the SDKs log keys. The program's own use of an SDK is logged."""
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_is_not_ours)
    token = _ours.set(True)
    try:
        yield
    finally:
        _ours.reset(token)


def _is_not_ours(record: logging.LogRecord) -> bool:
    return not _ours.get()
