"""Carries a model's round trips with httpx: on the user's client, or else on a shared one."""

import asyncio
import weakref
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import httpx
import socksio

from react_agent.errors import UsageError
from react_agent.providers.backend import Chunk
from react_agent.providers.options import ModelOptions
from react_agent.providers.wire import clients
from react_agent.providers.wire.diagnosis import ClientFailure
from react_agent.providers.wire.endpoint import Endpoint
from react_agent.providers.wire.failures import ReportedFailure
from react_agent.providers.wire.masking import MaskingAuth, masked_logs
from react_agent.providers.wire.request_thread import (
    Head,
    RequestThread,
    astream_from_thread,
    stream_from_thread,
)
from react_agent.providers.wire.round_trip import RoundTrip

_CONNECT_SECONDS = 30

# The one connection of each shared client. httpx names a connection that it reuses only once the
# response begins, and a reader may want to hang up before that.
_connections = weakref.WeakKeyDictionary[httpx.Client, Any]()


class Transport:
    """Sends requests to one endpoint. Threads and event loops share it."""

    def __init__(self, endpoint: Endpoint, options: ModelOptions) -> None:
        self._own_client: httpx.Client | None = options.http_client
        self._own_async_client: httpx.AsyncClient | None = options.async_http_client
        # A user's client has its own proxy and certificates, and so needs no route.
        self._route = None if options.own_clients else clients.route_to(endpoint)

    def stream(self, trip: RoundTrip) -> Generator[Chunk, None, None]:
        self._check_sync_client()
        return stream_from_thread(trip, partial(self._send, trip))

    def astream(self, trip: RoundTrip) -> AsyncGenerator[Chunk, None]:
        if self._own_client and not self._own_async_client:
            self._check_sync_client()
            return astream_from_thread(trip, partial(self._send, trip))
        if self._own_async_client and self._own_async_client.is_closed:
            raise UsageError("The model's `async_http_client` is closed. Keep it open for the run.")
        return self._astream(trip)

    def get_json(self, trip: RoundTrip, url: str) -> Any:
        """Ask the same server something else, with the trip's credentials and time limit."""
        self._check_sync_client()
        with self._client() as client, masked_logs(trip):
            request = _request(client, trip, "GET", url)
            auth = MaskingAuth(trip, client.auth)
            return client.send(request, auth=auth, follow_redirects=False).json()

    def close(self) -> None:
        """Close the idle shared clients on this route. A user's client is the user's to close."""
        if self._route:
            clients.close_idle(self._route)

    def _check_sync_client(self) -> None:
        if self._own_async_client and not self._own_client:
            raise UsageError(
                "This model has only an `async_http_client`, which cannot carry a sync request. "
                "Give it an `http_client` too, or use `arun` or `astream`."
            )
        if self._own_client and self._own_client.is_closed:
            raise UsageError("The model's `http_client` is closed. Keep it open for the run.")

    @contextmanager
    def _client(self) -> Iterator[httpx.Client]:
        if self._own_client:
            yield self._own_client
            return
        assert self._route
        pool = clients.pool_for_threads()
        client = pool.take(self._route)
        to_close: httpx.Client | None = client
        try:
            yield client
            to_close = pool.put(self._route, client)
        finally:
            if to_close:
                to_close.close()

    def _send(self, trip: RoundTrip, thread: RequestThread) -> None:
        with self._client() as client, masked_logs(trip):
            thread.watch(_connections.get(client))
            try:
                with closing(_open(client, trip, thread)) as response:
                    if response.http_version != "HTTP/2":  # There, requests share a connection.
                        thread.watch(response.extensions.get("network_stream"))
                    if client is not self._own_client:
                        _connections[client] = response.extensions.get("network_stream")
                    head = Head(response.status_code, response.headers)
                    thread.forward(head, response.iter_bytes())
            finally:
                thread.interrupt_with(None)

    async def _astream(self, trip: RoundTrip) -> AsyncGenerator[Chunk, None]:
        pool = await clients.pool_for_this_loop()
        to_close = pool.take(self._route) if self._route else None
        client = to_close or self._own_async_client
        assert client
        response = None
        try:
            with trip:
                async with asyncio.timeout(trip.seconds_to_wait()):
                    response = await _aopen(client, trip)
                trip.begin(response.status_code, response.headers)
                body = response.aiter_bytes()
                while not trip.has_whole_body:
                    async with asyncio.timeout(trip.seconds_to_wait()):
                        piece = await anext(body, None)
                    for chunk in trip.feed(piece):
                        yield chunk
                if self._route:
                    to_close = pool.put(self._route, client)
        finally:
            if response:
                await response.aclose()
            if to_close:
                await to_close.aclose()


def _open(client: httpx.Client, trip: RoundTrip, thread: RequestThread) -> httpx.Response:
    """Send the trip's request, and return once the response begins."""
    with _sorting_failures():
        request = _request(client, trip, "POST", trip.endpoint.url)
        request.extensions["trace"] = thread.trace
        auth = MaskingAuth(trip, client.auth)
        return client.send(request, stream=True, auth=auth, follow_redirects=False)


async def _aopen(client: httpx.AsyncClient, trip: RoundTrip) -> httpx.Response:
    with _sorting_failures(), masked_logs(trip):
        request = _request(client, trip, "POST", trip.endpoint.url)
        auth = MaskingAuth(trip, client.auth)
        return await client.send(request, stream=True, auth=auth, follow_redirects=False)


def _request(
    client: httpx.Client | httpx.AsyncClient, trip: RoundTrip, method: str, url: str
) -> httpx.Request:
    request = client.build_request(
        method,
        url,
        content=trip.content if method == "POST" else None,
        headers=trip.endpoint.headers,
        timeout=httpx.Timeout(trip.seconds_to_wait(), connect=_CONNECT_SECONDS),
    )
    if client.params:  # httpx puts these in the place of the URL's own query.
        request.url = request.url.copy_merge_params(httpx.URL(url).params)
    return request


@contextmanager
def _sorting_failures() -> Iterator[None]:
    """Tell the network's failures, which are worth a retry, from those of the client's own code."""
    try:
        yield
    except socksio.ProtocolError:  # httpx lets this one through as it is.
        raise httpx.ProxyError("the SOCKS proxy hung up, or does not speak SOCKS5") from None
    except httpx.RemoteProtocolError as error:
        # httpx reads a redirect's address even when it is not to follow it.
        if isinstance(error.__context__, httpx.InvalidURL):
            raise ReportedFailure("it redirects to no valid address", status=302) from None
        raise
    except (httpx.TransportError, OSError):
        raise
    except Exception as error:
        raise ClientFailure(f"{type(error).__name__}: {error}") from None
