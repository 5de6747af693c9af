"""What the two SDK back ends share. The rules for requests, replies and errors are the HTTP transport's."""

import queue
from abc import abstractmethod
from collections.abc import AsyncGenerator, Generator
from contextlib import closing
from typing import Any

from react_agent.errors import AgentError, UsageError
from react_agent.providers.backend import Chunk, Request
from react_agent.providers.sdk.quiet import loading
from react_agent.providers.sdk.thread import ResponsePart, SdkThread
from react_agent.providers.wire.base import WireBackend


class SdkBackend(WireBackend):
    _loaded = False

    @abstractmethod
    def _load(self) -> None:
        """Import the SDK and read its settings, but send nothing."""

    @abstractmethod
    def _send(self, body: dict[str, Any], timeout: float) -> None:
        """Have the SDK send a request. A response hook gives the response to `thread.forward`."""

    @property
    def ready(self) -> bool:
        return self._loaded

    def prepare(self) -> None:
        if self._loaded:
            return
        extra = self._vendor.name.removesuffix("-sdk")
        try:
            with loading():
                if not self._loaded:
                    self._load()
                self._loaded = True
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
