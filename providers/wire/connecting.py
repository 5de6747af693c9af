"""Opens a connection along a route. A connection is one of httpcore's network streams, or a `_Socket`."""

import socket
from collections.abc import Callable
from inspect import isawaitable
from typing import TYPE_CHECKING, Any, Self

from react_agent.providers.wire.endpoint import Host, Route
from react_agent.providers.wire.http import Response, request_head

if TYPE_CHECKING:
    import ssl

_CONNECT_SECONDS = 30


class ConnectError(Exception):
    """The server cannot be reached."""


def connect(route: Route, seconds: Callable[[], float]) -> Any:
    opener: Any = _Socket
    if route.proxy and route.proxy.tls:  # A plain socket cannot carry TLS inside TLS.
        from httpcore import SyncBackend

        opener = SyncBackend().connect_tcp
    try:
        _Opening(route, seconds).open(opener).send(None)
    except StopIteration as end:  # These streams block, so the coroutine is never suspended.
        return end.value


async def aconnect(route: Route, seconds: Callable[[], float]) -> Any:
    from httpcore import AnyIOBackend

    return await _Opening(route, seconds).open(AnyIOBackend().connect_tcp)


class _Opening:
    """The steps to a server, for streams that block and for those that are awaited."""

    def __init__(self, route: Route, seconds: Callable[[], float]) -> None:
        self._route, self._seconds = route, seconds
        self._stream: Any = None

    async def open(self, opener: Callable[..., Any]) -> Any:
        server, proxy = self._route.server, self._route.proxy
        first = proxy or server
        self._seconds()  # If the time is up already, the server is not to blame.
        try:
            self._stream = await self._do(opener, first.name, first.port)
            await self._secure(first)
            if proxy and not self._route.forwarder:
                await (self._tunnel if "http" in proxy.scheme else self._socks)(proxy, server)
                await self._secure(server)
        except BaseException as error:
            if self._stream:
                await self._stream.aclose() if hasattr(
                    self._stream, "aclose"
                ) else self._stream.close()
            if isinstance(error, Exception):
                raise ConnectError(str(error) or type(error).__name__) from None
            raise
        return self._stream

    async def _do(self, action: Callable[..., Any], *args: Any) -> Any:
        result = action(*args, min(self._seconds(), _CONNECT_SECONDS))
        return await result if isawaitable(result) else result

    async def _secure(self, host: Host) -> None:
        if host.tls:
            self._stream = await self._do(self._stream.start_tls, host.tls, host.name)

    async def _tunnel(self, proxy: Host, server: Host) -> None:
        request = request_head(
            "CONNECT", server.authority, {"host": server.authority} | proxy.proxy_headers
        )
        await self._do(self._stream.write, request)
        response = Response()
        while response.status < 200:
            list(response.feed(await self._do(self._stream.read, 4096)))
        if response.status >= 300:
            raise ConnectError(f"the proxy answered HTTP {response.status}")

    async def _socks(self, proxy: Host, server: Host) -> None:
        """As in RFC 1928 and RFC 1929. The proxy looks the name up."""
        method = b"\2" if proxy.login else b"\0"
        if await self._ask(b"\5\1" + method, 2) != b"\5" + method or (
            proxy.login and (await self._ask(b"\1" + b"".join(map(_counted, proxy.login)), 2))[1]
        ):
            raise ConnectError("the SOCKS proxy wants another login")
        request = b"\5\1\0\3" + _counted(server.name.encode()) + server.port.to_bytes(2)
        _, failure, _, kind, first_byte = await self._ask(request, 5)
        if failure:
            raise ConnectError(f"the SOCKS proxy answered with code {failure}")
        rest_of_address = {1: 3, 4: 15}.get(kind, first_byte)
        await self._ask(b"", rest_of_address + 2)  # Its port comes last.

    async def _ask(self, request: bytes, size: int) -> bytes:
        await self._do(self._stream.write, request)
        reply = b""
        while len(reply) < size:
            if not (data := await self._do(self._stream.read, size - len(reply))):
                raise ConnectError("the SOCKS proxy hung up")
            reply += data
        return reply


def _counted(data: bytes) -> bytes:
    return bytes([len(data)]) + data


class _Socket:
    """httpcore's blocking stream, without the cost of importing httpcore."""

    def __init__(self, host: str, port: int, timeout: float) -> None:
        self._socket = socket.create_connection((host, port), timeout)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def start_tls(self, context: "ssl.SSLContext", host: str, timeout: float) -> Self:
        self._socket.settimeout(timeout)
        self._socket = context.wrap_socket(self._socket, server_hostname=host)
        return self

    def read(self, size: int, timeout: float) -> bytes:
        self._socket.settimeout(timeout)
        return self._socket.recv(size)

    def write(self, data: bytes, timeout: float) -> None:
        self._socket.settimeout(timeout)
        self._socket.sendall(data)

    def get_extra_info(self, _is_readable: str) -> bool:
        self._socket.settimeout(0)
        try:
            socket.socket.recv(self._socket, 1, socket.MSG_PEEK)  # This looks beneath any TLS.
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        return True

    def close(self) -> None:
        self._socket.close()
