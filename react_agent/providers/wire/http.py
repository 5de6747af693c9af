"""The transport for every OpenAI-shaped service: one POST, and a stream of events in return."""

import os
from collections.abc import AsyncGenerator, Generator
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from react_agent.errors import ServiceError
from react_agent.providers.backend import Backend, Chunk, Request
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.vendor import Vendor
from react_agent.providers.wire.dialect import Dialect, is_small
from react_agent.providers.wire.endpoint import Endpoint
from react_agent.providers.wire.exchange import Exchange
from react_agent.providers.wire.failures import Complaint
from react_agent.providers.wire.imports import load_httpx

if TYPE_CHECKING:
    from react_agent.providers.wire.connections import Route

_HOSTED_TIMEOUT = 60.0
_SELF_HOSTED_TIMEOUT = 600.0  # a CPU can take minutes to read a prompt


class HttpBackend(Backend):
    def __init__(self, vendor: Vendor, name: str, options: ModelOptions) -> None:
        self._vendor, self._name, self._options = vendor, name, options
        self._route: Route | None = None
        self._locate()
        self.timeout = options.timeout or (_SELF_HOSTED_TIMEOUT if vendor.self_hosted else _HOSTED_TIMEOUT)
        self.context = options.context or vendor.context
        self.small = self._endpoint.self_hosted and is_small(name)

    def _locate(self) -> None:
        endpoint = Endpoint(self._vendor, self._options, os.environ)
        self._dialect = Dialect(self._vendor, self._name, self._options, endpoint.address)
        self._endpoint = endpoint

    @property
    def thinks(self) -> bool:
        return self._dialect.thinks

    @thinks.setter
    def thinks(self, seen: bool) -> None:
        self._dialect.thinks = seen

    @property
    def takes_stop(self) -> bool:  # type: ignore[override]
        return self._dialect.takes_stop

    @property
    def takes_grammar(self) -> bool:  # type: ignore[override]
        return self._dialect.takes_grammar

    @property
    def ready(self) -> bool:
        return self._endpoint.has_credentials

    def prepare(self) -> None:
        if not self.ready:
            self._locate()  # the key may have been set since
            self._endpoint.check_credentials()

    def stream(self, request: Request, deadline: float) -> Generator[Chunk, None, None]:
        load_httpx()
        import httpx

        from react_agent.providers.wire.connections import idle

        route, exchange = self._start(request, deadline)
        connection = idle().take(route)
        to_close = [connection]
        error: ServiceError | None = None
        try:
            with closing(connection.transport.handle_request(connection.request(exchange))) as response:
                exchange.begin(response.status_code, response.headers)
                for data in response.iter_bytes():
                    yield from exchange.feed(data)
            to_close = idle().put(connection)
            yield from exchange.end()
        except (Complaint, httpx.HTTPError, httpx.InvalidURL, OSError) as problem:
            error = exchange.verdict(problem)
        finally:
            for connection in to_close:
                connection.transport.close()
        if error:
            raise error  # out here it has no context, which could hold the key

    async def astream(self, request: Request, deadline: float) -> AsyncGenerator[Chunk, None]:
        load_httpx()
        import httpx

        from react_agent.providers.wire.loop_connections import idle_on_loop

        route, exchange = self._start(request, deadline)
        idle = await idle_on_loop()
        connection = idle.take(route)
        to_close = [connection]
        error: ServiceError | None = None
        body = None
        try:
            response = await connection.transport.handle_async_request(connection.request(exchange))
            exchange.begin(response.status_code, response.headers)
            async for data in (body := response.aiter_bytes()):
                for chunk in exchange.feed(data):
                    yield chunk
            to_close = idle.put(connection)
            for chunk in exchange.end():
                yield chunk
        except (Complaint, httpx.HTTPError, httpx.InvalidURL, OSError) as problem:
            error = exchange.verdict(problem)
        finally:
            for connection in to_close:
                await connection.transport.aclose()
            if body is not None:
                # Run httpx's nested generators into the closed socket, so that none is left suspended.
                exchange.wait_at_most(0)
                with suppress(httpx.HTTPError, OSError, RuntimeError):
                    async for _ in body:
                        pass
        if error:
            raise error

    def close(self) -> None:
        if self._route:
            from react_agent.providers.wire.connections import close_idle

            close_idle(self._route)

    def _start(self, request: Request, deadline: float) -> "tuple[Route, Exchange]":
        from react_agent.providers.wire.connections import route_to

        self.prepare()
        self._route = self._route or route_to(self._endpoint)
        return self._route, Exchange(self._endpoint, self._dialect, request, self.timeout, deadline)
