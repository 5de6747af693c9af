"""`qianfan-sdk:`, ERNIE through Baidu's SDK, with any of its kinds of credentials."""

import os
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

from react_agent.errors import AuthError, UsageError
from react_agent.providers.backend import ImageRefusedError, Message, Request
from react_agent.providers.key_scope import check_pairing
from react_agent.providers.options import ModelOptions
from react_agent.providers.sdk.backend import SdkBackend, current_thread, take_response
from react_agent.providers.sdk.endpoint import SdkEndpoint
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
_IAM = ("ACCESS_KEY", "SECRET_KEY")
# Each API's kinds of credentials are tried in this order.
_V2_KEYS = (("BEARER_TOKEN",), _IAM)
_V1_KEYS = (("AK", "SK", "ACCESS_TOKEN"), ("AK", "SK"), ("ACCESS_TOKEN",), _IAM)
_PRIVATE_KEYS = (("ACCESS_CODE",), ("AK", "SK"))
_ALL_KEYS = ("BEARER_TOKEN", *_IAM, "AK", "SK", "ACCESS_TOKEN", "ACCESS_CODE")
_PATHS = ("MODEL_API_PREFIX", "CHAT_V2_API_ROUTE")
_ROUTING = ("BASE_URL", "CONSOLE_API_BASE_URL", "IAM_BASE_URL", "PROXY", *_PATHS)
_ENV_FILE = "QIANFAN_DOT_ENV_CONFIG_FILE"
_ENDPOINT_PREFIX = "endpoint/"
_TOKEN_EXPIRED = re.compile(rb'"error_code"\s*:\s*11[01]\b')
_PIECE_BYTES = 64 * 1024

_refreshed = ContextVar("refreshed", default=False)  # Each request has a thread of its own.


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
    """User and assistant take turns, and the user has the first and the last."""
    nothing = {"role": "user", "content": ""}
    spoken = [nothing, *(message for message in messages if message["role"] != "system"), nothing]
    turns = groupby(
        spoken, lambda message: "assistant" if message["role"] == "assistant" else "user"
    )
    return [{"role": role, "content": _joined(list(turn))} for role, turn in turns]


def _joined(messages: Sequence[Message]) -> str:
    return "\n\n".join(message["content"] for message in messages if message.get("content"))


class QianfanBackend(SdkBackend):
    def _load(self) -> None:
        v1, url, keys, config = _settings(self._name, self._options)
        vendor, dialect = (_QIANFAN_V1, QianfanV1Dialect) if v1 else (QIANFAN, Dialect)
        self._endpoint = SdkEndpoint(vendor, self._options, url, keys)
        name = self._name or vendor.default_model
        self._dialect = dialect(vendor, name, self._options, self._endpoint.address)

        # The SDK has no public way to reach its session, and the public `ChatCompletion` ignores a model's
        # own settings when it lists the account's models, and swaps in classes that cannot stream.
        from qianfan.resources.llm.chat_completion import _ChatCompletionV1, _ChatCompletionV2

        self._config = config
        if v1:  # A private deployment's keys are not read from `config`.
            private = {"ak": config.AK, "sk": config.SK, "access_code": config.ACCESS_CODE}
            self._chat = _ChatCompletionV1(config=config, **private)
        else:
            self._chat = _ChatCompletionV2(config=config)
        self._session = self._chat._client._client._session
        self._session.hooks["response"].append(self._take_response)
        if self._endpoint.is_loopback:
            _ignore_proxies(self._session)

    def _send(self, body: dict[str, Any], timeout: float) -> None:
        name, headers = self._dialect.name, dict(self._options.headers or {})
        try:
            if isinstance(self._dialect, QianfanV1Dialect):
                # A name that the SDK does not know is the endpoint of a deployment.
                is_known = name.lower() in map(str.lower, self._chat.models())
                body |= (
                    {"model": name}
                    if is_known
                    else {"endpoint": name.removeprefix(_ENDPOINT_PREFIX)}
                )
            self._chat.do(**body, headers=headers, retry_count=1, request_timeout=timeout)
        except Exception as error:
            raise _translated(error) from None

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
                    raise AccessTokenExpiredError  # The SDK then fetches a new token and asks again.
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

    match error:
        case (
            errors.AuthError() | errors.AccessTokenExpiredError() | errors.BearerTokenExpiredError()
        ):
            # The SDK's own words quote the start of the secret.
            return ReportedFailure(
                "these keys were refused a token", codes=("invalid_authentication",)
            )
        case errors.RequestError():
            return ReportedFailure("the request for a token failed", error.status_code or 200)
        case errors.APIError():
            return ReportedFailure(str(error.error_msg), codes=(str(error.error_code),))
        case errors.QianfanError() | TypeError():
            return ReportedFailure(
                f"the SDK refused the request: {error}", codes=("invalid_request",)
            )
        case requests.ConnectionError():
            return httpx.ConnectError(str(error))
    return error


def _settings(name: str, options: ModelOptions) -> tuple[bool, str, dict[str, str], Any]:
    """Whether to speak v1, the address, the keys by source, and the SDK's settings with no other key."""
    shared = _shared_config()
    # The environment may have changed since the shared settings were made.
    values = shared.dict() | type(shared)(_env_file=None).dict(exclude_unset=True)
    values = {
        key: value.strip() if isinstance(value, str) else value for key, value in values.items()
    }
    values["ENABLE_PRIVATE"] = shared.ENABLE_PRIVATE
    sources = {key: f"QIANFAN_{key}" for key in _ALL_KEYS}
    if options.api_key is not None:
        values |= dict.fromkeys(_ALL_KEYS) | {"BEARER_TOKEN": options.api_key.strip()}
        sources["BEARER_TOKEN"] = "api_key"
    elif key := os.environ.get("QIANFAN_API_KEY", "").strip():
        values["BEARER_TOKEN"], sources["BEARER_TOKEN"] = key, "QIANFAN_API_KEY"
    v1, used = _choose(name, values)
    if v1 and options.thinking:
        raise UsageError(
            "Qianfan v1 has no thinking switch. Leave `thinking` out, or use a v2 model."
        )
    if shared.ENABLE_PRIVATE and (options.base_url or options.api_key):
        raise UsageError(
            "With QIANFAN_ENABLE_PRIVATE, the SDK takes no `base_url` or `api_key`. "
            "Set QIANFAN_BASE_URL and QIANFAN_ACCESS_CODE."
        )
    keys = {sources[key]: values[key] for key in used}
    values |= {key: None for key in _ALL_KEYS if key not in used}

    address = "BASE_URL" if v1 else "CONSOLE_API_BASE_URL"
    if options.base_url:
        values[address] = options.base_url.strip().rstrip("/").removesuffix("/chat/completions")
    # Some of the SDK's requests go by the shared settings, whatever a model's own say.
    for found in (values, shared.dict()):
        changed = [key for key in _ROUTING if found[key] != shared.__fields__[key].default]
        check_pairing({f"QIANFAN_{key}": found[key] for key in changed}, keys.values())
    for path in _PATHS:
        if values[path][:1] not in ("", "/"):  # It would become part of the host.
            raise UsageError(f"QIANFAN_{path} must start with a slash.")
    values[address] = values[address].rstrip("/").removesuffix("/v2")
    if "AK" in used:  # By default the SDK goes on sending an expired token for up to an hour.
        values["ACCESS_TOKEN_REFRESH_MIN_INTERVAL"] = 0
    return v1, values[address], keys, shared.copy(update=values)


def _shared_config() -> Any:
    """The SDK's one global object. If it is made now, it is made without reading ./.env."""
    before = os.environ.get(_ENV_FILE)
    os.environ[_ENV_FILE] = os.devnull
    try:
        import qianfan

        return qianfan.get_config()
    finally:
        if before is None:
            del os.environ[_ENV_FILE]
        else:
            os.environ[_ENV_FILE] = before


def _choose(name: str, values: dict[str, Any]) -> tuple[bool, tuple[str, ...]]:
    """Whether to speak v1, and the credentials to use."""
    # v2 spells its models in lower case, and v1 has capitals.
    v1_name = name != name.lower() or name.startswith(_ENDPOINT_PREFIX)
    choices: list[tuple[bool, tuple[str, ...]]] = [(False, keys) for keys in _V2_KEYS]
    choices += [(True, keys) for keys in _V1_KEYS]
    choices.sort(key=lambda choice: choice[0] != v1_name)
    if values["ENABLE_PRIVATE"]:
        choices = [(True, keys) for keys in (*_PRIVATE_KEYS, ())]
    elif values["NO_AUTH"]:
        return v1_name, ()
    for v1, keys in choices:
        if all(values[key] for key in keys):
            return v1, keys
    raise AuthError(
        "There is no key for qianfan-sdk. Set QIANFAN_BEARER_TOKEN (or QIANFAN_API_KEY), both "
        "QIANFAN_ACCESS_KEY and QIANFAN_SECRET_KEY, both QIANFAN_AK and QIANFAN_SK, or QIANFAN_ACCESS_TOKEN; "
        "or pass api_key= to Model."
    )
