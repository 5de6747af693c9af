"""Keeps a request's keys out of httpx's log, and out of the spans of its instrumentation."""

import logging
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import aclosing, closing, contextmanager, suppress
from contextvars import ContextVar

import httpx

from react_agent.providers.wire.endpoint import secrets_in_url
from react_agent.providers.wire.round_trip import RoundTrip
from react_agent.support.secrets import is_secret_name

# A logger's filter does not apply to its children, so each is named.
_LOGGERS = (
    "httpx",
    "httpcore.connection",
    "httpcore.http11",
    "httpcore.http2",
    "httpcore.proxy",
    "httpcore.socks",
)

_current_trip: ContextVar[RoundTrip | None] = ContextVar("current_trip", default=None)


@contextmanager
def masked_logs(trip: RoundTrip) -> Iterator[None]:
    """Redact what httpx logs in this block. The program's other uses of httpx are left alone."""
    token = _current_trip.set(trip)
    try:
        yield
    finally:
        _current_trip.reset(token)


def _redact(record: logging.LogRecord) -> bool:
    trip = _current_trip.get()
    if trip:
        record.msg = trip.redact(record.getMessage())
        record.args = ()
    return True


for _name in _LOGGERS:
    logging.getLogger(_name).addFilter(_redact)


class _MaskedUrl(httpx.URL):
    """A URL whose text has no key. httpx sends a URL's parts, but logs and traces show its text."""

    def __init__(self, url: httpx.URL, shown: str) -> None:
        super().__init__(url)
        self._shown = shown

    def __str__(self) -> str:
        return self._shown

    def __repr__(self) -> str:
        return f"URL({self._shown!r})"


class MaskingAuth(httpx.Auth):
    """Runs a client's own `auth`, which may sign the real URL, and then masks that URL."""

    def __init__(self, trip: RoundTrip, own_auth: httpx.Auth | None) -> None:
        self._trip = trip
        self._own_auth = own_auth or httpx.Auth()

    def sync_auth_flow(
        self, request: httpx.Request
    ) -> Generator[httpx.Request, httpx.Response, None]:
        with closing(self._own_auth.sync_auth_flow(request)) as flow, suppress(StopIteration):
            request = next(flow)
            while True:
                with self._masked(request):
                    response = yield request
                request = flow.send(response)

    async def async_auth_flow(
        self, request: httpx.Request
    ) -> AsyncGenerator[httpx.Request, httpx.Response]:
        async with aclosing(self._own_auth.async_auth_flow(request)) as flow:
            with suppress(StopAsyncIteration):
                request = await anext(flow)
                while True:
                    with self._masked(request):
                        response = yield request
                    request = await flow.asend(response)

    @contextmanager
    def _masked(self, request: httpx.Request) -> Iterator[None]:
        url = request.url
        if self._trip.options.own_clients:  # Such a client adds credentials that only it knows.
            in_headers = [value for name, value in request.headers.items() if is_secret_name(name)]
            self._trip.conceal(*in_headers, *secrets_in_url(str(url)))
        path = self._trip.redact(url.raw_path.decode().partition("?")[0])
        request.url = _MaskedUrl(url, shown=f"{url.scheme}://{url.netloc.decode()}{path}")
        try:
            yield
        finally:
            request.url = url
