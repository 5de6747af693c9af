"""`qianfan-sdk:`, ERNIE through Baidu's SDK, with any of its kinds of credentials."""

import re
from collections.abc import Sequence
from contextlib import closing
from contextvars import ContextVar
from dataclasses import replace
from itertools import chain, groupby
from typing import Any
from urllib.parse import parse_qs, urlsplit

from react_agent.errors import UsageError
from react_agent.providers.backend import ImageRefusedError, Message, Request
from react_agent.providers.sdk.base import SdkBackend, SdkThread
from react_agent.providers.sdk.qianfan_settings import ALL_KEYS, ENDPOINT_PREFIX, settings_for
from react_agent.providers.sdk.settings import SdkEndpoint
from react_agent.providers.vendors.quirks import Fields
from react_agent.providers.vendors.table import ERNIE
from react_agent.providers.wire.dialect import Dialect
from react_agent.providers.wire.failures import ReportedFailure
from react_agent.support.content import has_images

QIANFAN = replace(
    ERNIE,
    name="qianfan-sdk",
    key_variables=(*ERNIE.key_variables, *(f"QIANFAN_{key}" for key in ALL_KEYS if key != "BEARER_TOKEN")),
    other_url_variables=("QIANFAN_CONSOLE_API_BASE_URL", "QIANFAN_BASE_URL", "QIANFAN_IAM_BASE_URL"),
    key_hint="",
    retired=dict.fromkeys(ERNIE.retired, "That name is from Qianfan v1. Try ernie-4.5-turbo-128k."),
)
_QIANFAN_V1 = replace(
    QIANFAN,
    other_url_variables=("QIANFAN_BASE_URL",),
    default_model="ERNIE-Lite-8K",
    models={r"ai_apaas|appbuilder|turbo-ai|chatlaw": {"stop_count": 0}},
    retired={},
)
_TOKEN_EXPIRED = re.compile(rb'"error_code"\s*:\s*11[01]\b')
_PIECE_BYTES = 64 * 1024

_refreshed = ContextVar("refreshed", default=False)  # Each request has a thread of its own.


class QianfanV1Dialect(Dialect):
    def body(self, request: Request) -> dict[str, Any]:
        if request.tools:
            raise UsageError('Qianfan v1 has no native tools. Use protocol="react" or "json", or a v2 model.')
        if has_images(request.messages):
            raise ImageRefusedError("Qianfan v1 takes no images. Use a v2 model with -vl in its name.")
        body = super().body(request)
        del body["model"]  # The model is named in the path.
        body.pop("stream_options", None)
        body["messages"] = self._messages(_alternating(request.messages))
        system = _joined([message for message in request.messages if message["role"] == "system"])
        return {"system": system, **body} if system else body

    def _max_tokens(self, most: int | None) -> Fields:
        return {"max_output_tokens": most} if most else {}


def _alternating(messages: Sequence[Message]) -> list[Message]:
    """User and assistant take turns, and the user has the first and the last."""
    nothing = {"role": "user", "content": ""}
    spoken = [nothing, *(message for message in messages if message["role"] != "system"), nothing]
    turns = groupby(spoken, lambda message: "assistant" if message["role"] == "assistant" else "user")
    return [{"role": role, "content": _joined(list(turn))} for role, turn in turns]


def _joined(messages: Sequence[Message]) -> str:
    return "\n\n".join(message["content"] for message in messages if message.get("content"))


class QianfanBackend(SdkBackend):
    def _load(self) -> None:
        settings = settings_for(self._name, self._options)
        vendor, dialect = (_QIANFAN_V1, QianfanV1Dialect) if settings.v1 else (QIANFAN, Dialect)
        self._endpoint = SdkEndpoint(vendor, self._options, settings.url, settings.keys)
        name = self._name or vendor.default_model
        self._dialect = dialect(vendor, name, self._options, self._endpoint.address)

        # The SDK has no public way to reach its session, and the public `ChatCompletion` ignores a model's
        # own settings when it lists the account's models, and swaps in classes that cannot stream.
        from qianfan.resources.llm.chat_completion import _ChatCompletionV1, _ChatCompletionV2

        config = self._config = settings.config
        if settings.v1:  # A private deployment's keys are not read from `config`.
            keys = {"ak": config.AK, "sk": config.SK, "access_code": config.ACCESS_CODE}
            self._chat = _ChatCompletionV1(config=config, **keys)
        else:
            self._chat = _ChatCompletionV2(config=config)
        self._session = self._chat._client._client._session
        self._session.hooks["response"].append(self._take_response)

    def _send(self, body: dict[str, Any], timeout: float) -> None:
        headers = dict(self._options.headers or {})
        try:
            target = self._v1_target() if isinstance(self._dialect, QianfanV1Dialect) else {}
            self._chat.do(**body | target, headers=headers, retry_count=1, request_timeout=timeout)
        except Exception as error:
            raise _translated(error) from None

    def close(self) -> None:
        if self.ready:
            self._session.close()

    def _v1_target(self) -> dict[str, str]:
        """The model to call. A name that the SDK does not know is the endpoint of a deployment."""
        name = self._dialect.name
        if name.lower() in map(str.lower, self._chat.models()):
            return {"model": name}
        return {"endpoint": name.removeprefix(ENDPOINT_PREFIX)}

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
                    raise AccessTokenExpiredError  # The SDK then fetches a new token and asks again.
            head = (response.status_code, response.headers)
            SdkThread.forward(head, chain([first], body), response.raw.shutdown)


def _translated(error: Exception) -> Exception:
    """A failure to connect or to get a token, in the terms that `RoundTrip` knows."""
    import httpx
    import requests
    from qianfan import errors

    match error:
        case errors.AuthError() | errors.AccessTokenExpiredError() | errors.BearerTokenExpiredError():
            # The SDK's own words quote the start of the secret.
            return ReportedFailure("these keys were refused a token", codes=("invalid_authentication",))
        case errors.RequestError():
            return ReportedFailure("the request for a token failed", error.status_code or 200)
        case errors.APIError():
            return ReportedFailure(str(error.error_msg), codes=(str(error.error_code),))
        case errors.QianfanError() | TypeError():
            return ReportedFailure(f"the SDK refused the request: {error}", codes=("invalid_request",))
        case requests.ConnectionError():
            return httpx.ConnectError(str(error))
    return error
