"""A model's options."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from react_agent.errors import UsageError

_HEADER_NAME = r"[-!#$%&'*+.^_`|~0-9A-Za-z]+"
_HEADER_VALUE = r"([!-~]([\t -~]*[!-~])?)?"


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
