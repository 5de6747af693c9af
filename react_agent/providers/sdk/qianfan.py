"""`qianfan-sdk:`, ERNIE through Baidu's SDK, with any of its kinds of credentials."""

import re
from contextlib import closing
from contextvars import ContextVar
from dataclasses import replace
from itertools import chain
from typing import Any
from urllib.parse import parse_qs, urlsplit

from react_agent.providers.options import ModelOptions
from react_agent.providers.sdk.base import Sdk
from react_agent.providers.sdk.qianfan_settings import ENDPOINT_PREFIX, settings_for
from react_agent.providers.sdk.qianfan_v1 import V1
from react_agent.providers.sdk.relay import Head, forward
from react_agent.providers.sdk.settings import SdkEndpoint
from react_agent.providers.vendors.ernie import ERNIE
from react_agent.providers.wire.dialect import Dialect
from react_agent.providers.wire.failures import Complaint

QIANFAN = replace(
    ERNIE,
    name="qianfan-sdk",
    key_variables=(
        *ERNIE.key_variables,
        *(
            f"QIANFAN_{key}"
            for key in ("ACCESS_KEY", "SECRET_KEY", "AK", "SK", "ACCESS_TOKEN", "ACCESS_CODE")
        ),
    ),
    other_url_variables=("QIANFAN_CONSOLE_API_BASE_URL", "QIANFAN_BASE_URL", "QIANFAN_IAM_BASE_URL"),
    key_hint="",
    retired=dict.fromkeys(ERNIE.retired, "That name is from Qianfan v1. Try ernie-4.5-turbo-128k."),
)
_QIANFAN_V1 = replace(
    QIANFAN,
    other_url_variables=("QIANFAN_BASE_URL",),
    default_model="ERNIE-Lite-8K",
    refuses_stop=r"ai_apaas|appbuilder|turbo-ai|chatlaw",
    retired={},
)
_TOKEN_EXPIRED = re.compile(rb'"error_code"\s*:\s*11[01]\b')
_PIECE_BYTES = 64 * 1024

_refreshed = ContextVar("refreshed", default=False)  # each request has a thread of its own


class Qianfan(Sdk):
    vendor = QIANFAN

    def __init__(self, name: str, options: ModelOptions) -> None:
        settings = settings_for(name, options)
        vendor, dialect = (_QIANFAN_V1, V1) if settings.v1 else (QIANFAN, Dialect)
        self.endpoint = SdkEndpoint(vendor, options, settings.url, settings.keys)
        self.dialect = dialect(vendor, name or vendor.default_model, options, self.endpoint.address)
        self._v1, self._config = settings.v1, settings.config

        # `ChatCompletion` wraps these, but ignores a model's own settings when it lists the account's
        # models, and swaps some models for classes that cannot stream.
        from qianfan.resources.llm.chat_completion import _ChatCompletionV1, _ChatCompletionV2

        config = self._config
        # A private deployment's keys are not read from `config`.
        private = {"ak": config.AK, "sk": config.SK, "access_code": config.ACCESS_CODE}
        self._chat = (
            _ChatCompletionV1(config=config, **private) if self._v1 else _ChatCompletionV2(config=config)
        )
        self._session = self._chat._client._client._session
        self._session.hooks["response"].append(self._take)

    def send(self, body: dict[str, Any], timeout: float) -> None:
        headers = dict(self.dialect.options.headers or {})
        try:
            target = self._v1_target() if self._v1 else {}
            self._chat.do(**body | target, headers=headers, retry_count=1, request_timeout=timeout)
        except Exception as error:
            raise _translated(error) from None

    def close(self) -> None:
        self._session.close()

    def _v1_target(self) -> dict[str, str]:
        """A name that the SDK does not know is the endpoint of a deployment."""
        name = self.dialect.name
        if name.lower() in map(str.lower, self._chat.models()):
            return {"model": name}
        return {"endpoint": name.removeprefix(ENDPOINT_PREFIX)}

    def _take(self, response: Any, **_: object) -> None:
        from qianfan.errors import AccessTokenExpiredError

        sent = response.request
        tokens = parse_qs(urlsplit(sent.url).query).get("access_token", [])
        bearers = re.findall(r"^Bearer (.+)", sent.headers.get("Authorization", ""))
        self.endpoint.conceal(*tokens, *bearers)
        with closing(response):
            body = iter(lambda: response.raw.read1(_PIECE_BYTES, decode_content=True), b"")
            first = b""
            if tokens and self._config.AK and not _refreshed.get():
                first = next(body, b"")
                if _TOKEN_EXPIRED.search(first):
                    _refreshed.set(True)
                    raise AccessTokenExpiredError  # the SDK fetches a new token and asks again
            forward(Head(response.status_code, response.headers), chain([first], body), response.raw.shutdown)


def _translated(error: Exception) -> Exception:
    """A failure to connect or to get a token, in the terms that `Exchange` knows."""
    import httpx
    import requests
    import urllib3
    from qianfan import errors

    match error:
        case errors.AuthError() | errors.AccessTokenExpiredError() | errors.BearerTokenExpiredError():
            # The SDK's own words quote the start of the secret.
            return Complaint("these keys were refused a token", codes=("invalid_authentication",))
        case errors.RequestError():
            return Complaint("the request for a token failed", error.status_code or 200)
        case errors.APIError():
            return Complaint(str(error.error_msg), codes=(str(error.error_code),))
        case errors.QianfanError() | TypeError():
            return Complaint(f"the SDK refused the request: {error}", codes=("invalid_request",))
        case requests.ConnectionError():
            return httpx.ConnectError(str(error))
        case requests.Timeout() | urllib3.exceptions.ReadTimeoutError():
            return TimeoutError()
    return error
