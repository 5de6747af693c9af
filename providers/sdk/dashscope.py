"""`dashscope-sdk:`, Qwen through DashScope's native API."""

import os
import re
from typing import Any

import httpx

from react_agent.errors import AuthError, UsageError
from react_agent.providers.backend import Request
from react_agent.providers.key_scope import check_pairing
from react_agent.providers.sdk.backend import SdkBackend, current_thread, take_response
from react_agent.providers.sdk.endpoint import SdkEndpoint
from react_agent.providers.vendors.table import DASHSCOPE
from react_agent.providers.vendors.vendor import Fields, name_matches
from react_agent.providers.wire.dialect import Dialect
from react_agent.providers.wire.failures import ReportedFailure
from react_agent.providers.wire.request_thread import Head
from react_agent.support.language import either, phrase

_TEXT = "text-generation"
_MULTIMODAL = "multimodal-generation"
_KNOWN_MULTIMODAL = r"^qwen3\.8-max|\b(vl|omni)\b"


class DashScopeDialect(Dialect):
    """Each model lives on one of two paths. The service answers the wrong one with "url error"."""

    @property
    def _paths(self) -> tuple[str, str]:
        """The likely path, and the other."""
        if name_matches(_KNOWN_MULTIMODAL, self.name):
            return _MULTIMODAL, _TEXT
        return _TEXT, _MULTIMODAL

    def body(self, request: Request) -> dict[str, Any]:
        parameters = super().body(request)
        # The SDK sets these for a stream, and the reply is read accordingly.
        for name in ("stream", "stream_options", "result_format", "incremental_output"):
            parameters.pop(name, None)
        likely, other = self._paths
        call = {name: parameters.pop(name) for name in ("model", "messages")}
        path = request.corrections.get("path", other if likely in self.unsupported else likely)
        return {**call, "parameters": parameters, "path": path}

    def correct(
        self, request: Request, sent: Fields, failure: ReportedFailure
    ) -> tuple[str, Any] | None:
        if "url error" not in failure.message:
            flattened = {"messages": sent["messages"], **sent["parameters"]}
            return super().correct(request, flattened, failure)
        likely, other = self._paths
        if sent["path"] == likely:
            self.unsupported.add(likely)
            return "path", other
        # The other path fails too, so the first may have been right.
        self.unsupported.discard(likely)
        return None


class DashScopeBackend(SdkBackend):
    # `_load` sets these.
    _http: httpx.Client
    _client: Any

    def _load(self) -> None:
        from dashscope import Client

        options = self._options
        key, url = self._key_and_url()
        source = "api_key" if options.api_key else "DASHSCOPE_API_KEY (or the SDK's key file)"
        self._endpoint = SdkEndpoint(DASHSCOPE, options, url, {source: key})
        self._dialect = DashScopeDialect(DASHSCOPE, self._name, options, self._endpoint.address)
        self._http = httpx.Client(
            base_url=url,
            headers=options.headers,
            event_hooks={"request": [_trace_request], "response": [_take_response]},
            # Given a transport, httpx ignores the environment's proxies.
            transport=httpx.HTTPTransport() if self._endpoint.is_loopback else None,
        )
        self._client = Client(
            api_key=key, base_url=url, protocol="native", max_retries=0, http_client=self._http
        )

    def _key_and_url(self) -> tuple[str, str]:
        """The settings as the SDK finds them, checked."""
        from dashscope import Client

        # Left to make its own HTTP client, the SDK would put the unchecked key in a header.
        with httpx.Client(transport=httpx.BaseTransport()) as unused:
            config = Client(
                api_key=self._options.api_key,
                base_url=self._options.base_url,
                protocol="native",
                http_client=unused,
            ).config
        key = (config.api_key or "").strip()
        if not key:
            variables = either(DASHSCOPE.key_variables)
            raise AuthError(
                phrase(
                    "There is no key for dashscope-sdk. Set {}, or pass api_key= to Model.",
                    variables,
                )
            )
        # The workspace becomes part of the host's name.
        if not re.fullmatch(r"[\w-]*", config.workspace or "", re.ASCII):
            raise UsageError(
                "DASHSCOPE_WORKSPACE must hold only letters, digits, hyphens and underscores."
            )
        if self._options.base_url is None:
            routing = (*DASHSCOPE.url_variables, "DASHSCOPE_CONFIG")
            check_pairing({variable: os.environ.get(variable) for variable in routing}, [key])
        return key, config.base_url.strip()

    def _send(self, body: dict[str, Any], timeout: float) -> None:
        if body.pop("path") == _MULTIMODAL:
            completions = self._client.multimodal.chat
        else:
            completions = self._client.chat.completions
        try:
            completions.create(**body, stream=True, timeout=timeout)
        except Exception as error:
            if isinstance(error.__cause__, httpx.HTTPError):  # It says more than the SDK's wrapper.
                raise error.__cause__ from None
            raise

    def close(self) -> None:
        if self.ready:
            self.ready = False  # A closed client cannot be used, so the next request makes another.
            self._http.close()


def _trace_request(request: httpx.Request) -> None:
    request.extensions["trace"] = current_thread.get().trace


def _take_response(response: httpx.Response) -> None:
    current_thread.get().watch(response.extensions.get("network_stream"))
    take_response(Head(response.status_code, response.headers), response.iter_bytes())
