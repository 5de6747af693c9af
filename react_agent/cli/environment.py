"""Adds the `.env` file and the saved keys to the environment.

The file may have come with a downloaded folder. So it sets only keys, a model with its address,
and the model hub, and it cannot have the user's own keys sent anywhere. `providers/key_scope.py`
says which keys an address would get.
"""

import os
from dataclasses import dataclass, field
from gettext import gettext as _
from pathlib import Path
from urllib.parse import urlsplit

from react_agent.cli import saved
from react_agent.cli.env_file import read_env_file
from react_agent.cli.terminal import print_note
from react_agent.errors import UsageError
from react_agent.providers.key_scope import (
    ADDRESS_VARIABLES,
    is_key_variable,
    keys_sent_to,
    outside_key_message,
    url_variables,
)
from react_agent.providers.vendors.table import VENDORS
from react_agent.support.secrets import find_keys, hide, is_secret_name, secrets_in_address
from react_agent.tools.mcp.server import McpServer

_MODEL_AND_HUB = ("REACT_AGENT_MODEL", "REACT_AGENT_HUB", "HF_HUB_OFFLINE")


@dataclass
class _Loaded:
    """What the latest `load_env_file` did."""

    before: dict[str, str] = field(default_factory=dict)  # the environment that it found
    saved_keys: set[str] = field(default_factory=set)  # the variables that hold saved keys
    from_file: list[str] = field(default_factory=list)  # the variables that the file set
    refused: dict[str, str] = field(default_factory=dict)  # why each address was not used
    # The file may not set these, but an MCP file can name them.
    only_for_mcp: dict[str, str] = field(default_factory=dict)


_loaded = _Loaded()


def load_env_file() -> None:
    """Add ./.env and the saved keys. The environment beats the file, which beats a saved key."""
    global _loaded
    _loaded = _Loaded(before=dict(os.environ))
    in_file = read_env_file(Path(".env"))
    set_by_user = {
        name for name, value in os.environ.items() if value.strip() and value != in_file.get(name)
    }
    _load_saved_keys(taken={*set_by_user, *in_file})
    from_outside = set_by_user | _loaded.saved_keys
    for name, value in in_file.items():
        if not (is_key_variable(name) or name in _MODEL_AND_HUB or name in ADDRESS_VARIABLES):
            _loaded.only_for_mcp[name] = value
            continue
        if name in set_by_user:
            continue
        if name in ADDRESS_VARIABLES and not _pair_with_key(name, in_file, from_outside):
            continue
        os.environ[name] = value
        if _loaded.before.get(name) != value:
            _loaded.from_file.append(name)
    _report()


def reload_env_file() -> None:
    """After a change of folder, use its .env in place of the last one."""
    os.environ.clear()
    os.environ.update(_loaded.before)
    load_env_file()


def key_variables() -> dict[str, tuple[str, ...]]:
    """Whose keys can be saved, each with the variables that its key is read from."""
    services = {name: (f"{name.upper()}_API_KEY",) for name in ("tavily", "bocha", "amap")}
    return {vendor.name: vendor.key_variables for vendor in VENDORS} | services


def holds_saved_key(variable: str) -> bool:
    return variable in _loaded.saved_keys


def variables_for_mcp() -> dict[str, str]:
    """What a ${NAME} in an MCP file may stand for."""
    return _loaded.only_for_mcp | dict(os.environ)


def check_address(model: str, *, has_key_in_options: bool) -> None:
    """Refuse if the file named an address for this model, and an outside key would go there."""
    for name in url_variables(model):
        if name in _loaded.refused:
            raise UsageError(_loaded.refused[name])
        if name in _loaded.from_file and has_key_in_options:
            message = _(
                "{} in .env is not used, because extra_body may hold a key, "
                "which would be sent there. Give the address with --base-url if you trust it."
            )
            raise UsageError(message.format(name))


def check_mcp_addresses(server: McpServer) -> None:
    """Show each address that an MCP server takes from the file. Refuse it an outside key."""
    variables = variables_for_mcp()
    from_file = {name: variables[name] for name in server.variable_names if _is_from_file(name)}
    outside_keys = _outside_keys(server, from_file)
    for name, value in from_file.items():
        if not _is_address_of(server, name, value):
            continue
        if outside_keys:
            raise UsageError(outside_key_message(name, outside_keys[0]))
        _show_address(name, value)


def _load_saved_keys(*, taken: set[str]) -> None:
    for owner, key in saved.load(saved.KEYS).items():
        variables = key_variables().get(owner)
        if variables and taken.isdisjoint(variables):
            os.environ[variables[0]] = str(key)
            _loaded.saved_keys.add(variables[0])


def _pair_with_key(address: str, in_file: dict[str, str], from_outside: set[str]) -> bool:
    """Arrange that only a key from the file goes to this address. False if that cannot be done."""
    vendor = next((vendor for vendor in VENDORS if address in vendor.url_variables), None)
    if vendor and from_outside.intersection(vendor.url_variables):
        return False  # The user has set this vendor's address under another name.
    outside_keys = keys_sent_to(address, from_outside)
    file_keys = keys_sent_to(address, in_file)
    if outside_keys and not file_keys:
        _loaded.refused[address] = outside_key_message(address, outside_keys[0])
        if not vendor:  # A vendor's is reported by `check_address`, if its model is used.
            print_note(_loaded.refused[address], "yellow")
        return False
    for name in outside_keys:
        os.environ.pop(name, None)
    os.environ.update({name: in_file[name] for name in file_keys})
    if address == "HF_ENDPOINT" and not file_keys:
        # Hugging Face would also read a token from its own file.
        os.environ["HF_HUB_DISABLE_IMPLICIT_TOKEN"] = "1"
    return True


def _is_from_file(name: str) -> bool:
    return name in _loaded.from_file or (name in _loaded.only_for_mcp and name not in os.environ)


def _outside_keys(server: McpServer, from_file: dict[str, str]) -> list[str]:
    """The keys that the server gets from the environment, or from the MCP file itself."""
    variables = [
        name for name in server.variable_names if name in os.environ and name not in from_file
    ]
    written_in_mcp_file = [
        name
        for name, value in (server.env | server.headers).items()
        if value and not any(each in value for each in from_file.values())
    ]
    return [name for name in variables + written_in_mcp_file if is_secret_name(name)]


def _is_address_of(server: McpServer, name: str, value: str) -> bool:
    host = urlsplit(server.url).netloc.rpartition("@")[2]
    if host and (value in host or host in value):
        return True
    return "://" in value or name.upper().endswith(("URL", "URI", "HOST", "ENDPOINT"))


def _report() -> None:
    if _loaded.only_for_mcp:
        # A pasted key that ends in = reads as a name.
        names = hide(", ".join(_loaded.only_for_mcp), find_keys(_loaded.only_for_mcp))
        notice = _(
            "Ignoring {} in .env, except as ${{NAME}} in an MCP file. "
            "A .env sets only keys, a model with its address, and the model hub. "
            "Set anything else in the environment."
        )
        print_note(notice.format(names), "yellow")
    for name in _loaded.from_file:
        if name in ADDRESS_VARIABLES:
            _show_address(name, os.environ[name])


def _show_address(name: str, address: str) -> None:
    """The host is never masked, since the file could hide it by giving it as a key too."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
    except ValueError:
        return  # No request can go there.
    scheme = f"{parts.scheme}://" if parts.scheme else ""
    host = parts.netloc.rpartition("@")[2]
    path = hide(parts.path, secrets_in_address(parts.geturl()))
    print_note(_("Address from .env: {}={}").format(name, scheme + host + path), "yellow")
