"""The user's headers and keys, and where the document says that each goes."""

import base64
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from gettext import gettext as _
from typing import NamedTuple

import httpx

from react_agent.errors import UsageError
from react_agent.support.secrets import secrets_in_address
from react_agent.tools.openapi.data import Object, text_at

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
CONTROL_CODE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")  # A header may hold a tab.
# Every httpx client has these, and they say nothing about its user.
_USUAL_HEADERS = {"accept", "accept-encoding", "connection", "user-agent"}

Place = tuple[str, str]  # a location such as "query", and a name there in lower case


class Scheme(NamedTuple):
    """One of a document's security schemes."""

    title: str  # its name in the document
    location: str  # "header", "query" or "cookie"
    name: str
    prefix: str = ""  # such as "Bearer"

    @property
    def place(self) -> Place:
        return self.location, self.name.lower()


@dataclass(frozen=True, repr=False, kw_only=True)
class Credentials:
    """What the user adds to every request. It has no repr, which would show the keys."""

    headers: dict[str, str] = field(default_factory=dict)
    query: list[tuple[str, str]] = field(default_factory=list)
    schemes: tuple[Scheme, ...] = ()
    in_path: list[str] = field(default_factory=list)  # steps of the address that look like keys
    in_client: bool = False  # The user's client adds some of its own, such as its `auth`.
    client_names: frozenset[tuple[str, str]] = frozenset()  # the place and name of each of those

    @property
    def has_any(self) -> bool:
        return bool(self.headers or self.query or self.in_client)

    def is_given(self, location: str, name: str) -> bool:
        names = {("header", each) for each in self.headers} | self.client_names
        names |= {("query", each) for each, _value in self.query}
        cookies = (value for each, value in self.headers.items() if each.lower() == "cookie")
        for pair in ";".join(cookies).split(";"):
            names.add(("cookie", pair.partition("=")[0].strip()))
        return (location, name.lower()) in {(place, each.lower()) for place, each in names}

    def is_reserved(self, location: str, name: str) -> bool:
        """Whether the value is the user's to give, and so is never the model's."""
        is_key = any(_is_for(scheme, location, name) for scheme in self.schemes)
        return is_key or self.is_given(location, name)

    def placed(self, required: Container[str], declared: Container[Place]) -> "Credentials":
        """These credentials, with each key where one operation wants it.

        `required` has the titles of the schemes in the operation's `security`,
        and `declared` has its parameters.
        """
        given = [("header", name, value) for name, value in self.headers.items()]
        given += [("query", name, value) for name, value in self.query]
        # A value is not moved if the operation takes it as given, nor on top of another.
        taken = {(location, name.lower()) for location, name, _value in given}
        headers = {}
        query = []
        cookies = []
        for location, name, value in given:
            usable = [
                scheme
                for scheme in self.schemes
                if _is_for(scheme, location, name)
                or not ((location, name.lower()) in declared or scheme.place in taken)
            ]
            location, name, value = _placed(location, name, value, usable, required)
            if location == "query":
                query.append((name, value))
            elif location == "cookie":
                cookies.append(f"{name}={value}")
            elif name.lower() == "cookie":
                cookies.append(value)
            else:
                headers[name] = value
        if cookies:
            headers["Cookie"] = "; ".join(cookies)
        return replace(self, headers=headers, query=query)


def credentials_from(
    headers: object,
    query: object,
    base_url: httpx.URL | None,
    client: httpx.Client | httpx.AsyncClient | None,
) -> Credentials:
    """Check what the user gave. `support/checking.py` is not used, since its errors quote it."""
    header_values = _texts("headers", headers)
    for name, value in header_values.items():
        if not HEADER_NAME.fullmatch(name):
            raise UsageError(
                _("A header's name may hold only letters, digits and signs such as -.")
            )
        if CONTROL_CODE.search(value):
            raise UsageError(_("The header {} has a line break or a control code.").format(name))
    own = _texts("query", query)
    in_address = base_url.params.multi_items() if base_url else []
    pairs = [*(pair for pair in in_address if pair[0] not in own), *own.items()]
    in_path = secrets_in_address(base_url.path) if base_url else []
    given = Credentials(headers=header_values, query=pairs, in_path=in_path)
    if client is None:
        return given
    names = {("header", name) for name in client.headers if name not in _USUAL_HEADERS}
    names |= {("query", name) for name in client.params}
    names |= {("cookie", cookie.name) for cookie in client.cookies.jar}
    return replace(given, in_client=bool(names or client.auth), client_names=frozenset(names))


def scheme_from(title: str, declared: Object) -> Scheme:
    kind = text_at(declared, "type").lower()
    if kind == "apikey":
        return Scheme(title, text_at(declared, "in").lower(), text_at(declared, "name"))
    prefix = "basic" if kind == "basic" else text_at(declared, "scheme") or "bearer"
    return Scheme(title, "header", "Authorization", prefix.capitalize())


def _texts(option: str, given: object) -> dict[str, str]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise UsageError(_("{} must be a dict of names and values.").format(option))
    texts = {}
    for name, value in given.items():
        if not isinstance(value, str) and type(value) is not int:
            message = _("{}[{!r}] must be text, not {}.")
            raise UsageError(message.format(option, name, type(value).__name__))
        texts[str(name)] = str(value).strip()  # A key that was read from a file ends in a newline.
    return texts


def _is_for(scheme: Scheme, location: str, name: str) -> bool:
    return scheme.place == (location, name.lower())


def _placed(
    location: str, name: str, value: str, schemes: list[Scheme], required: Container[str]
) -> tuple[str, str, str]:
    """A key may be given by its own name or by its scheme's, as a header or in the query."""
    named = [each for each in schemes if name.lower() in (each.name.lower(), each.title.lower())]
    wanted = [scheme for scheme in named if scheme.title in required] or named
    candidates = [scheme for scheme in wanted if _is_for(scheme, location, name)] or wanted
    if not candidates:
        return location, name, value
    scheme = candidates[0]
    prefixes = {each.prefix for each in candidates}
    if len(prefixes) == 1:
        value = _with_prefix(scheme.prefix, value)
    return scheme.location, scheme.name, value


def _with_prefix(prefix: str, value: str) -> str:
    """A bare token, or a bare user:password, gets what its scheme puts before it."""
    first_word = value.partition(" ")[0]
    if prefix == "Basic" and ":" in first_word:
        return f"Basic {base64.b64encode(value.encode()).decode()}"
    return f"{prefix} {value}" if prefix and first_word == value else value
