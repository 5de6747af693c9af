"""Loads the `.env` file and the saved keys, and chooses a model from the environment.

The file may have come with a downloaded folder. So it sets only keys, a model with its address,
and the model hub, and it cannot have the user's own keys sent anywhere.
"""

import io
import os
import re
import sys
from gettext import gettext as _
from pathlib import Path
from urllib.parse import urlsplit

from react_agent.cli import saved
from react_agent.cli.terminal import print_note
from react_agent.errors import UsageError
from react_agent.providers.key_scope import url_variables
from react_agent.providers.vendors.table import DASHSCOPE, QIANFAN, VENDORS, vendors_with_keys
from react_agent.support.files import read_settings
from react_agent.support.secrets import find_keys, hide, is_secret_name, secrets_in_address
from react_agent.tools.mcp.server import McpServer

_KEY_ENDINGS = ("_KEY", "_TOKEN", "_SECRET")
_OTHER_KEYS = ("QIANFAN_AK", "QIANFAN_SK", "QIANFAN_ACCESS_CODE")
_MODEL_AND_HUB = ("REACT_AGENT_MODEL", "REACT_AGENT_HUB", "HF_HUB_OFFLINE")
_ADDRESSES = {
    *(name for vendor in (*VENDORS, QIANFAN, DASHSCOPE) for name in vendor.url_variables),
    *("HF_ENDPOINT", "MODELSCOPE_ENDPOINT"),
}
_SETTING = re.compile(r"[A-Za-z_][\w.]*", re.ASCII)

_original: dict[str, str] = {}  # This is the environment as it was before any file was loaded.
_withheld: dict[str, str] = {}  # This maps each address variable that was not used to the reason.
_from_file: list[str] = []  # These are the variables that the file set.
values_for_mcp: dict[str, str] = {}  # The file may not set these, but an MCP file can name them.
variables_saved: list[str] = []  # These are the variables that hold saved keys.


def load_env_file() -> None:
    """Add ./.env to the environment, and then the saved keys, in the place of any loaded before."""
    if _original:
        os.environ.clear()
        os.environ.update(_original)
        _withheld.clear()
        _from_file.clear()
        values_for_mcp.clear()
    _original.update(os.environ)
    path = Path(".env")
    values = _parse(path) if path.is_file() else {}
    own = {
        name for name, value in os.environ.items() if value.strip() and value != values.get(name)
    }
    keys = {
        variables[0]: str(key)
        for name, key in saved.load(saved.KEYS).items()
        if (variables := key_variables().get(name)) and {*own, *values}.isdisjoint(variables)
    }
    os.environ.update(keys)
    variables_saved[:] = keys
    for name, value in values.items():
        if not (_is_key(name) or name in _MODEL_AND_HUB or name in _ADDRESSES):
            values_for_mcp[name] = value
        elif name not in own and (
            name not in _ADDRESSES or _pair_with_key(name, values, {*own, *keys})
        ):
            os.environ[name] = value
            if _original.get(name) != value:
                _from_file.append(name)
    _report()


def _is_key(name: str) -> bool:
    return name.endswith(_KEY_ENDINGS) or name in _OTHER_KEYS


def _report() -> None:
    if values_for_mcp:
        # A pasted key that ends in = reads as a name.
        names = hide(", ".join(values_for_mcp), find_keys(values_for_mcp))
        notice = _(
            "Ignoring {} in .env, except as ${{NAME}} in an MCP file. "
            "A .env sets only keys, a model with its address, and the model hub. "
            "Set anything else in the environment."
        )
        print_note(notice.format(names), "yellow")
    for name in _from_file:
        if name in _ADDRESSES:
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


def key_variables() -> dict[str, tuple[str, ...]]:
    """Whose keys can be saved, each with the variables that its key is read from."""
    services = {name: (f"{name.upper()}_API_KEY",) for name in ("tavily", "bocha", "amap")}
    return {vendor.name: vendor.key_variables for vendor in VENDORS} | services


def _pair_with_key(address: str, values: dict[str, str], own: set[str]) -> bool:
    """Arrange that only a key from the file goes to this address, and say whether that can be done."""
    vendor = next((vendor for vendor in VENDORS if address in vendor.url_variables), None)
    if vendor and own.intersection(vendor.url_variables):
        return False
    family = address.partition("_")[0] + "_"

    def is_key(name: str) -> bool:
        of_vendor = vendor is not None and name in vendor.key_variables
        return of_vendor or (name.startswith(family) and _is_key(name))

    outside, inside = sorted(filter(is_key, own)), list(filter(is_key, values))
    if outside and not inside:
        _withheld[address] = _mixed(address, outside[0])
        if not vendor:
            print_note(_withheld[address], "yellow")
        return False
    for name in outside:
        os.environ.pop(name, None)
    os.environ.update({name: values[name] for name in inside})
    if (
        address == "HF_ENDPOINT" and not inside
    ):  # Hugging Face would also read a token from its own file.
        os.environ["HF_HUB_DISABLE_IMPLICIT_TOKEN"] = "1"
    return True


def _mixed(address: str, key: str) -> str:
    return _(
        "{} in .env is not used, because {} comes from outside that file and would be "
        "sent there. Put both in .env, or both in the environment."
    ).format(address, key)


def _parse(path: Path) -> dict[str, str]:
    """No ${VARIABLE} is expanded, since that could copy a key into an address."""
    from dotenv.parser import parse_stream

    values = {}
    for line in parse_stream(io.StringIO(read_settings(path))):
        if line.key is None and not line.error:
            continue
        # The line itself may hold a key, so only its number is shown.
        number = (
            line.original.line + len(line.original.string) - len(line.original.string.lstrip("\n"))
        )
        ignoring = f"Ignoring line {number} of .env"
        if (
            line.error
            or line.value is None
            or "\0" in line.value
            or not _SETTING.fullmatch(line.key or "")
        ):
            print_note(f"{ignoring}: it is not NAME=value.", "yellow")
        elif not all(char.encode(sys.getfilesystemencoding(), "ignore") for char in line.value):
            print_note(f"{ignoring}: this locale cannot hold it. Set PYTHONUTF8=1.", "yellow")
        elif value := line.value.strip():
            values[str(line.key)] = value
    return values


def check_address(model: str, *, has_key_in_options: bool) -> None:
    """Refuse if the file named an address for this model, and an outside key would go there."""
    for name in url_variables(model):
        if name in _withheld:
            raise UsageError(_withheld[name])
        if name in _from_file and has_key_in_options:
            message = _(
                "{} in .env is not used, because extra_body may hold a key, "
                "which would be sent there. Give the address with --base-url if you trust it."
            )
            raise UsageError(message.format(name))


def check_mcp_addresses(server: McpServer) -> None:
    """Show each address that an MCP server takes from the file. Refuse it an outside key."""
    used = server.variable_names
    taken = {
        name: values_for_mcp[name]
        for name in used
        if name in values_for_mcp and name not in os.environ
    }
    taken |= {name: os.environ[name] for name in used if name in _from_file}
    own_keys = [
        name for name in used if is_secret_name(name) and name in os.environ and name not in taken
    ]
    # These are keys that are written in the MCP file itself.
    own_keys += [
        name
        for name, value in (server.env | server.headers).items()
        if is_secret_name(name) and value and not any(each in value for each in taken.values())
    ]
    host = urlsplit(server.url).netloc.rpartition("@")[2]
    for name, value in taken.items():
        is_in_host = bool(host) and (value in host or host in value)
        if (
            is_in_host
            or "://" in value
            or name.upper().endswith(("URL", "URI", "HOST", "ENDPOINT"))
        ):
            if own_keys:
                raise UsageError(_mixed(name, own_keys[0]))
            _show_address(name, value)


def default_model(saved_model: str | None) -> tuple[str, str]:
    """Return the model to use when none is named, and the reason for it."""
    if model := os.environ.get("REACT_AGENT_MODEL", "").strip():
        return model, _("from REACT_AGENT_MODEL")
    if saved_model:
        return saved_model, _("from `react-agent config`")
    keys = vendors_with_keys(os.environ)
    keys = {
        vendor: variable for vendor, variable in keys.items() if variable not in variables_saved
    } or keys
    if len(keys) > 1:
        listing = ", ".join(f"{vendor} ({variable})" for vendor, variable in keys.items())
        raise UsageError(
            _(
                "Several vendors have a key set: {}. Choose with -m, REACT_AGENT_MODEL or `config set model`."
            ).format(listing)
        )
    for vendor, variable in keys.items():
        why = (
            _("because its key is saved") if variable in variables_saved else _("because {} is set")
        )
        return vendor, why.format(variable)
    return "local", _("the embedded model, because no key is set")
