"""`Model`: a provider, a model's name and its options."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from react_agent.errors import UsageError
from react_agent.providers.backend import Backend
from react_agent.providers.options import ModelOptions
from react_agent.providers.spec import parse_spec
from react_agent.providers.vendors.table import BY_PREFIX, DASHSCOPE, QIANFAN


class Model:
    """A chat model. Making one does no I/O, and threads and event loops can share it.

    Args:
        spec: `provider:name`, such as "qwen:qwen-plus". A bare provider means its default model.
        base_url: The address to which `/chat/completions` is added. By default `<PROVIDER>_BASE_URL`,
            or else the vendor's own.
        api_key: By default the vendor's usual variable.
        temperature: From 0 to 2, and moved into the vendor's range. By default it is 0, but a
            model that thinks is left at the server's own.
        max_tokens: The longest reply. By default the server decides.
        context: The context window in tokens.
        thinking: Whether the model reasons before it replies. Off by default, where there is a switch.
        timeout: Seconds of silence after which a request counts as stalled.
        retries: How many times a request that failed for a passing reason is sent again.
        accept_bare_end: Take a stream that ends with no finish reason as whole.
        headers: More HTTP headers.
        extra_body: More fields for the request's body. They replace ours.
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
    ) -> None:
        given = locals()
        provider, name = parse_spec(spec)
        options = ModelOptions(
            **{option.name: given[option.name] for option in fields(ModelOptions)}
        )
        self.name, self._backend = _make_backend(provider, name, options)
        self.retries = retries

    def close(self) -> None:
        """Release idle connections, and an embedded model's memory. The model can still be used."""
        self._backend.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


def backend_of(model: Model) -> Backend:
    return model._backend


def _make_backend(provider: str, name: str, options: ModelOptions) -> tuple[str, Backend]:
    """The model's full name, and its back end. The imports are here to keep `import react_agent` quick."""
    if provider == "local":
        from react_agent.providers.local.backend import LocalBackend

        return f"{provider}:{name}", LocalBackend(name, options)
    if provider == "qianfan-sdk":  # Its default model depends on the credentials.
        from react_agent.providers.sdk.qianfan import QianfanBackend

        return f"{provider}:{name}", QianfanBackend(QIANFAN, name, options)
    if provider == "dashscope-sdk":
        from react_agent.providers.sdk.dashscope import DashScopeBackend

        return f"{provider}:{name}", DashScopeBackend(
            DASHSCOPE, name or DASHSCOPE.default_model, options
        )
    from react_agent.providers.wire.backend import HttpBackend

    vendor = BY_PREFIX[provider]
    name = name or vendor.default_model
    if not name:
        raise UsageError(
            f"{vendor.name} has no default model. Name one, as in {vendor.name}:MODEL."
        )
    return f"{vendor.name}:{name}", HttpBackend(vendor, name, options)
