"""Reads a postgresql:// address. No message quotes any part of one that may be its password."""

import contextlib
import re
from dataclasses import dataclass, field
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from react_agent.errors import UsageError

_PARTS = re.compile(
    r"""
    [^:]+ ://                                            # postgresql://
    (?P<rest>
        (?: (?P<user> [^:@/]* ) (?P<password> [^@/]* ) @ )?    # app:secret@
        (?P<place> [^?]* )                               # db:5432/agent
        \?? (?P<query> .* )                              # ?sslmode=require
    )
    """,
    re.VERBOSE | re.DOTALL,
)
_SHOWN_PARAMETERS = ("host", "hostaddr", "port", "dbname", "user", "service", "sslmode")
_HIGHEST_PORT = 65535


@dataclass(frozen=True)
class Address:
    shown: str  # It names the same database, and has no password.
    parameters: dict[str, Any] = field(repr=False, compare=False)


def read_address(url: str) -> Address:
    parts = _PARTS.fullmatch(url.strip())
    parameters = _parameters(parts["rest"]) if parts else None
    if parts is None or parameters is None or _may_be_misread(parts, parameters):
        raise UsageError(
            "The store's address cannot be read. Write it as "
            "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any of libpq's parameters after "
            "a ?. In a name or a password, write @ as %40, / as %2F, % as %25 and a space as %20."
        )
    user = f"{parts['user']}@" if parts["user"] else ""
    pairs = parts["query"].split("&")
    query = "&".join(pair for pair in pairs if pair.partition("=")[0] in _SHOWN_PARAMETERS)
    return Address(f"postgresql://{user}{parts['place']}?{query}".removesuffix("?"), parameters)


def _parameters(after_scheme: str) -> dict[str, Any] | None:
    # libpq's own error quotes the address.
    with contextlib.suppress(psycopg.Error, UnicodeError):
        return conninfo_to_dict(f"postgresql://{after_scheme}")
    return None


def _may_be_misread(parts: re.Match[str], parameters: dict[str, Any]) -> bool:
    """Whether libpq may have taken some of a password for a name, which its errors would show."""
    if "@" in parts["place"] or re.search(r"\?\w+=", parts["password"] or ""):
        return True
    if any("=" in parameters.get(name, "") for name in _SHOWN_PARAMETERS):
        return True
    ports = filter(None, parameters.get("port", "").split(","))
    return not all(re.fullmatch(r"\d{1,5}", port) and int(port) <= _HIGHEST_PORT for port in ports)
