"""`Model`: a provider, a model's name and its options."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from gettext import gettext as _
from typing import Any

from react_agent.errors import UsageError
from react_agent.providers.backend import Backend
from react_agent.providers.vendors.table import BY_PREFIX, DASHSCOPE, QIANFAN, VENDORS

_OTHER_PROVIDERS = ("local", "qianfan-sdk", "dashscope-sdk")  # These are not in `VENDORS`.
_HEADER_NAME = r"[-!#$%&'*+.^_`|~0-9A-Za-z]+"
_HEADER_VALUE = r"([!-~]([\t -~]*[!-~])?)?"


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
        provider, name = _parse(spec)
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


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelOptions:
    """A model's options, checked. `None` leaves the choice to the vendor's row or the environment."""

    base_url: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    temperature: float | None = None
    max_tokens: int | None = None
    context: int | None = None
    thinking: bool | None = None
    timeout: float | None = None
    retries: int = 8
    accept_bare_end: bool = False
    headers: Mapping[str, str] | None = field(default=None, repr=False)
    extra_body: Mapping[str, Any] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self._check("base_url", "a string", isinstance(self.base_url, str))
        self._check("api_key", "a string", isinstance(self.api_key, str))
        self._check(
            "temperature", "a number from 0 to 2", _within(self.temperature, int | float, 0, 2)
        )
        self._check("max_tokens", "a whole number above 0", _within(self.max_tokens, int, 1))
        self._check("context", "a whole number of tokens above 0", _within(self.context, int, 1))
        self._check("thinking", "True or False", isinstance(self.thinking, bool))
        self._check(
            "timeout", "a number of seconds above 0", _within(self.timeout, int | float, 1e-9)
        )
        self._check("accept_bare_end", "True or False", isinstance(self.accept_bare_end, bool))
        self._check(
            "headers",
            "a dict of header names and one-line ASCII values",
            _are_headers(self.headers),
        )
        self._check(
            "extra_body", "a dict that can be written as JSON", _is_json_object(self.extra_body)
        )
        if not _within(self.retries, int, 0):
            raise UsageError("The model's `retries` must be a whole number, 0 or more.")

    def _check(self, name: str, wanted: str, valid: bool) -> None:
        # The value is left out of the message: it may be a key given in the wrong place.
        if not valid and getattr(self, name) is not None:
            raise UsageError(f"The model's `{name}` must be {wanted}.")


def backend_of(model: Model) -> Backend:
    return model._backend


def url_variables(spec: str) -> tuple[str, ...]:
    """The environment variables that a model's base URL is read from, in order."""
    vendor = {**BY_PREFIX, QIANFAN.name: QIANFAN, DASHSCOPE.name: DASHSCOPE}.get(_parse(spec)[0])
    return vendor.url_variables if vendor else ()


def _parse(spec: str) -> tuple[str, str]:
    if not isinstance(spec, str):
        raise UsageError(
            f'A model is a string such as "qwen:qwen-plus", not {type(spec).__name__}.'
        )
    prefix, _colon, name = spec.partition(":" if ":" in spec else "：")
    provider = prefix.strip().lower()
    if provider in BY_PREFIX or provider in _OTHER_PROVIDERS:
        return provider, name.strip()
    from difflib import get_close_matches

    known = ", ".join([*(vendor.name for vendor in VENDORS), *_OTHER_PROVIDERS])
    # A model's name with no provider, such as qwen-plus, often starts with one.
    families = {**{prefix: vendor.name for prefix, vendor in BY_PREFIX.items()}, "gpt": "openai"}
    guesses = [
        f"{name}:{spec.strip()}" for start, name in families.items() if provider.startswith(start)
    ]
    nearest = get_close_matches(provider, [*BY_PREFIX, *_OTHER_PROVIDERS], n=1)
    if nearest and (":" in spec or not guesses):
        guesses = nearest
    guess = _(" Did you mean {}?").format(repr(guesses[0])) if guesses else ""
    message = _("There is no provider {!r}.{} A model is provider:name, with one of: {}.")
    raise UsageError(message.format(provider, guess, known))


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


def _within(value: Any, kind: Any, low: float, high: float = math.inf) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool) and low <= value <= high


def _are_headers(headers: object) -> bool:
    return isinstance(headers, Mapping) and all(
        isinstance(name, str)
        and isinstance(value, str)
        and re.fullmatch(_HEADER_NAME, name)
        and re.fullmatch(_HEADER_VALUE, value)
        for name, value in headers.items()
    )


def _is_json_object(body: Any) -> bool:
    try:
        json.dumps({**body}, allow_nan=False)  # Only a mapping can be unpacked.
    except (TypeError, ValueError, RecursionError):
        return False
    return True
