"""Sends a request through an SDK, in a thread, and reads the reply by the HTTP transport's rules.

The SDK addresses, signs and sends the request, but a response hook takes the reply from it. Its own parser
loses too much: qianfan's drops an error's status and fails on a keep-alive comment, and both hide `[DONE]`.
Async callers use the thread too, because qianfan's async calls fetch tokens with blocking requests.
"""

import asyncio
import json
import logging
import queue
import threading
import warnings
from abc import abstractmethod
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import closing, suppress
from contextvars import ContextVar
from typing import Any, NoReturn

from react_agent.errors import AgentError, UsageError, install_advice
from react_agent.providers.backend import Chunk, Request
from react_agent.providers.wire.backend import WireBackend
from react_agent.providers.wire.round_trip import RoundTrip

_LOGGERS = ("qianfan", "urllib3.connection", "urllib3.connectionpool", "dotenv.main")

ResponseHead = tuple[int, Mapping[str, str]]  # This is the status and the headers.
ResponsePart = ResponseHead | bytes | Exception | None
"""What the thread reports. None is the clean end of the body."""

_current: ContextVar["SdkThread"] = ContextVar("sdk_thread")
_ours = ContextVar("ours", default=False)  # Whether this thread is using an SDK for us.
_loading = threading.Lock()  # Warning filters are global, so one thread loads at a time.

# The SDKs log keys, so what they log for us is dropped. The program's own use of an SDK is logged.
for _logger in map(logging.getLogger, _LOGGERS):
    _logger.addFilter(lambda record: not _ours.get())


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
        token = _ours.set(True)
        try:
            with _loading, warnings.catch_warnings(action="ignore"):
                if not self.ready:
                    self._load()
                self.ready = True
                return
        except AgentError:
            raise
        except ImportError as error:
            advice = f"cannot be imported: {error}. {install_advice(extra)}"
        except (ValueError, OSError) as error:
            advice = f"cannot use its settings: {' '.join(str(error).split())}"
        finally:
            _ours.reset(token)
        raise UsageError(
            f"The {extra} SDK {advice}"
        )  # Raised out here, it holds none of the SDK's objects.

    def stream(self, request: Request, deadline: float) -> Generator[Chunk, None, None]:
        with (
            self._round_trip(request, deadline) as trip,
            closing(SdkThread(self._send, trip)) as thread,
        ):
            while not thread.ended:
                yield from thread.read(thread.next_part().result(trip.seconds_to_wait()))

    async def astream(self, request: Request, deadline: float) -> AsyncGenerator[Chunk, None]:
        with (
            self._round_trip(request, deadline) as trip,
            closing(SdkThread(self._send, trip)) as thread,
        ):
            while not thread.ended:
                async with asyncio.timeout(trip.seconds_to_wait()):
                    part = await asyncio.wrap_future(thread.next_part())
                for chunk in thread.read(part):
                    yield chunk


class _ResponseTaken(Exception):
    """Ends the SDK's call before its parser or its retries can run."""


class SdkThread:
    """Starts `send(body, timeout)`. The caller waits for each `next_part`, and gives it to `read`."""

    def __init__(self, send: Callable[..., None], trip: RoundTrip) -> None:
        self._send, self._trip = send, trip
        self._wanted: queue.SimpleQueue[Future[ResponsePart]] = queue.SimpleQueue()
        self._interrupt: Callable[[], object] | None = None
        self.ended = False
        threading.Thread(target=self._run, name="react-agent-sdk", daemon=True).start()

    def next_part(self) -> Future[ResponsePart]:
        self._wanted.put(part := Future[ResponsePart]())
        return part

    def read(self, part: ResponsePart) -> Iterator[Chunk]:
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
        self.next_part()  # This wakes the thread, if it is waiting to report.
        if interrupt := self._interrupt:
            with suppress(OSError, RuntimeError, ValueError):  # The reply may have just ended.
                interrupt()

    def _run(self) -> None:
        _current.set(self)
        _ours.set(True)
        try:
            self._send(json.loads(self._trip.content), self._trip.seconds_to_wait())
        except _ResponseTaken:
            self._report(None)
        except Exception as problem:
            self._report(problem)

    def _report(self, part: ResponsePart) -> None:
        if not self.ended and (wanted := self._wanted.get()).set_running_or_notify_cancel():
            wanted.set_result(part)

    @staticmethod
    def forward(
        head: ResponseHead, body: Iterable[bytes], interrupt: Callable[[], object]
    ) -> NoReturn:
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
