"""An httpx client for one service. Each response is a JSON object, or else a `ToolError`."""

import json
import re
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from typing import Any

import httpx

from react_agent.errors import ToolError
from react_agent.support.language import say
from react_agent.support.text import is_web_address
from react_agent.support.threads import T
from react_agent.tools.web.call import WebCall
from react_agent.tools.web.failures import http_error, reason_in, refused
from react_agent.tools.web.limits import body_within, run_in_time
from react_agent.tools.web.service import Service

_MOST_MEGABYTES = 2
_UNPROXIED = ("all://localhost", "all://127.0.0.1", "all://[::1]")
_VISIBLE_ASCII = re.compile("[!-~]*")


def run_with_client(
    call: WebCall, service: Service, work: Callable[[httpx.AsyncClient], Awaitable[T]]
) -> T:
    async def with_client() -> T:
        async with _ServiceClient(call, service) as client:
            return await work(client)

    advice = say(service.advice_if_unreachable)
    return run_in_time(call, with_client(), server=service.name, advice=advice)


class _ServiceClient(httpx.AsyncClient):
    """The checks are in `send`, so that they also cover an SDK that is given this client."""

    def __init__(self, call: WebCall, service: Service) -> None:
        self._call = call
        self._service = service
        url = _base_url(service)
        if not _VISIBLE_ASCII.fullmatch(service.key):
            raise ToolError(
                say(
                    "{} has a character that no key has. Have the user copy the key again.",
                    service.key_variable,
                )
            )
        try:
            super().__init__(base_url=url, timeout=None, mounts=dict.fromkeys(_UNPROXIED))
        except (ImportError, ValueError, OSError, httpx.InvalidURL):
            raise ToolError(
                say(
                    "The proxy or certificate settings cannot be used. "
                    "Have the user check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE. "
                    "A SOCKS proxy needs: pip install socksio."
                )
            ) from None
        if service.key_parameter:
            self.params = {service.key_parameter: service.key}
        elif service.key:
            self.headers["Authorization"] = f"Bearer {service.key}"

    async def send(self, request: httpx.Request, **_: Any) -> httpx.Response:
        request.url = _QuietURL(request.url)
        async with aclosing(await super().send(request, stream=True)) as response:
            body = await body_within(response, _MOST_MEGABYTES)
        if body is None:
            raise ToolError(
                say(
                    "{} sent more than {} MB, too much to be a real reply.",
                    self._service.name,
                    _MOST_MEGABYTES,
                )
            )
        _check_response(self._service, response.status_code, body)
        return httpx.Response(200, content=body, request=request)


class _QuietURL(httpx.URL):
    """A URL that prints without its query, which may hold a key, because httpx logs every URL."""

    def __str__(self) -> str:
        return f"{self.scheme}://{self.netloc.decode()}{self.path}"

    __repr__ = __str__


def _base_url(service: Service) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(service.url)
        if is_web_address(str(url)) and not url.query:
            return url
    # The address is not shown, as it may hold a password.
    raise ToolError(
        say(
            "{} must be an http:// or https:// address with no query. Have the user fix it.",
            service.url_variable,
        )
    )


def _check_response(service: Service, status: int, body: bytes) -> None:
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        data = None
    if status != 200:
        raise http_error(service, status, data)
    if not isinstance(data, dict):
        raise ToolError(
            say(
                "{} sent something other than a JSON object, such as a web page. "
                "Have the user check the network and {}.",
                service.name,
                service.url_variable,
            )
        )
    error = data.get("error") or data.get("detail")
    if error:  # Some services report errors under HTTP 200.
        raise refused(service, reason_in(data) or error)
