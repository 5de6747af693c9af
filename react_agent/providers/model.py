"""`Model`: a provider, a model's name and its options."""

from collections.abc import Mapping
from typing import Any

from react_agent.errors import UsageError
from react_agent.providers.backend import Backend
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.table import BY_PREFIX, VENDORS

_OTHER_PROVIDERS = ("local", "qianfan-sdk", "dashscope-sdk")  # These have no row in the table of vendors.


class Model:
    """A chat model. Making one does no I/O, and threads and event loops can share it.

    Args:
        spec: `provider:name`, such as "qwen:qwen-plus". A bare provider means its default model.
        base_url: The address to which `/chat/completions` is added. By default `<PROVIDER>_BASE_URL`,
            or else the vendor's own.
        api_key: By default the vendor's usual variable.
        temperature: From 0 (the default) to 2. It is moved into the vendor's range.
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
        provider, name = _parse(spec)
        options = ModelOptions(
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


def url_variables(spec: str) -> tuple[str, ...]:
    """The environment variables that a model's base URL is read from, in order."""
    from react_agent.providers.sdk.dashscope import DASHSCOPE
    from react_agent.providers.sdk.qianfan import QIANFAN

    vendor = {**BY_PREFIX, QIANFAN.name: QIANFAN, DASHSCOPE.name: DASHSCOPE}.get(_parse(spec)[0])
    return vendor.url_variables if vendor else ()


def _parse(spec: str) -> tuple[str, str]:
    if not isinstance(spec, str):
        raise UsageError(f'A model is a string such as "qwen:qwen-plus", not {type(spec).__name__}.')
    prefix, _, name = spec.partition(":" if ":" in spec else "：")
    provider = prefix.strip().lower()
    if provider not in BY_PREFIX and provider not in _OTHER_PROVIDERS:
        raise UsageError(_unknown_provider_message(provider, spec))
    return provider, name.strip()


def _unknown_provider_message(provider: str, spec: str) -> str:
    from difflib import get_close_matches

    known = ", ".join([*(vendor.name for vendor in VENDORS), *_OTHER_PROVIDERS])
    # A model's name with no provider, such as qwen-plus, often starts with one.
    families = {**{prefix: vendor.name for prefix, vendor in BY_PREFIX.items()}, "gpt": "openai"}
    guesses = [f"{name}:{spec.strip()}" for start, name in families.items() if provider.startswith(start)]
    nearest = get_close_matches(provider, [*BY_PREFIX, *_OTHER_PROVIDERS], n=1)
    if nearest and (":" in spec or not guesses):
        guesses = nearest
    guess = f" Did you mean {guesses[0]!r}?" if guesses else ""
    return f"There is no provider {provider!r}.{guess} A model is provider:name, with one of: {known}."


def _make_backend(provider: str, name: str, options: ModelOptions) -> tuple[str, Backend]:
    """The model's full name, and its back end. The imports are here to keep `import react_agent` quick."""
    if provider == "local":
        from react_agent.providers.local.backend import LocalBackend

        return f"{provider}:{name}", LocalBackend(name, options)
    if provider == "qianfan-sdk":  # Its default model depends on the credentials.
        from react_agent.providers.sdk.qianfan import QIANFAN, QianfanBackend

        return f"{provider}:{name}", QianfanBackend(QIANFAN, name, options)
    if provider == "dashscope-sdk":
        from react_agent.providers.sdk.dashscope import DASHSCOPE, DashScopeBackend

        return f"{provider}:{name}", DashScopeBackend(DASHSCOPE, name or DASHSCOPE.default_model, options)
    from react_agent.providers.wire.backend import HttpBackend

    vendor = BY_PREFIX[provider]
    name = name or vendor.default_model
    if not name:
        raise UsageError(f"{vendor.name} has no default model. Name one, as in {vendor.name}:MODEL.")
    return f"{vendor.name}:{name}", HttpBackend(vendor, name, options)
