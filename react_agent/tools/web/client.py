"""An httpx client that returns a JSON object of bounded size, or raises a `ToolError` with no key in it."""

import asyncio
import contextlib
import json
import re
from collections.abc import AsyncIterator
from typing import Any

import httpx

from react_agent.tools.web.call import WebCall
from react_agent.tools.web.service import Service

_MEGABYTES = 2
_UNPROXIED = ("all://localhost", "all://127.0.0.1", "all://[::1]")


@contextlib.asynccontextmanager
async def connect(call: WebCall, service: Service, seconds: float) -> AsyncIterator[httpx.AsyncClient]:
    """A client for the service, whose requests must all end within `seconds`."""
    name, advice = service.name, call.say(*service.unreachable)
    try:
        async with asyncio.timeout(seconds), _ServiceClient(call, service) as client:
            yield client
            return
    except (TimeoutError, httpx.TimeoutException):
        failure = call.error(
            f"{name} did not answer within {call.seconds:.3g} seconds. Try again later. {advice}",
            f"{name} 在 {call.seconds:.3g} 秒内没有回复。请稍后再试。{advice}",
        )
    except (httpx.HTTPError, OSError) as error:
        kind = type(error).__name__  # The error's own text may quote the request.
        failure = call.error(
            f"{name} could not be reached, or its reply broke off ({kind}). Try again later. {advice}",
            f"无法连接 {name}，或其回复中断（{kind}）。请稍后再试。{advice}",
        )
    raise failure  # Raised here, it is not chained to httpx's error, which holds the request and its key.


class _QuietURL(httpx.URL):
    """A URL that prints without its query, which may hold a key, because httpx logs every URL."""

    def __str__(self) -> str:
        return f"{self.scheme}://{self.netloc.decode()}{self.path}"

    __repr__ = __str__


class _ServiceClient(httpx.AsyncClient):
    def __init__(self, call: WebCall, service: Service) -> None:
        self._call, self._service = call, service
        url, key = _checked_url(call, service), _checked_key(call, service)
        try:
            super().__init__(base_url=url, timeout=None, mounts=dict.fromkeys(_UNPROXIED))
        except (ImportError, ValueError, OSError, httpx.InvalidURL):
            raise call.error(
                "The proxy or certificate settings cannot be used. Have the user check HTTPS_PROXY, "
                "ALL_PROXY and SSL_CERT_FILE. A SOCKS proxy needs: pip install socksio.",
                "代理或证书设置无法使用。请用户检查 HTTPS_PROXY、ALL_PROXY 和 SSL_CERT_FILE。"
                "SOCKS 代理需要：pip install socksio。",
            ) from None
        if key and not service.key_parameter:
            self.headers["Authorization"] = f"Bearer {key}"

    async def send(self, request: httpx.Request, **_: Any) -> httpx.Response:
        call, service = self._call, self._service
        if service.key_parameter:
            request.url = request.url.copy_add_param(service.key_parameter, service.key)
        request.url = _QuietURL(request.url)
        async with contextlib.aclosing(await super().send(request, stream=True)) as response:
            body = await self._read(response)
        try:
            data = json.loads(body)
        except (ValueError, RecursionError):
            data = None
        if response.status_code != 200:
            raise call.http_error(service, response.status_code, data)
        if not isinstance(data, dict):
            raise call.error(
                f"{service.name} sent something other than a JSON object, such as a web page. "
                f"Have the user check the network and {service.url_variable}.",
                f"{service.name} 返回的不是 JSON 对象，可能是网页。请用户检查网络和 {service.url_variable}。",
            )
        return httpx.Response(200, content=body, request=request)

    async def _read(self, response: httpx.Response) -> bytes:
        body = bytearray()
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > _MEGABYTES << 20:
                raise self._call.error(
                    f"{self._service.name} sent more than {_MEGABYTES} MB, too much to be a real reply.",
                    f"{self._service.name} 的回复超过 {_MEGABYTES} MB，不是正常的结果。",
                )
        return bytes(body)


def _checked_url(call: WebCall, service: Service) -> httpx.URL:
    with contextlib.suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(service.url)
        if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 65536 and not url.query:
            return url
    raise call.error(  # The address is not shown, as it may hold a password.
        f"{service.url_variable} must be an http:// or https:// address with no query. Have the user fix it.",
        f"{service.url_variable} 必须是不带查询参数的 http:// 或 https:// 地址。请用户修改。",
    )


def _checked_key(call: WebCall, service: Service) -> str:
    if re.fullmatch(r"[!-~]*", service.key):
        return service.key
    raise call.error(
        f"{service.key_variable} has a character that no key has. Have the user copy the key again.",
        f"{service.key_variable} 含有密钥中不应有的字符。请用户重新复制密钥。",
    )
