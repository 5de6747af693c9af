"""What the two SDK back ends share. The rules for requests, replies and errors are the HTTP transport's."""

import json
import queue
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from typing import Any, ClassVar

from react_agent.errors import AgentError, ServiceError, UsageError
from react_agent.providers.backend import Backend, Chunk, Request
from react_agent.providers.options import ModelOptions
from react_agent.providers.sdk.quiet import loading
from react_agent.providers.sdk.relay import Head, Part, Relay
from react_agent.providers.sdk.settings import SdkEndpoint
from react_agent.providers.vendors.vendor import Vendor
from react_agent.providers.wire.dialect import Dialect
from react_agent.providers.wire.exchange import Exchange


class Sdk(ABC):
    """One SDK, set up for one model. Making one imports the SDK and reads its settings, but sends nothing."""

    vendor: ClassVar[Vendor]
    endpoint: SdkEndpoint
    dialect: Dialect

    @abstractmethod
    def __init__(self, name: str, options: ModelOptions) -> None: ...

    @abstractmethod
    def send(self, body: dict[str, Any], timeout: float) -> None:
        """Have the SDK send a request. Its response goes to `relay.forward`."""

    @abstractmethod
    def close(self) -> None:
        """Release connections. A later request opens them again."""


class SdkBackend(Backend):
    def __init__(self, kind: type[Sdk], name: str, options: ModelOptions) -> None:
        self._extra = kind.vendor.name.removesuffix("-sdk")
        self._make = partial(kind, name, options)
        self._sdk: Sdk | None = None
        self.timeout = options.timeout or self.timeout
        self.context = options.context

    @property
    def thinks(self) -> bool:
        return self._sdk is not None and self._sdk.dialect.thinks

    @thinks.setter
    def thinks(self, seen: bool) -> None:
        self._load().dialect.thinks = seen

    @property
    def takes_stop(self) -> bool:  # type: ignore[override]
        return self._sdk is None or self._sdk.dialect.takes_stop

    @property
    def ready(self) -> bool:
        return self._sdk is not None

    def prepare(self) -> None:
        self._load()

    def _load(self) -> Sdk:
        if self._sdk:
            return self._sdk
        try:
            with loading():
                self._sdk = self._sdk or self._make()
                return self._sdk
        except AgentError:
            raise
        except ImportError as error:
            advice = (
                f"The {self._extra} SDK cannot be imported: {error}. "
                f'In a clone of react-agent, run: pip install ".[{self._extra}]"'
            )
        except (ValueError, OSError) as error:
            advice = f"The {self._extra} SDK cannot use its settings: {' '.join(str(error).split())}"
        raise UsageError(advice)  # out here, so that the SDK's objects are not in the chain

    def stream(self, request: Request, deadline: float) -> Generator[Chunk, None, None]:
        exchange, start = self._plan(request, deadline)
        inbox: queue.SimpleQueue[Part] = queue.SimpleQueue()
        error: ServiceError | None = None
        try:
            with closing(start(inbox.put)) as relay:
                while (part := inbox.get(timeout=exchange.patience())) is not None:
                    relay.took_one()
                    yield from _read(part, exchange)
            yield from exchange.end()
        except Exception as problem:
            error = exchange.verdict(TimeoutError() if isinstance(problem, queue.Empty) else problem)
        if error:
            raise error  # out here it has no context, which could hold a key

    async def astream(self, request: Request, deadline: float) -> AsyncGenerator[Chunk, None]:
        import asyncio

        exchange, start = self._plan(request, deadline)
        inbox: asyncio.Queue[Part] = asyncio.Queue()
        loop = asyncio.get_running_loop()
        error: ServiceError | None = None
        try:
            with closing(start(lambda part: loop.call_soon_threadsafe(inbox.put_nowait, part))) as relay:
                while True:
                    async with asyncio.timeout(exchange.patience()):
                        if (part := await inbox.get()) is None:
                            break
                    relay.took_one()
                    for chunk in _read(part, exchange):
                        yield chunk
            for chunk in exchange.end():
                yield chunk
        except Exception as problem:
            error = exchange.verdict(problem)
        if error:
            raise error

    def close(self) -> None:
        if self._sdk:
            self._sdk.close()

    def _plan(self, request: Request, deadline: float) -> tuple[Exchange, Callable[..., Relay]]:
        sdk = self._load()
        exchange = Exchange(sdk.endpoint, sdk.dialect, request, self.timeout, deadline)
        return exchange, partial(Relay, lambda: sdk.send(json.loads(exchange.content), exchange.patience()))


def _read(part: Head | bytes | Exception, exchange: Exchange) -> Iterator[Chunk]:
    if isinstance(part, Exception):
        raise part
    if isinstance(part, Head):
        exchange.begin(*part)
    else:
        yield from exchange.feed(part)
