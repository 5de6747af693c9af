"""`Model`: a provider, a model's name and its options."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from react_agent.errors import UsageError
from react_agent.providers.backend import Backend
from react_agent.providers.options import ModelOptions
from react_agent.providers.spec import parse_spec
from react_agent.providers.vendors.table import BY_PREFIX, DASHSCOPE, QIANFAN
from react_agent.support.language import phrase

if TYPE_CHECKING:
    import httpx


class Model:
    """A chat model and its options. Making one does no I/O, and threads and tasks can share it.

    Args:
        spec: `provider:name`, such as "qwen:qwen-plus". A bare provider means its default model.
        base_url: The address to which `/chat/completions` is added. By default, the variable
            `<PROVIDER>_BASE_URL`, or else the vendor's own address.
        api_key: The key. By default, it is read from the vendor's usual environment variable.
        temperature: A number from 0 to 2, which is clamped to the vendor's range. By default it is
            0, except that none is sent while the model thinks.
        max_tokens: The most tokens in one reply. By default, the server decides.
        context: The size of the context window, in tokens. If you give it, a long prompt is
            shortened before the server has to reject it.
        thinking: Whether the model reasons before it replies. By default this is off, for a model
            that has such a switch.
        timeout: The seconds of silence after which a request has stalled. By default it is 60, or
            600 for a self-hosted server.
        retries: How many times a request is sent again after a temporary failure.
        accept_bare_end: Whether to accept a stream that ends with no finish reason. A reply that
            was cut off can then pass for a whole one.
        headers: More HTTP headers for each request.
        extra_body: More fields for each request's body. They replace fields of the same names.
        http_client: Your own httpx client, such as one for mutual TLS. Async runs use it too,
            unless you give `async_http_client`. You must close it yourself.
        async_http_client: Your own httpx client for async runs. You must close it yourself.

    Attributes:
        name: The model's full name, as `provider:name`.

    Raises:
        UsageError: The provider is unknown, or an option cannot be used.
    """

    def __init__(
        self,
        spec: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        context: int | None = None,
        thinking: bool | None = None,
        timeout: float | None = None,
        retries: int = 8,
        accept_bare_end: bool = False,
        headers: Mapping[str, str] | None = None,
        extra_body: Mapping[str, Any] | None = None,
        http_client: "httpx.Client | None" = None,
        async_http_client: "httpx.AsyncClient | None" = None,
    ) -> None:
        provider, name = parse_spec(spec)
        self._options = ModelOptions(
            base_url=base_url,
            api_key=api_key,
            temperature=temperature,
            max_tokens=max_tokens,
            context=context,
            thinking=thinking,
            timeout=timeout,
            retries=retries,
            accept_bare_end=accept_bare_end,
            headers=headers,
            extra_body=extra_body,
            http_client=http_client,
            async_http_client=async_http_client,
        )
        self.name, self._backend = _make_backend(provider, name, self._options)
        self.retries = retries

    def close(self) -> None:
        """Release idle connections, and an embedded model's memory. The model can still be used."""
        self._backend.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


def backend_of(model: Model) -> Backend:
    """What sends the model's requests. This is for the package, and not for users."""
    return model._backend


def options_of(model: Model) -> ModelOptions:
    """The options that the model was made with. This is for the package, and not for users."""
    return model._options


def _make_backend(provider: str, name: str, options: ModelOptions) -> tuple[str, Backend]:
    """The model's full name, and its back end. Only the back end that is used gets imported."""
    if options.own_clients and provider not in BY_PREFIX:
        raise UsageError(
            phrase(
                "{}: makes its own connections, so it takes no `http_client` or "
                "`async_http_client`. Use a provider such as ernie:, qwen: or llamacpp:.",
                provider,
            )
        )
    if provider == "local":
        from react_agent.providers.local.backend import LocalBackend

        return f"{provider}:{name}", LocalBackend(name, options)
    if provider == "qianfan-sdk":  # Its default model depends on the credentials.
        from react_agent.providers.sdk.qianfan import QianfanBackend

        return f"{provider}:{name}", QianfanBackend(QIANFAN, name, options)
    if provider == "dashscope-sdk":
        from react_agent.providers.sdk.dashscope import DashScopeBackend

        backend = DashScopeBackend(DASHSCOPE, name or DASHSCOPE.default_model, options)
        return f"{provider}:{name}", backend
    from react_agent.providers.wire.backend import HttpBackend

    vendor = BY_PREFIX[provider]
    name = name or vendor.default_model
    if not name:
        raise UsageError(
            phrase("{} has no default model. Name one, as in {}:MODEL.", vendor.name, vendor.name)
        )
    return f"{vendor.name}:{name}", HttpBackend(vendor, name, options)
