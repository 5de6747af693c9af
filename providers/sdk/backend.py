"""Sends a request through an SDK, in a thread, and reads the reply by the HTTP transport's rules.

The SDK addresses, signs and sends the request, but a response hook takes the reply from it. Its own
parser loses too much: qianfan's drops an error's status and fails on a keep-alive comment, and both
hide `[DONE]`. Async callers use the thread too, because qianfan's async calls block to get tokens.
"""

import json
import logging
import threading
import warnings
from abc import abstractmethod
from collections.abc import AsyncGenerator, Generator, Iterable
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, NoReturn

from react_agent.errors import AgentError, UsageError, install_advice
from react_agent.providers.backend import Chunk, Request
from react_agent.providers.wire.backend import WireBackend
from react_agent.providers.wire.request_thread import (
    Head,
    RequestThread,
    astream_from_thread,
    stream_from_thread,
)
from react_agent.providers.wire.round_trip import RoundTrip
from react_agent.support.language import phrase

_LOGGERS = ("qianfan", "urllib3.connection", "urllib3.connectionpool", "dotenv.main")

current_thread: ContextVar[RequestThread] = ContextVar("current_thread")
"""How an SDK's hook finds the request that it was called for."""

_is_our_call = ContextVar("is_our_call", default=False)
_loading = threading.Lock()  # Warning filters are global, so one thread loads at a time.

# The SDKs log keys, so what they log for us is dropped. The program's own use of an SDK is logged.
for _name in _LOGGERS:
    logging.getLogger(_name).addFilter(lambda record: not _is_our_call.get())


class SdkBackend(WireBackend):
    ready = False

    @abstractmethod
    def _load(self) -> None:
        """Import the SDK and read its settings, but send nothing."""

    @abstractmethod
    def _send(self, body: dict[str, Any], timeout: float) -> None:
        """Have the SDK send a request. A response hook gives the response to `take_response`."""

    def prepare(self) -> None:
        if self.ready:
            return
        extra = self._vendor.name.removesuffix("-sdk")
        token = _is_our_call.set(True)
        try:
            with _loading, warnings.catch_warnings(action="ignore"):
                if not self.ready:
                    self._load()
                self.ready = True
                return
        except AgentError:
            raise
        except ImportError as error:
            advice = phrase("cannot be imported: {}. {}", error, phrase(install_advice(extra)))
        except (ValueError, OSError) as error:
            advice = phrase("cannot use its settings: {}", " ".join(str(error).split()))
        finally:
            _is_our_call.reset(token)
        # Raised out here, the error holds none of the SDK's objects, which hold keys.
        raise UsageError(phrase("The {} SDK {}", extra, advice))

    def stream(self, request: Request, deadline: float) -> Generator[Chunk, None, None]:
        trip = self._round_trip(request, deadline)
        return stream_from_thread(trip, partial(self._send_in_thread, trip))

    def astream(self, request: Request, deadline: float) -> AsyncGenerator[Chunk, None]:
        trip = self._round_trip(request, deadline)
        return astream_from_thread(trip, partial(self._send_in_thread, trip))

    def _send_in_thread(self, trip: RoundTrip, thread: RequestThread) -> None:
        current_thread.set(thread)
        _is_our_call.set(True)
        with suppress(_ResponseTaken):
            self._send(json.loads(trip.content), trip.seconds_to_wait())


class _ResponseTaken(Exception):
    """Ends the SDK's call before its parser or its retries can run."""


def take_response(head: Head, body: Iterable[bytes]) -> NoReturn:
    """From an SDK's response hook, pass the response to our reader in place of the SDK's."""
    thread = current_thread.get()
    try:
        thread.forward(head, body)
    finally:
        thread.interrupt_with(None)
    raise _ResponseTaken
