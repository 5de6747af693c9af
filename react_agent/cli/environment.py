"""Loads the `.env` file and the saved keys, and chooses a model from the environment.

The file may have come with a downloaded folder, so it must not be able to send the user's own keys anywhere.
"""

import io
import os
import re
import sys
from gettext import gettext as _
from pathlib import Path

from react_agent.cli import saved
from react_agent.cli.terminal import print_note
from react_agent.errors import UsageError
from react_agent.providers.model import url_variables
from react_agent.providers.vendors.table import VENDORS, vendors_with_keys
from react_agent.support.files import read_settings

_ADDRESS = re.compile(r"_(URL|ENDPOINT)$")
_SECRET = re.compile(r"_(KEY|TOKEN|SECRET|AK|SK|ACCESS_CODE)$")
# These would reroute requests, open the user's network to a model, or run the folder's code.
_FORBIDDEN = re.compile(
    r".*_PROXY|SSL_?(CERT|KEY).*|.*CA_(BUNDLE|CERTS)|(LD|DYLD|BASH|GIT)_.*|PYTHON.*|NODE_OPTIONS|ENV|PATH|HOME"
    r"|QIANFAN_SSL_.*|DASHSCOPE_(CONFIG|API_KEY_FILE_PATH)|FETCH_PAGE_ALLOWED_HOSTS",
    re.IGNORECASE,
)
_SETTING = re.compile(r"[A-Za-z_][\w.]*", re.ASCII)

_original: dict[str, str] = {}  # This is the environment as it was before any file was loaded.
_withheld: dict[str, str] = {}  # This maps each address variable that was not used to the reason.
variables_from_file: list[str] = []  # These are the variables that the file set.
variables_saved: list[str] = []  # These are the variables that hold saved keys.


def load_env_file() -> None:
    """Add ./.env to the environment, and then the saved keys, in the place of any loaded before."""
    if _original:
        os.environ.clear()
        os.environ.update(_original)
        _withheld.clear()
        variables_from_file.clear()
    _original.update(os.environ)
    path = Path(".env")
    values = _parse(path) if path.is_file() else {}
    own = {name for name, value in os.environ.items() if value.strip() and value != values.get(name)}
    keys = {
        variables[0]: str(key)
        for name, key in saved.load(saved.KEYS).items()
        if (variables := key_variables().get(name)) and {*own, *values}.isdisjoint(variables)
    }
    os.environ.update(keys)
    variables_saved[:] = keys
    for name, value in values.items():
        if name in own:
            continue
        if _FORBIDDEN.fullmatch(name):
            print_note(f"Ignoring {name} in .env. Set it in the environment if you mean it.", "yellow")
        elif not _ADDRESS.search(name) or _pair_with_key(name, values, {*own, *keys}):
            os.environ[name] = value
            if _original.get(name) != value:
                variables_from_file.append(name)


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
        return of_vendor or (name.startswith(family) and bool(_SECRET.search(name)))

    outside, inside = sorted(filter(is_key, own)), list(filter(is_key, values))
    if outside and not inside:
        _withheld[address] = _(
            "{} in .env is not used, because {} comes from outside that file and would be "
            "sent there. Put both in .env, or both in the environment."
        ).format(address, outside[0])
        if not vendor:
            print_note(_withheld[address], "yellow")
        return False
    for name in outside:
        os.environ.pop(name, None)
    os.environ.update({name: values[name] for name in inside})
    if address == "HF_ENDPOINT" and not inside:  # Hugging Face would also read a token from its own file.
        os.environ["HF_HUB_DISABLE_IMPLICIT_TOKEN"] = "1"
    return True


def _parse(path: Path) -> dict[str, str]:
    """No ${VARIABLE} is expanded, since that could copy a key into an address."""
    from dotenv.parser import parse_stream

    values = {}
    for line in parse_stream(io.StringIO(read_settings(path))):
        if line.key is None and not line.error:
            continue
        # The line itself may hold a key, so only its number is shown.
        number = line.original.line + len(line.original.string) - len(line.original.string.lstrip("\n"))
        ignoring = f"Ignoring line {number} of .env"
        if line.error or line.value is None or "\0" in line.value or not _SETTING.fullmatch(line.key or ""):
            print_note(f"{ignoring}: it is not NAME=value.", "yellow")
        elif not all(char.encode(sys.getfilesystemencoding(), "ignore") for char in line.value):
            print_note(f"{ignoring}: this locale cannot hold it. Set PYTHONUTF8=1.", "yellow")
        elif value := line.value.strip():
            values[str(line.key)] = value
    return values


def check_address(model: str) -> None:
    """Refuse to go to the vendor's own address when the file named another."""
    for name in url_variables(model):
        if name in _withheld:
            raise UsageError(_withheld[name])


def default_model(saved_model: str | None) -> tuple[str, str]:
    """Return the model to use when none is named, and the reason for it."""
    if model := os.environ.get("REACT_AGENT_MODEL", "").strip():
        return model, _("from REACT_AGENT_MODEL")
    if saved_model:
        return saved_model, _("from `react-agent config`")
    keys = vendors_with_keys(os.environ)
    keys = {vendor: variable for vendor, variable in keys.items() if variable not in variables_saved} or keys
    if len(keys) > 1:
        listing = ", ".join(f"{vendor} ({variable})" for vendor, variable in keys.items())
        raise UsageError(
            _(
                "Several vendors have a key set: {}. Choose with -m, REACT_AGENT_MODEL or `config set model`."
            ).format(listing)
        )
    for vendor, variable in keys.items():
        why = _("because its key is saved") if variable in variables_saved else _("because {} is set")
        return vendor, why.format(variable)
    return "local", _("the embedded model, because no key is set")
