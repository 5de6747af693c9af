"""The `config` command keeps defaults for the options."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from gettext import gettext as _
from typing import Any

import click

from react_agent.cli import saved
from react_agent.cli.defaults import is_same_model
from react_agent.cli.help import Group, argument
from react_agent.cli.loading import load_tools
from react_agent.cli.terminal import print_note, print_result, stdout_to_stderr
from react_agent.errors import UsageError
from react_agent.providers.model import Model
from react_agent.support.secrets import mask

_WITH_OPENAPI = ("openapi-url", "openapi-header")


@click.group(cls=Group, invoke_without_command=True)
@click.pass_context
def config(context: click.Context) -> None:
    """Show or change the saved defaults of the options.

    With no command, it shows them.
    """
    if not context.invoked_subcommand:
        defaults = saved.load(saved.CONFIG)
        if not defaults:
            print_note(_("No default is saved. To save one: react-agent config set NAME VALUE"))
        for name, words in defaults.items():
            shown = saved.listed(words)
            if name == "openapi-header":
                shown = [f"{each.partition('=')[0]}=***" for each in shown]
            print_result(mask(f"{name} {shlex.join(shown)}"))
        print_note(str(saved.folder() / saved.CONFIG), "dim")


@config.command("set")
@argument("name")
@argument("words", metavar="VALUE...", nargs=-1)
def set_default(name: str, words: tuple[str, ...]) -> None:
    """Save a default for an option.

    NAME is the option without its dashes, such as model, tool or max-steps. A repeatable option
    takes several values.
    """
    option = saved.option_named(name)
    name = saved.setting_name(option)
    value = saved.parsed(option, list(words))
    _check(name, value)
    with _editing() as defaults:
        if name == "base-url" and "model" not in defaults:
            raise UsageError(
                _(
                    "An address belongs to a model. "
                    "First run: react-agent config set model PROVIDER:NAME"
                )
            )
        if name in _WITH_OPENAPI and "openapi" not in defaults:
            message = _("{} belongs to a service. First run: react-agent config set openapi FILE")
            raise UsageError(message.format(name))
        if name == "model-option":
            earlier = saved.parsed(option, saved.listed(defaults[name])) if name in defaults else {}
            value = [f"{key}={json.dumps(each)}" for key, each in (earlier | value).items()]
        # Paths are saved as they were resolved, so that they hold in any folder.
        defaults[name] = list(value) if option.multiple else str(value)


@config.command()
@argument("name")
def unset(name: str) -> None:
    """Delete a saved default."""
    with _editing() as defaults:
        if name not in defaults:  # It may be spelled another way, as in max_steps.
            name = saved.setting_name(saved.option_named(name))
        defaults.pop(name, None)


def _check(name: str, value: Any) -> None:
    """Use the value as a run would, so that a mistake shows now."""
    if name == "model":
        Model(value)
    elif name == "fallback":
        for model in value:
            Model(model)
    elif name == "model-option":
        Model("openai:any", **value)
    elif name == "base-url":
        Model("openai:any", base_url=value)
    elif name == "tool":
        with stdout_to_stderr():
            load_tools(value)


@contextmanager
def _editing() -> Iterator[dict[str, Any]]:
    """Edit the defaults. What belonged to a model or a service that is replaced is forgotten."""
    with saved.editing(saved.CONFIG) as defaults:
        old = defaults.get("model")
        old_documents = defaults.get("openapi")
        yield defaults
        if defaults.get("openapi") != old_documents:
            _forget_service(defaults)
        if not old:
            return
        new = defaults.get("model", "")
        forgotten = []
        if not is_same_model(old, new) and defaults.pop("fallback", None):
            forgotten.append("fallback")
        if old.partition(":")[0] != new.partition(":")[0]:  # A key is for one vendor.
            if defaults.pop("base-url", None):
                forgotten.append("base-url")
            if _pop_extra_body(defaults):
                forgotten.append("extra_body")
    for name in forgotten:
        notice = _("The saved {} belonged to {}, and has been forgotten.")
        print_note(notice.format(name, old), "yellow")


def _forget_service(defaults: dict[str, Any]) -> None:
    for name in _WITH_OPENAPI:
        if defaults.pop(name, None):
            notice = _("The saved {} belonged to {}, and has been forgotten.")
            print_note(notice.format(name, "openapi"), "yellow")


def _pop_extra_body(defaults: dict[str, Any]) -> bool:
    before = saved.listed(defaults.pop("model-option", []))
    kept = [each for each in before if not each.startswith("extra_body=")]
    if kept:
        defaults["model-option"] = kept
    return kept != before
