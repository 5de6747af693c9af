"""Keeps connections for reuse, for the whole process.

httpx's pool scans every connection for every request, which is quadratic in concurrent requests. So each
transport here holds one connection, and the idle ones wait on a stack. Going straight to a transport also
keeps URLs, which can hold keys, out of the log that httpx's client writes.
"""

import atexit
import functools
import os
import ssl
import sys
import threading
import time
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import httpx

from react_agent.errors import UsageError
from react_agent.providers.wire.endpoint import Endpoint, is_loopback
from react_agent.providers.wire.exchange import Exchange

_MAX_IDLE = 128
_IDLE_SECONDS = 60
_CONNECT_SECONDS = 30

Transport = TypeVar("Transport", httpx.HTTPTransport, httpx.AsyncHTTPTransport)


@dataclass(frozen=True, slots=True)
class Route:
    """Requests with the same route can share a connection."""

    origin: str
    tls: ssl.SSLContext
    proxy: str | None = field(repr=False)


def route_to(endpoint: Endpoint) -> Route:
    scheme, _, authority = endpoint.origin.partition("://")
    proxy = None
    if not is_loopback(endpoint.host) and not urllib.request.proxy_bypass(authority):
        proxies = urllib.request.getproxies()
        proxy = proxies.get(scheme) or proxies.get("all")
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    certificates = (os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    return Route(endpoint.origin, _tls(certificates if scheme == "https" else None), proxy)


@functools.cache
def _tls(certificates: tuple[str | None, str | None] | None) -> ssl.SSLContext:
    if certificates is None:  # httpx insists on a context; an empty one skips loading the certificates
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise UsageError(f"The certificates cannot be loaded: {error}. Check SSL_CERT_FILE.") from None


class Connection(Generic[Transport]):
    """One connection, opened on first use, that serves one exchange at a time."""

    def __init__(self, route: Route, kind: type[Transport]) -> None:
        self.route = route
        self.transport: Transport = _open(route, kind)
        self.exchange: Exchange | None = None
        self.idle_since = 0.0

    def request(self, exchange: Exchange) -> httpx.Request:
        self.exchange = exchange
        trace = self._trace if isinstance(self.transport, httpx.HTTPTransport) else self._atrace
        return httpx.Request(
            "POST",
            exchange.endpoint.url,
            headers=exchange.endpoint.headers(),
            content=exchange.content,
            extensions={"timeout": {"connect": min(exchange.patience(), _CONNECT_SECONDS)}, "trace": trace},
        )

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        # httpx fixes a read timeout when the body starts, but ours shrinks as the deadline nears.
        # So each read and write on a new socket asks for its own, which needs no timer thread.
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            stream = info["return_value"]
            stream.read, stream.write = self._timed(stream.read), self._timed(stream.write)

    async def _atrace(self, event: str, info: dict[str, Any]) -> None:
        self._trace(event, info)

    def _timed(self, operation: Callable[[Any, float], Any]) -> Callable[..., Any]:
        # A write passes its bytes by position, so one signature serves both.
        def timed(max_bytes: Any, timeout: float | None = None) -> Any:
            assert self.exchange is not None
            return operation(max_bytes, self.exchange.patience())

        return timed


def _open(route: Route, kind: type[Transport]) -> Transport:
    try:
        return kind(verify=route.tls, proxy=route.proxy, limits=httpx.Limits(keepalive_expiry=_IDLE_SECONDS))
    except ImportError:
        advice = "A SOCKS proxy is set, and needs a package: pip install socksio."
    except (ValueError, httpx.InvalidURL):
        advice = "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http, https or socks5 address."
    raise UsageError(advice)  # out here, so that the proxy's password is not in the chain


class Idle(Generic[Transport]):
    """A bounded stack of idle connections."""

    def __init__(self, kind: type[Transport]) -> None:
        self._kind: type[Transport] = kind
        self._stack: list[Connection[Transport]] = []
        self._lock = threading.RLock()  # the garbage collector may close a stream while this is held

    def take(self, route: Route) -> Connection[Transport]:
        return self.pop(route) or Connection(route, self._kind)

    def pop(self, route: Route | None) -> Connection[Transport] | None:
        """The latest idle connection on a route, or on any."""
        with self._lock:
            for connection in reversed(self._stack):
                if route is None or connection.route == route:
                    self._stack.remove(connection)
                    return connection
        return None

    def put(self, connection: Connection[Transport]) -> list[Connection[Transport]]:
        """Keep a connection, and return those that the caller must close to make room."""
        connection.exchange, connection.idle_since = None, time.monotonic()
        stale = connection.idle_since - _IDLE_SECONDS
        surplus = []
        with self._lock:
            self._stack.append(connection)
            while len(self._stack) > _MAX_IDLE or self._stack[0].idle_since < stale:
                surplus.append(self._stack.pop(0))
        return surplus


_by_process: dict[int, Idle[httpx.HTTPTransport]] = {}  # a forked child must not use its parent's sockets


def idle() -> Idle[httpx.HTTPTransport]:
    if (stack := _by_process.get(os.getpid())) is None:
        stack = _by_process.setdefault(os.getpid(), Idle(httpx.HTTPTransport))
        atexit.register(_close, stack, None)
    return stack


def close_idle(route: Route) -> None:
    _close(idle(), route)
    if on_loops := sys.modules.get(
        "react_agent.providers.wire.loop_connections"
    ):  # only if async was ever used
        on_loops.close_idle(route)


def _close(stack: Idle[httpx.HTTPTransport], route: Route | None) -> None:
    while connection := stack.pop(route):
        connection.transport.close()
