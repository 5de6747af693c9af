"""A model's options, and what each of them must be."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Annotated, Any

from annotated_types import Ge, Gt, Le, Predicate

from react_agent.support.checking import Count, Flag, Text, Wanted, check
from react_agent.support.language import phrase

_HEADER_NAME = r"[-!#$%&'*+.^_`|~0-9A-Za-z]+"
_HEADER_VALUE = r"([!-~]([\t -~]*[!-~])?)?"  # Printable ASCII, with no space at either end.


def _are_headers(headers: Mapping[str, str]) -> bool:
    return all(
        re.fullmatch(_HEADER_NAME, name) and re.fullmatch(_HEADER_VALUE, value)
        for name, value in headers.items()
    )


def _is_json_object(body: Mapping[str, Any]) -> bool:
    try:
        json.dumps(dict(body), allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        return False
    return True


def _is_client(value: object) -> bool:
    import httpx

    return isinstance(value, httpx.Client)


def _is_async_client(value: object) -> bool:
    import httpx

    return isinstance(value, httpx.AsyncClient)


_Temperature = Annotated[float, Ge(0), Le(2), Wanted("a number from 0 to 2")]
_Timeout = Annotated[float, Gt(0), Wanted("a number of seconds above 0")]
_Retries = Annotated[int, Ge(0), Wanted("a whole number, 0 or more")]
_Headers = Annotated[
    Mapping[str, str],
    Predicate(_are_headers),
    Wanted("a dict of header names and one-line ASCII values"),
]
_Body = Annotated[
    Mapping[Any, Any], Predicate(_is_json_object), Wanted("a dict that can be written as JSON")
]
# httpx's classes are not named here, so that making a model does not import httpx.
_Client = Annotated[Any, Predicate(_is_client), Wanted("an httpx.Client")]
_AsyncClient = Annotated[Any, Predicate(_is_async_client), Wanted("an httpx.AsyncClient")]


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelOptions:
    """`Model` documents these. None leaves the choice to the vendor's row or the environment."""

    base_url: Text | None = field(default=None, repr=False)
    api_key: Text | None = field(default=None, repr=False)
    temperature: _Temperature | None = None
    max_tokens: Count | None = None
    context: Count | None = None
    thinking: Flag | None = None
    timeout: _Timeout | None = None
    retries: _Retries = 8
    accept_bare_end: Flag | None = False
    headers: _Headers | None = field(default=None, repr=False)
    extra_body: _Body | None = field(default=None, repr=False)
    http_client: _Client | None = field(default=None, repr=False)
    async_http_client: _AsyncClient | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if value is not option.default:
                _check_unseen(option.name, value, option.type)

    @property
    def own_clients(self) -> list[Any]:
        """The httpx clients that the user gave."""
        given = (self.http_client, self.async_http_client)
        return [client for client in given if client is not None]


def _check_unseen(name: str, value: object, annotation: Any) -> None:
    """Check an option, but keep its value out of the error: it may be a key in the wrong place."""
    check(phrase("The model's `{}`", name), value, annotation, is_secret=True)
