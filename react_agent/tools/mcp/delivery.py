"""Knowing whether a call reached its server. Only one that surely did not may be sent again."""

import json
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Self

import anyio
import httpx2


class NotDelivered(Exception):
    """The session was over before the server took the call, so the call has not run."""


@dataclass
class Delivery:
    """What is known of one call on its way."""

    was_sent: bool = False
    # The wait for the result. It is cancelled if the server turns the call away.
    waiting: anyio.CancelScope = field(default_factory=anyio.CancelScope)


# The SDK sends each message in the context of the task that made the call.
current_delivery: ContextVar[Delivery] = ContextVar("current_delivery")


class WatchedStream:
    """A transport's stream of outgoing messages, which notes that a call has been handed over."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def send(self, message: object, /) -> None:
        await self._stream.send(message)
        if delivery := current_delivery.get(None):
            delivery.was_sent = True

    async def aclose(self) -> None:
        await self._stream.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


async def notice_expiry(
    http: httpx2.AsyncClient, response: httpx2.Response, *, is_sse: bool
) -> None:
    """Stop waiting for a call that the server turned away because it no longer has the session."""
    request = response.request
    delivery = current_delivery.get(None)
    has_session = is_sse or "mcp-session-id" in request.headers
    if not (delivery and has_session and response.status_code in (400, 404) and _is_call(request)):
        return
    # The protocol says 404. Many servers say 400, which could also be about the call itself.
    if response.status_code == 404 or await _rejects_a_ping(http, request):
        delivery.waiting.cancel()


def _is_call(request: httpx2.Request) -> bool:
    return request.method == "POST" and json.loads(request.content).get("method") == "tools/call"


async def _rejects_a_ping(http: httpx2.AsyncClient, call: httpx2.Request) -> bool:
    headers = call.headers.copy()
    del headers["content-length"]
    ping = {"jsonrpc": "2.0", "id": "is-the-session-alive", "method": "ping"}
    async with http.stream("POST", call.url, headers=headers, json=ping) as response:
        return response.status_code in (400, 404)
