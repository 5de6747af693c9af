"""The httpx clients for models that were given none. The whole process shares them.

A client serves one request at a time. httpx's own pool looks through all of its connections for
each request, which makes it ten times slower with a few hundred requests at once.
"""

import asyncio
import atexit
import functools
import os
import ssl
import threading
from collections.abc import AsyncGenerator
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx

from react_agent.errors import UsageError
from react_agent.providers.wire.endpoint import Endpoint, secrets_in_url
from react_agent.support.language import phrase

_MOST_IDLE = 128
_LIMITS = httpx.Limits(keepalive_expiry=60)
# A server that compresses a stream tends to hold its pieces back.
_HEADERS = {"user-agent": "react-agent", "accept-encoding": "identity"}

ClientT = TypeVar("ClientT", httpx.Client, httpx.AsyncClient)


class Route(NamedTuple):
    """The way to a server. Requests with the same route can share a client."""

    origin: str
    proxy: str | None
    tls: ssl.SSLContext


def route_to(endpoint: Endpoint) -> Route:
    """Read the environment's proxy and certificates. A loopback address is never proxied."""
    proxy = None if endpoint.is_loopback else _proxy_for(endpoint.origin)
    if proxy:
        endpoint.conceal(*secrets_in_url(proxy))
    if endpoint.origin.startswith("https:") or (proxy or "").startswith("https:"):
        tls = _trusting(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"))
    else:
        tls = _trusting_nobody()
    return Route(endpoint.origin, proxy, tls)


def _proxy_for(origin: str) -> str | None:
    """httpx could choose, but it fails on any setting that it cannot read, even an unused one."""
    server = urlsplit(origin)
    proxies = {} if proxy_bypass(server.netloc) else getproxies()
    url = proxies.get(server.scheme) or proxies.get("all")
    if not url:
        return None
    with suppress(ValueError, httpx.InvalidURL):  # These errors could show the proxy's password.
        proxy = httpx.URL(url if "://" in url else f"http://{url}")
        if httpx.Proxy(proxy).url.host:
            return str(proxy)
    raise UsageError(
        "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http, https or socks5 address."
    )


@functools.cache
def _trusting(_file: str | None, _folder: str | None) -> ssl.SSLContext:
    """Loading certificates is slow, so it is done once for each setting. httpx reads those."""
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise UsageError(
            phrase("The certificates cannot be loaded: {}. Check SSL_CERT_FILE.", error)
        ) from None


@functools.cache
def _trusting_nobody() -> ssl.SSLContext:
    """Given no context, httpx would load the certificates even for plain HTTP."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Pool(Generic[ClientT]):
    """Idle clients, each with its route. The one that was used last is taken first."""

    def __init__(self, client_class: type[ClientT]) -> None:
        self._client_class: type[ClientT] = client_class
        self._idle: list[tuple[Route, ClientT]] = []
        # The garbage collector may end a stream, and so come here, while this thread has the lock.
        self._lock = threading.RLock()

    def take(self, route: Route) -> ClientT:
        """An idle client, or else a new one."""
        with self._lock:
            for index in reversed(range(len(self._idle))):
                if self._idle[index][0] == route:
                    return self._idle.pop(index)[1]
        proxy = None
        if route.proxy:
            proxy_tls = route.tls if route.proxy.startswith("https:") else None
            proxy = httpx.Proxy(route.proxy, ssl_context=proxy_tls)
        return self._client_class(
            proxy=proxy, verify=route.tls, trust_env=False, limits=_LIMITS, headers=_HEADERS
        )

    def put(self, route: Route, client: ClientT) -> ClientT | None:
        """Keep a client. If that makes too many, return the oldest for the caller to close."""
        client.cookies.clear()  # The next request may be made with someone else's key.
        with self._lock:
            self._idle.append((route, client))
            return self._idle.pop(0)[1] if len(self._idle) > _MOST_IDLE else None

    def remove(self, route: Route | None) -> list[ClientT]:
        """Give up the idle clients on a route, or on all routes, for the caller to close."""
        with self._lock:
            removed = [client for its, client in self._idle if route in (None, its)]
            self._idle = [(its, client) for its, client in self._idle if route not in (None, its)]
        return removed


class LoopPool(Pool[httpx.AsyncClient]):
    """The clients of one event loop, which are closed with it."""

    def __init__(self) -> None:
        super().__init__(httpx.AsyncClient)
        self.closer = self._close_with_loop()

    async def aclose(self, route: Route | None) -> None:
        for client in self.remove(route):
            await client.aclose()

    async def _close_with_loop(self) -> AsyncGenerator[None, None]:
        """A loop has no hook for its shutdown, but it does close the async generators it began."""
        try:
            yield
        finally:
            await self.aclose(None)


# Both are keyed by the process's id, because a forked child must not use its parent's sockets.
_thread_pools: dict[int, Pool[httpx.Client]] = {}
_loop_pools: dict[tuple[int, asyncio.AbstractEventLoop], LoopPool] = {}


def pool_for_threads() -> Pool[httpx.Client]:
    return _thread_pools.setdefault(os.getpid(), Pool(httpx.Client))


async def pool_for_this_loop() -> LoopPool:
    key = (os.getpid(), asyncio.get_running_loop())
    if key not in _loop_pools:
        for process, loop in list(_loop_pools):
            if loop.is_closed():
                _loop_pools.pop((process, loop), None)
        _loop_pools[key] = LoopPool()
        await anext(_loop_pools[key].closer)
    return _loop_pools[key]


def close_idle(route: Route | None) -> list[Future[None]]:
    """Close the idle clients on a route, or on all. Each running loop closes its own, soon."""
    for client in pool_for_threads().remove(route):
        client.close()
    return [
        asyncio.run_coroutine_threadsafe(pool.aclose(route), loop)
        for (process, loop), pool in list(_loop_pools.items())
        if process == os.getpid() and loop.is_running()
    ]


@atexit.register
def _close_at_exit() -> None:
    """A loop on a daemon thread, such as the one behind a sync batch, is never shut down."""
    wait(close_idle(None), timeout=1)
