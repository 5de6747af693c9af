"""Sends a request with the user's credentials, within a limit of time and one of size.

Nothing is ever sent twice, except to the new address that a redirect gives.
"""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Awaitable
from concurrent.futures import Future
from contextlib import aclosing, asynccontextmanager, closing
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from urllib.parse import quote, urlencode

import httpx

from react_agent.support.language import say
from react_agent.support.secrets import mask_addresses
from react_agent.support.text import one_line
from react_agent.support.threads import T, in_thread, off_loop
from react_agent.tools.openapi.addresses import origin_of, shown, web_address
from react_agent.tools.openapi.credentials import Credentials
from react_agent.tools.openapi.masking import Mask
from react_agent.tools.web.limits import body_within

Client = httpx.Client | httpx.AsyncClient

READS = ("GET", "HEAD")
_MOST_REDIRECTS = 5
_CONNECT_SECONDS = 10
_HEADERS = {"User-Agent": "react-agent", "Accept-Encoding": "gzip"}
_ACCEPT = "application/json, */*;q=0.8"
_UNPROXIED = ("all://localhost", "all://127.0.0.1", "all://[::1]")
_BEFORE_SENDING = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)

_is_sending = ContextVar("is_sending", default=False)


@dataclass(frozen=True, kw_only=True)
class Request:
    """A request without the user's credentials."""

    method: str
    url: httpx.URL
    headers: dict[str, str] = field(default_factory=dict)
    cookies: list[str] = field(default_factory=list)  # each as name=value
    content: bytes | None = None


@dataclass(frozen=True, repr=False, kw_only=True)
class Reply:
    url: httpx.URL  # of the request, without the user's keys
    status: int
    reason: str
    headers: httpx.Headers
    charset: str | None
    body: bytes | None  # None if it is over the limit
    redirect: httpx.URL | None  # where it points, if it is a redirect
    mask: Mask  # for the credentials that the request had

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300


class NoReply(Exception):
    """Its text has no key, and it does not link to httpx's error, which holds the request."""

    def __init__(self, reason: str, *, may_have_arrived: bool) -> None:
        super().__init__(reason)
        self.may_have_arrived = may_have_arrived


class Transport:
    def __init__(self, client: Client | None) -> None:
        self._users_client = client
        self.is_async = isinstance(client, httpx.AsyncClient)
        logging.getLogger("httpx").addFilter(_without_query)

    async def exchange(
        self,
        request: Request,
        credentials: Credentials,
        *,
        seconds: float,
        megabytes: int,
        may_leave_origin: bool = False,
    ) -> Reply:
        """Send the request, and follow each redirect that is safe to follow."""
        token = _is_sending.set(True)
        try:
            async with asyncio.timeout(seconds), self._client(seconds) as client:
                reply = await _send(client, request, credentials, megabytes, seconds)
                for _ in range(_MOST_REDIRECTS):
                    if not (reply.redirect and _may_follow(request, reply, may_leave_origin)):
                        break
                    request = replace(request, url=reply.redirect)
                    reply = await _send(client, request, credentials, megabytes, seconds)
                return reply
        except TimeoutError:
            reason = say("No reply came within {:.3g} seconds", seconds)
            raise NoReply(reason, may_have_arrived=True) from None
        finally:
            _is_sending.reset(token)

    @asynccontextmanager
    async def _client(self, seconds: float) -> AsyncIterator[Client]:
        if self._users_client is not None:
            yield self._users_client
            return
        # With a client for each call, no cookie that one run was sent reaches another run.
        try:
            client = httpx.AsyncClient(
                headers=_HEADERS,
                verify=self._tls,
                timeout=httpx.Timeout(None, connect=min(_CONNECT_SECONDS, seconds / 2)),
                mounts=dict.fromkeys(_UNPROXIED),
            )
        except (ValueError, OSError, httpx.InvalidURL):
            reason = say("HTTPS_PROXY, ALL_PROXY or SSL_CERT_FILE cannot be used")
            raise NoReply(reason, may_have_arrived=False) from None
        async with client:
            yield client

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return httpx.create_ssl_context()


def wait_for(work: Awaitable[T]) -> T:
    """Await it in a thread of its own, since the caller's may be running an event loop."""
    outcome: Future[T] = Future()

    async def attempt() -> None:
        try:
            outcome.set_result(await work)
        except BaseException as error:
            outcome.set_exception(error)

    in_thread(asyncio.run, attempt())  # A stuck DNS query would keep the thread itself alive.
    return outcome.result()


def _may_follow(request: Request, reply: Reply, may_leave_origin: bool) -> bool:
    """Only 307 and 308 say that a write has not been done, and is to be sent again as it was."""
    assert reply.redirect
    stays = origin_of(reply.redirect) == origin_of(request.url)
    return (stays or may_leave_origin) and (request.method in READS or reply.status in (307, 308))


async def _send(
    client: Client, request: Request, credentials: Credentials, megabytes: int, seconds: float
) -> Reply:
    signed = _signed(client, request, credentials, seconds)
    try:
        if isinstance(client, httpx.Client):
            response, body = await off_loop(_send_blocking, client, signed, megabytes)
        else:
            response = await client.send(signed, stream=True, follow_redirects=False)
            async with aclosing(response):
                body = await body_within(response, megabytes)
    except Exception as error:  # The user's client may have hooks, which can raise anything.
        mask = _mask(client, request, credentials, signed)
        detail = mask_addresses(mask.hide(f"{type(error).__name__}: {error}"))
        reason = one_line(detail, 300).rstrip(":.")
        raise NoReply(reason, may_have_arrived=not isinstance(error, _BEFORE_SENDING)) from None
    redirect = None
    if response.has_redirect_location:
        redirect = web_address(str(request.url.join(response.headers["location"])))
    return Reply(
        url=request.url,
        status=response.status_code,
        reason=response.reason_phrase,
        headers=response.headers,
        charset=response.charset_encoding,
        body=body,
        redirect=redirect,
        mask=_mask(client, request, credentials, response.request),
    )


def _send_blocking(
    client: httpx.Client, request: httpx.Request, megabytes: int
) -> tuple[httpx.Response, bytes | None]:
    body = bytearray()
    with closing(client.send(request, stream=True, follow_redirects=False)) as response:
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > megabytes * 2**20:
                return response, None
    return response, bytes(body)


def _signed(
    client: Client, request: Request, credentials: Credentials, seconds: float
) -> httpx.Request:
    """The request with the client's own settings and the user's credentials."""
    headers = httpx.Headers(encoding="utf-8")
    if client.headers.get("accept", "*/*") == "*/*":
        headers["Accept"] = _ACCEPT
    for name, value in [*credentials.headers.items(), *request.headers.items()]:
        headers[name] = value
    own_cookie = headers.pop("cookie", "")
    # A thread cannot be cancelled, so no wait of a blocking client may be endless.
    waits = {step: limit or seconds for step, limit in client.timeout.as_dict().items()}
    signed = client.build_request(
        request.method,
        request.url,
        headers=headers.raw,
        content=request.content,
        extensions={"timeout": waits},
    )
    cookies = "; ".join(filter(None, [own_cookie, signed.headers.get("cookie"), *request.cookies]))
    if cookies:
        signed.headers["Cookie"] = cookies
    # httpx would put the client's parameters in place of the query, and would encode it anew.
    keys = [pair for pair in _users_query(client, credentials) if pair[0] not in request.url.params]
    query = b"&".join(filter(None, [request.url.query, urlencode(keys, quote_via=quote).encode()]))
    signed.url = request.url.copy_with(query=query or None)
    return signed


def _users_query(client: Client, credentials: Credentials) -> list[tuple[str, str]]:
    own = dict(credentials.query)
    return [
        *credentials.query,
        *(pair for pair in client.params.multi_items() if pair[0] not in own),
    ]


def _mask(client: Client, request: Request, credentials: Credentials, sent: httpx.Request) -> Mask:
    """The request as it was `sent` also has whatever the client's `auth` and hooks added."""
    from_arguments = {name.lower() for name in request.headers} | {"cookie"}
    given = [pair for pair in sent.headers.multi_items() if pair[0] not in from_arguments]
    given += [pair for pair in sent.url.params.multi_items() if pair[0] not in request.url.params]
    given += _users_query(client, credentials)
    given += [("key", step) for step in credentials.in_path]
    for cookie in sent.headers.get("cookie", "").split("; "):
        if cookie not in request.cookies:
            name, _, value = cookie.partition("=")
            given.append((name, value))
    return Mask(given, key_names={scheme.name.lower() for scheme in credentials.schemes})


def _without_query(record: logging.LogRecord) -> bool:
    """httpx logs the address of each request, and one of ours may hold a key."""
    if _is_sending.get() and isinstance(record.args, tuple):
        record.args = tuple(
            shown(each) if isinstance(each, httpx.URL) else each for each in record.args
        )
    return True
