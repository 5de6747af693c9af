"""`qianfan-sdk:`, ERNIE through Baidu's SDK, with any of its kinds of credentials."""

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from typing import Any
from urllib.parse import parse_qs, urlsplit

import httpx

from react_agent.errors import UsageError
from react_agent.providers.backend import ImageRefusedError, Message, Request
from react_agent.providers.sdk.backend import SdkBackend, current_thread, take_response
from react_agent.providers.sdk.endpoint import SdkEndpoint
from react_agent.providers.sdk.qianfan_settings import ENDPOINT_PREFIX, settings_for
from react_agent.providers.vendors.table import QIANFAN
from react_agent.providers.vendors.vendor import Fields
from react_agent.providers.wire.dialect import Dialect
from react_agent.providers.wire.failures import ReportedFailure
from react_agent.providers.wire.request_thread import Head
from react_agent.support.content import has_images

_QIANFAN_V1 = replace(
    QIANFAN,
    other_url_variables=("QIANFAN_BASE_URL",),
    default_model="ERNIE-Lite-8K",
    models={r"ai_apaas|appbuilder|turbo-ai|chatlaw": {"stop_count": 0}},
    retired={},
)
_TOKEN_EXPIRED = re.compile(rb'"error_code"\s*:\s*11[01]\b')
_PIECE_BYTES = 64 * 1024

# Whether this request has had its token refreshed. Each request has a context of its own.
_refreshed = ContextVar("refreshed", default=False)


class QianfanV1Dialect(Dialect):
    def body(self, request: Request) -> dict[str, Any]:
        if request.tools:
            raise UsageError(
                'Qianfan v1 has no native tools. Use protocol="react" or "json", or a v2 model.'
            )
        if has_images(request.messages):
            raise ImageRefusedError(
                "Qianfan v1 takes no images. Use a v2 model with -vl in its name."
            )
        body = super().body(request)
        del body["model"]  # The model is named in the path.
        body.pop("stream_options", None)
        body["messages"] = self._messages(_alternating(request.messages))
        system = _joined([message for message in request.messages if message["role"] == "system"])
        return {"system": system, **body} if system else body

    def _max_tokens(self, most: int | None) -> Fields:
        return {"max_output_tokens": most} if most else {}


def _alternating(messages: Sequence[Message]) -> list[Message]:
    """The messages joined so that user and assistant alternate, with the user first and last."""
    nothing = {"role": "user", "content": ""}
    spoken = [nothing, *(message for message in messages if message["role"] != "system"), nothing]
    return [
        {"role": role, "content": _joined(list(neighbours))}
        for role, neighbours in groupby(spoken, _speaker)
    ]


def _speaker(message: Message) -> str:
    return "assistant" if message["role"] == "assistant" else "user"


def _joined(messages: Sequence[Message]) -> str:
    return "\n\n".join(message["content"] for message in messages if message.get("content"))


class QianfanBackend(SdkBackend):
    # `_load` sets these.
    _config: Any
    _chat: Any
    _session: Any

    def _load(self) -> None:
        settings = settings_for(self._name, self._options)
        vendor = _QIANFAN_V1 if settings.is_v1 else QIANFAN
        dialect_class = QianfanV1Dialect if settings.is_v1 else Dialect
        name = self._name or vendor.default_model
        self._endpoint = SdkEndpoint(vendor, self._options, settings.url, settings.keys)
        self._dialect = dialect_class(vendor, name, self._options, self._endpoint.address)

        # The SDK has no public way to reach its session. And the public `ChatCompletion` ignores a
        # model's own settings when it lists models, and swaps in classes that cannot stream.
        from qianfan.resources.llm.chat_completion import _ChatCompletionV1, _ChatCompletionV2

        config = settings.config
        self._config = config
        if settings.is_v1:  # A private deployment's keys are not read from `config`.
            private = {"ak": config.AK, "sk": config.SK, "access_code": config.ACCESS_CODE}
            self._chat = _ChatCompletionV1(config=config, **private)
        else:
            self._chat = _ChatCompletionV2(config=config)
        self._session = self._chat._client._client._session
        self._session.hooks["response"].append(self._take_response)
        if self._endpoint.is_loopback:
            _ignore_proxies(self._session)

    def _send(self, body: dict[str, Any], timeout: float) -> None:
        headers = dict(self._options.headers or {})
        try:
            if isinstance(self._dialect, QianfanV1Dialect):
                body |= self._v1_target()
            self._chat.do(**body, headers=headers, retry_count=1, request_timeout=timeout)
        except Exception as error:
            raise _translated(error) from None

    def _v1_target(self) -> dict[str, str]:
        """A name that the SDK does not know is the endpoint of a deployment."""
        name = self._dialect.name
        if name.lower() in map(str.lower, self._chat.models()):
            return {"model": name}
        return {"endpoint": name.removeprefix(ENDPOINT_PREFIX)}

    def close(self) -> None:
        if self.ready:
            self._session.close()

    def _take_response(self, response: Any, **_: object) -> None:
        from qianfan.errors import AccessTokenExpiredError

        sent = response.request
        tokens = parse_qs(urlsplit(sent.url).query).get("access_token", [])
        bearers = re.findall(r"^Bearer (.+)", sent.headers.get("Authorization", ""))
        self._endpoint.conceal(*tokens, *bearers)
        with closing(response):
            body = iter(lambda: response.raw.read1(_PIECE_BYTES, decode_content=True), b"")
            first = b""
            if tokens and self._config.AK and not _refreshed.get():
                first = next(body, b"")
                if _TOKEN_EXPIRED.search(first):
                    _refreshed.set(True)
                    raise AccessTokenExpiredError  # The SDK gets a new token and asks again.
            current_thread.get().interrupt_with(response.raw.shutdown)
            take_response(Head(response.status_code, response.headers), chain([first], body))


def _ignore_proxies(session: Any) -> None:
    """Make a session connect directly. Turning off `trust_env` would lose its certificates too."""
    for adapter in session.adapters.values():
        adapter.send = partial(_send_directly, adapter.send)


def _send_directly(send: Callable[..., Any], request: Any, **options: Any) -> Any:
    return send(request, **options | {"proxies": {}})


def _translated(error: Exception) -> Exception:
    """A failure to connect or to get a token, in the terms that `RoundTrip` knows."""
    import requests
    from qianfan import errors

    if isinstance(
        error, errors.AuthError | errors.AccessTokenExpiredError | errors.BearerTokenExpiredError
    ):
        # The SDK's own words are left out, as they quote the start of the secret.
        return ReportedFailure("these keys were refused a token", codes=("invalid_authentication",))
    if isinstance(error, errors.RequestError):
        return ReportedFailure("the request for a token failed", status=error.status_code or 200)
    if isinstance(error, errors.APIError):
        return ReportedFailure(str(error.error_msg), codes=(str(error.error_code),))
    if isinstance(error, errors.QianfanError | TypeError):
        return ReportedFailure(f"the SDK refused the request: {error}", codes=("invalid_request",))
    if isinstance(error, requests.ConnectionError):
        return httpx.ConnectError(str(error))
    return error
