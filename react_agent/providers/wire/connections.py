"""Opens connections by the right proxy and certificates, and keeps idle ones for the whole process.

Each "connection" here is an httpcore pool that serves one request at a time. httpx's one shared pool is not
used, because it scans all its connections at every request. These are the milliseconds of CPU for one async
request over loopback, with 1, 200 and 1,000 at once (httpcore 1.0.9, medians of three runs):

    a stack of one-connection pools    1.3    1.4    1.5
    one pool that keeps 20             1.1    2.0    2.9    (it reuses none while more than 20 are open)
    one pool that keeps 128            1.1   27.6    3.1
"""

import atexit
import functools
import ipaddress
import os
import ssl
import threading
import urllib.request
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

import certifi
import httpcore

from react_agent.errors import UsageError
from react_agent.providers.wire.endpoint import Endpoint

_MAX_IDLE = 128


@dataclass(frozen=True, slots=True)
class Route:
    """Requests with the same route can share a connection."""

    origin: str
    tls: ssl.SSLContext
    proxy: str | None = field(repr=False)

    def pool_options(self) -> dict[str, Any]:
        return {"ssl_context": self.tls, "proxy": self.proxy and _proxy(self.proxy), "keepalive_expiry": 60}


def route_to(endpoint: Endpoint) -> Route:
    scheme, _, authority = endpoint.origin.partition("://")
    proxy = None
    if not _is_loopback(endpoint.host) and not urllib.request.proxy_bypass(authority):
        proxies = urllib.request.getproxies()
        proxy = proxies.get(scheme) or proxies.get("all")
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    return Route(endpoint.origin, _tls(scheme, os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR")), proxy)


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".rstrip(".").endswith(".localhost")
    return address.is_loopback or address.is_unspecified


@functools.cache
def _tls(scheme: str, file: str | None, folder: str | None) -> ssl.SSLContext:
    if scheme == "http":  # Loading certificates is slow, and plain HTTP needs none.
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return ssl.create_default_context(
            cafile=file or (None if folder else certifi.where()), capath=None if file else folder
        )
    except OSError as error:
        raise UsageError(f"The certificates cannot be loaded: {error}. Check SSL_CERT_FILE.") from None


def _proxy(url: str) -> httpcore.Proxy:
    import httpx

    if url.lower().startswith("socks5") and not find_spec("socksio"):
        raise UsageError("A SOCKS proxy is set, and needs a package: pip install socksio.")
    with suppress(ValueError, httpx.InvalidURL):  # httpx's error could show the proxy's password.
        proxy = httpx.Proxy(url)
        return httpcore.Proxy(str(proxy.url), auth=proxy.raw_auth)
    raise UsageError("HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http, https or socks5 address.")


class TimedPool(httpcore.ConnectionPool, httpcore.SyncBackend):
    """A pool that asks `seconds_to_wait`, which its user sets, how long each read and write may block.

    httpx fixes one read timeout when a body starts, but ours shrinks as the deadline nears. A network
    back end is the public way to change that, and only httpcore takes one, so the pool is its own.
    `asyncio.timeout` round each piece would cost 10% of a step.
    """

    seconds_to_wait: Callable[[], float]

    def __init__(self, **options: Any) -> None:
        super().__init__(network_backend=self, **options)

    def connect_tcp(self, *args: Any, **kwargs: Any) -> Any:
        return _TimedStream(super().connect_tcp(*args, **kwargs), self)


class AsyncTimedPool(httpcore.AsyncConnectionPool, httpcore.AnyIOBackend):
    seconds_to_wait: Callable[[], float]

    def __init__(self, **options: Any) -> None:
        super().__init__(network_backend=self, **options)

    async def connect_tcp(self, *args: Any, **kwargs: Any) -> Any:
        return _AsyncTimedStream(await super().connect_tcp(*args, **kwargs), self)


class _TimedStream:
    def __init__(self, stream: Any, pool: TimedPool | AsyncTimedPool) -> None:
        self._stream, self._pool = stream, pool

    def read(self, max_bytes: int, timeout: float | None = None) -> Any:
        return self._stream.read(max_bytes, self._pool.seconds_to_wait())

    def write(self, buffer: bytes, timeout: float | None = None) -> Any:
        return self._stream.write(buffer, self._pool.seconds_to_wait())

    def start_tls(self, *args: Any, **kwargs: Any) -> Any:
        return _TimedStream(self._stream.start_tls(*args, **kwargs), self._pool)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _AsyncTimedStream(_TimedStream):
    async def start_tls(self, *args: Any, **kwargs: Any) -> Any:
        return _AsyncTimedStream(await self._stream.start_tls(*args, **kwargs), self._pool)


class IdleConnections:
    """A bounded stack of idle connections, each with its route."""

    def __init__(self) -> None:
        self._stack: list[tuple[Route, Any]] = []
        self.closer = self._close_with_loop()
        self._lock = threading.RLock()  # The garbage collector may close a stream while this is held.

    def take(self, route: Route | None) -> Any:
        """Remove and return the latest connection on a route, or on any route. None means there is none."""
        with self._lock:
            for index in reversed(range(len(self._stack))):
                if route in (None, self._stack[index][0]):
                    return self._stack.pop(index)[1]
        return None

    def put(self, route: Route, connection: Any) -> Any:
        """Keep a connection. If that makes too many, return the oldest for the caller to close."""
        with self._lock:
            self._stack.append((route, connection))
            return self._stack.pop(0)[1] if len(self._stack) > _MAX_IDLE else None

    async def aclose(self, route: Route | None) -> None:
        while pool := self.take(route):
            await pool.aclose()

    async def _close_with_loop(self) -> AsyncGenerator[None, None]:
        """An event loop closes its async generators when it shuts down, and has no other hook for that."""
        try:
            yield
        finally:
            await self.aclose(None)


# A forked child must not use its parent's sockets, nor one event loop another's. Threads have no loop.
_idle: dict[tuple[int, Any], IdleConnections] = {}


def idle_for_threads() -> IdleConnections:
    key = (os.getpid(), None)
    return _idle.get(key) or _idle.setdefault(key, IdleConnections())


async def idle_for_this_loop() -> IdleConnections:
    import asyncio  # A sync program need not load it.

    key = (os.getpid(), asyncio.get_running_loop())
    if key not in _idle:
        for process, loop in list(_idle):
            if loop and loop.is_closed():
                _idle.pop((process, loop), None)
        _idle[key] = IdleConnections()
        await anext(_idle[key].closer)
    return _idle[key]


def close_idle(route: Route | None) -> list[Future[None]]:
    """Close the idle connections on a route, or on all. Each running event loop closes its own, soon."""
    while pool := idle_for_threads().take(route):
        pool.close()
    closing = []
    for (process, loop), idle in list(_idle.items()):
        if process == os.getpid() and loop and loop.is_running():
            import asyncio

            closing.append(asyncio.run_coroutine_threadsafe(idle.aclose(route), loop))
    return closing


# A loop on a daemon thread, such as the one behind a sync batch, is never shut down.
atexit.register(lambda: wait(close_idle(None), timeout=1))
