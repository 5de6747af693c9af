"""Which address may get a key."""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path

from dotenv import dotenv_values

from react_agent.errors import UsageError
from react_agent.providers.spec import parse_spec
from react_agent.providers.vendors.table import BY_PREFIX, DASHSCOPE, QIANFAN
from react_agent.support.files import read_settings


def url_variables(spec: str) -> tuple[str, ...]:
    """The environment variables that a model's base URL is read from, in order."""
    vendor = {**BY_PREFIX, QIANFAN.name: QIANFAN, DASHSCOPE.name: DASHSCOPE}.get(
        parse_spec(spec)[0]
    )
    return vendor.url_variables if vendor else ()


def check_pairing(routing: Mapping[str, str | None], keys: Iterable[str]) -> None:
    """Refuse to send a key to an address from ./.env, unless the key is from that file too.

    The command, or the program's own use of an SDK, may have loaded the file into the environment.
    """
    path = Path(".env")
    try:
        text = read_settings(path) if path.is_file() else ""
    except (OSError, UsageError):
        return  # Nothing else can have read the file either.
    expanded = dotenv_values(stream=io.StringIO(text))
    written = dotenv_values(stream=io.StringIO(text), interpolate=False)
    if {(value or "").strip() for value in written.values()}.issuperset(keys):
        return
    for name, value in routing.items():
        if value and value in [(found.get(name) or "").strip() for found in (expanded, written)]:
            raise UsageError(
                f"{name} comes from .env, and would decide where a key from outside that file is sent. "
                "Put both in .env, or both in the environment."
            )
