"""`dashscope-sdk:`, Qwen through DashScope's native API."""

import os
import re
import socket
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from react_agent.errors import AuthError, UsageError
from react_agent.providers.backend import Request
from react_agent.providers.options import ModelOptions
from react_agent.providers.sdk.base import Sdk
from react_agent.providers.sdk.relay import Head, forward
from react_agent.providers.sdk.settings import SdkEndpoint, check_pairing
from react_agent.providers.vendors.qwen import QWEN
from react_agent.providers.vendors.vendor import Fields, fits
from react_agent.providers.wire.dialect import Dialect

if TYPE_CHECKING:
    import httpx

DASHSCOPE = replace(
    QWEN,
    name="dashscope-sdk",
    key_variables=("DASHSCOPE_API_KEY", "DASHSCOPE_API_KEY_FILE_PATH"),
    other_url_variables=("DASHSCOPE_BASE_URL", "DASHSCOPE_HTTP_BASE_URL"),
    key_hint="A DashScope key works only in its own region: Beijing, unless DASHSCOPE_REGION names another.",
)
_TEXT, _MULTIMODAL = "text-generation", "multimodal-generation"
_KNOWN_MULTIMODAL = r"^qwen3\.8-max|\b(vl|omni)\b"


class Native(Dialect):
    """Each model lives on one of two paths. The service answers the wrong one with "url error"."""

    @property
    def _paths(self) -> tuple[str, str]:
        return (_MULTIMODAL, _TEXT) if fits(_KNOWN_MULTIMODAL, self.name) else (_TEXT, _MULTIMODAL)

    def body(self, request: Request) -> dict[str, Any]:
        parameters = super().body(request)
        # The SDK sets these for a stream, and the reply is read accordingly.
        for name in ("stream", "stream_options", "result_format", "incremental_output"):
            parameters.pop(name, None)
        likely, other = self._paths
        call = {name: parameters.pop(name) for name in ("model", "messages")}
        return {**call, "parameters": parameters, "path": other if likely in self._refused else likely}

    def learn(self, sent: Fields, complaint: str) -> str | None:
        likely = self._paths[0]
        if "url error" in complaint and sent["path"] == likely:
            self._refused.add(likely)
            return likely
        return super().learn(sent["parameters"], complaint)


class DashScope(Sdk):
    vendor = DASHSCOPE

    def __init__(self, name: str, options: ModelOptions) -> None:
        from dashscope.v2._config import resolve_config

        config = resolve_config(api_key=options.api_key, base_url=options.base_url, protocol="native")
        key, url = (config.api_key or "").strip(), config.base_url.strip()
        if not key:
            variables = " or ".join(DASHSCOPE.key_variables)
            raise AuthError(f"There is no key for dashscope-sdk. Set {variables}, or pass api_key= to Model.")
        if not re.fullmatch(r"[\w-]*", config.workspace or "", re.ASCII):  # it becomes part of the host
            raise UsageError("DASHSCOPE_WORKSPACE must hold only letters, digits, hyphens and underscores.")
        if options.base_url is None:
            routing = (*DASHSCOPE.url_variables, "DASHSCOPE_CONFIG")
            check_pairing({variable: os.environ.get(variable) for variable in routing}, [key])
        source = "api_key" if options.api_key else "DASHSCOPE_API_KEY (or the SDK's key file)"
        self.endpoint = SdkEndpoint(DASHSCOPE, options, url, {source: key})
        self.dialect = Native(DASHSCOPE, name or DASHSCOPE.default_model, options, self.endpoint.address)
        self._key, self._url = key, url
        self._client = self._open()

    def _open(self) -> Any:
        from dashscope import Client

        client = Client(api_key=self._key, base_url=self._url, protocol="native", max_retries=0)
        http = client._transport.http_client
        http.headers.update(self.dialect.options.headers or {})
        http.event_hooks["response"].append(_take)
        return client

    def send(self, body: dict[str, Any], timeout: float) -> None:
        from dashscope.v2.errors import APIConnectionError, APITimeoutError

        client = self._client = self._client or self._open()
        completions = client.multimodal.chat if body.pop("path") == _MULTIMODAL else client.chat.completions
        try:
            completions.create(**body, stream=True, timeout=timeout)
        except (APIConnectionError, APITimeoutError) as error:
            raise (error.__cause__ or error) from None  # httpx's own error says more

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()


def _take(response: "httpx.Response") -> None:
    peer = response.extensions["network_stream"].get_extra_info("socket")
    head = Head(response.status_code, response.headers)
    forward(head, response.iter_bytes(), lambda: peer.shutdown(socket.SHUT_RDWR))
