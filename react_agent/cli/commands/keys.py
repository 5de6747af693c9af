"""The `keys` command saves the keys of vendors and web services."""

import getpass
import os
import re
import sys
from gettext import gettext as _

import click

from react_agent.cli import saved
from react_agent.cli.environment import holds_saved_key, key_variables
from react_agent.cli.help import Group, argument
from react_agent.cli.terminal import print_note, print_result
from react_agent.errors import UsageError
from react_agent.providers.vendors.table import BY_PREFIX

# White space, invisible marks and quotes are often copied along with a key.
_COPIED_WITH_KEY = "\ufeff\u200b\u3000\xa0 \t\r\n\"'“”‘’"


@click.group(cls=Group, invoke_without_command=True)
@click.pass_context
def keys(context: click.Context) -> None:
    """Save, list or delete API keys.

    With no command, it lists them. A key in the environment or in .env is used before a saved one.
    """
    if not context.invoked_subcommand:
        context.invoke(list_keys)


@keys.command("list")
def list_keys() -> None:
    """List whose keys are saved, without showing any key."""
    names = saved.load(saved.KEYS)
    for name in names:
        print_result(name)
    if not names:
        print_note(_("No key is saved. To save one: react-agent keys set NAME"))
    print_note(str(saved.folder() / saved.KEYS), "dim")


@keys.command("set")
@argument("name")
def set_key(name: str) -> None:
    """Save a key, which you type or pipe in.

    NAME is a model vendor, such as qwen or ernie, or else tavily, bocha or amap.
    """
    name = _checked(name)
    key = _read_key(name).strip(_COPIED_WITH_KEY)
    if not re.fullmatch("[!-~]+", key):  # printable ASCII, with no spaces
        raise UsageError(_("The key is empty, or has a character that no key has. Copy it again."))
    with saved.editing(saved.KEYS) as known:
        known[name] = key
    print_note(_("Saved the key for {}.").format(name))
    for variable in key_variables()[name]:
        if os.environ.get(variable, "").strip() and not holds_saved_key(variable):
            print_note(_("{} is set too, and comes before it.").format(variable), "yellow")


@keys.command("delete")
@argument("name")
def delete_key(name: str) -> None:
    """Delete a saved key."""
    name = _checked(name)
    with saved.editing(saved.KEYS) as known:
        if not known.pop(name, None):
            raise UsageError(_("No key is saved for {}.").format(name))


def _read_key(name: str) -> str:
    try:
        if sys.stdin.isatty():
            return getpass.getpass(_("Key for {}: ").format(name))
        return sys.stdin.read(10_000)
    except (EOFError, UnicodeError):
        return ""


def _checked(name: str) -> str:
    """The error does not repeat the name, which may be the key itself."""
    vendor = BY_PREFIX.get(name.lower())
    owner = vendor.name if vendor else name.lower()
    for known, variables in key_variables().items():
        if owner == known or name in variables:
            return known
    raise UsageError(_("Say whose key it is, with one of: {}.").format(", ".join(key_variables())))
