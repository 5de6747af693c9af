"""An httpx client that returns a JSON object of bounded size, or raises a `ToolError` with no key in it."""

import asyncio
import contextlib
import json
import re
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any

import httpx

from react_agent.support.threads import T, in_thread
from react_agent.tools.web.call import Service, WebCall, reason_in

_MEGABYTES = 2
_UNPROXIED = ("all://localhost", "all://127.0.0.1", "all://[::1]")


def run_with_client(call: WebCall, service: Service, work: Callable[[Any], Awaitable[Any]]) -> Any:
    async def with_client() -> Any:
        async with _ServiceClient(call, service) as client:
            return await work(client)

    return run_in_time(call, service.name, with_client(), call.say(service.unreachable))


def run_in_time(call: WebCall, name: str, work: Awaitable[T], advice: str = "") -> T:
    """Run `work` as a task in a thread of its own, since the caller's may be running an event loop.

    httpx times each read alone, so only cancelling a task can end a reply that comes very slowly.
    """
    outcome: Future[T] = Future()

    async def attempt() -> None:
        try:
            outcome.set_result(await asyncio.wait_for(work, call.deadline - time.monotonic()))
        except BaseException as error:
            outcome.set_exception(error)

    in_thread(
        asyncio.run, attempt()
    )  # Waiting for the thread could mean waiting for a stuck DNS query.
    # Our errors neither quote nor link to httpx's, which holds the request and its key.
    failure = outcome.exception()
    if isinstance(failure, TimeoutError | httpx.TimeoutException):
        words = "{} did not answer within {:.3g} seconds. Try again later. {}"
        raise call.error(words, name, call.seconds, advice)
    if isinstance(failure, httpx.HTTPError | OSError):
        words = "{} could not be reached, or its reply broke off ({}). Try again later. {}"
        raise call.error(words, name, type(failure).__name__, advice)
    return outcome.result()


class _QuietURL(httpx.URL):
    """A URL that prints without its query, which may hold a key, because httpx logs every URL."""

    def __str__(self) -> str:
        return f"{self.scheme}://{self.netloc.decode()}{self.path}"

    __repr__ = __str__


class _ServiceClient(httpx.AsyncClient):
    def __init__(self, call: WebCall, service: Service) -> None:
        self._call, self._service = call, service
        url = _checked_url(call, service)
        if not re.fullmatch(r"[!-~]*", service.key):
            raise call.error(
                "{} has a character that no key has. Have the user copy the key again.",
                service.key_variable,
            )
        try:
            super().__init__(base_url=url, timeout=None, mounts=dict.fromkeys(_UNPROXIED))
        except (ImportError, ValueError, OSError, httpx.InvalidURL):
            raise call.error(
                "The proxy or certificate settings cannot be used. Have the user check HTTPS_PROXY, "
                "ALL_PROXY and SSL_CERT_FILE. A SOCKS proxy needs: pip install socksio."
            ) from None
        if service.key and not service.key_parameter:
            self.headers["Authorization"] = f"Bearer {service.key}"

    async def send(self, request: httpx.Request, **_: Any) -> httpx.Response:
        call, service = self._call, self._service
        if service.key_parameter:
            request.url = request.url.copy_add_param(service.key_parameter, service.key)
        request.url = _QuietURL(request.url)
        body = bytearray()
        async with contextlib.aclosing(await super().send(request, stream=True)) as response:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > _MEGABYTES << 20:
                    raise call.error(
                        "{} sent more than {} MB, too much to be a real reply.",
                        service.name,
                        _MEGABYTES,
                    )
        try:
            data = json.loads(body)
        except (ValueError, RecursionError):
            data = None
        if response.status_code != 200:
            raise call.http_error(service, response.status_code, data)
        if not isinstance(data, dict):
            raise call.error(
                "{} sent something other than a JSON object, such as a web page. "
                "Have the user check the network and {}.",
                service.name,
                service.url_variable,
            )
        if error := data.get("error") or data.get(
            "detail"
        ):  # Some services report errors under HTTP 200.
            raise call.refused(service, reason_in(data) or error)
        return httpx.Response(200, content=bytes(body), request=request)


def _checked_url(call: WebCall, service: Service) -> httpx.URL:
    with contextlib.suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(service.url)
        if (
            url.scheme in ("http", "https")
            and url.host
            and 0 <= (url.port or 0) < 65536
            and not url.query
        ):
            return url
    raise call.error(  # The address is not shown, as it may hold a password.
        "{} must be an http:// or https:// address with no query. Have the user fix it.",
        service.url_variable,
    )
