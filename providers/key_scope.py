"""Which address may get a key.

1. An address that was given for one model is passed on only to a model of the same provider.
2. An address from ./.env gets only keys from that file, which may have come with a download.
"""

import io
import os
from collections.abc import Iterable, Mapping
from gettext import gettext as _
from pathlib import Path

from react_agent.errors import UsageError
from react_agent.providers.spec import parse_spec
from react_agent.providers.vendors.table import BY_PREFIX, DASHSCOPE, QIANFAN, VENDORS
from react_agent.support.files import read_settings
from react_agent.support.language import phrase

ADDRESS_VARIABLES = frozenset(
    [name for vendor in (*VENDORS, QIANFAN, DASHSCOPE) for name in vendor.url_variables]
    + ["HF_ENDPOINT", "MODELSCOPE_ENDPOINT"]
)
"""The environment variables that hold the address of a model or of a model hub."""

_KEY_ENDINGS = ("_KEY", "_TOKEN", "_SECRET")
_OTHER_KEYS = ("QIANFAN_AK", "QIANFAN_SK", "QIANFAN_ACCESS_CODE")


def url_variables(spec: str) -> tuple[str, ...]:
    """The environment variables that a model's base URL is read from, in order."""
    provider, _name = parse_spec(spec)
    vendor = {**BY_PREFIX, QIANFAN.name: QIANFAN, DASHSCOPE.name: DASHSCOPE}.get(provider)
    return vendor.url_variables if vendor else ()


def same_provider(spec: str, other: str) -> bool:
    """Whether two models read the same key, so that one's address and secrets suit the other."""
    return url_variables(spec) == url_variables(other)


def may_borrow_address(spec: str, lender: str) -> bool:
    """Whether a model may use another's base URL: it has the same provider, and no address set."""
    has_own_address = any(os.environ.get(name) for name in url_variables(spec))
    return same_provider(spec, lender) and not has_own_address


def is_key_variable(name: str) -> bool:
    return name.endswith(_KEY_ENDINGS) or name in _OTHER_KEYS


def keys_sent_to(address_variable: str, variables: Iterable[str]) -> list[str]:
    """Those of the variables whose keys would go to the address in `address_variable`."""
    vendors_keys = {
        name
        for vendor in VENDORS
        if address_variable in vendor.url_variables
        for name in vendor.key_variables
    }
    family = address_variable.partition("_")[0] + "_"  # HF_ENDPOINT is sent HF_TOKEN.
    return sorted(
        name
        for name in variables
        if name in vendors_keys or (name.startswith(family) and is_key_variable(name))
    )


def outside_key_message(address_variable: str, key_variable: str) -> str:
    """Why an address from .env is not used with a key from elsewhere."""
    return _(
        "{} in .env is not used, because {} comes from outside that file and would be "
        "sent there. Put both in .env, or both in the environment."
    ).format(address_variable, key_variable)


def check_pairing(routing: Mapping[str, str | None], keys: Iterable[str]) -> None:
    """Refuse to send these keys if a setting that routes them is from ./.env, and they are not.

    Values are compared, because anything in the program may have loaded the file.
    """
    from dotenv import dotenv_values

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
        in_file = [(settings.get(name) or "").strip() for settings in (expanded, written)]
        if value and value in in_file:
            raise UsageError(
                phrase(
                    "{} comes from .env, and would decide where a key from outside that file "
                    "is sent. Put both in .env, or both in the environment.",
                    name,
                )
            )
