"""The `config` command keeps defaults for the options."""

import json
import shlex
from typing import Any

import click

from react_agent.cli import saved
from react_agent.cli.loading import load_tools
from react_agent.cli.terminal import print_note, print_result, stdout_to_stderr
from react_agent.errors import UsageError
from react_agent.providers.model import Model
from react_agent.support.secrets import mask


@click.group(invoke_without_command=True)
@click.pass_context
def config(context: click.Context) -> None:
    """Show or change the saved defaults, as in: config set model qwen:qwen-plus"""
    if not context.invoked_subcommand:
        for name, words in saved.load(saved.CONFIG).items():
            print_result(mask(f"{name} {shlex.join(saved.listed(words))}"))
        print_note(str(saved.folder() / saved.CONFIG), "dim")


@config.command("set")
@click.argument("name")
@click.argument("words", metavar="VALUE...", nargs=-1)
def set_default(name: str, words: tuple[str, ...]) -> None:
    """Save a default for --NAME, such as model, tool or max-steps. A repeatable one takes several values."""
    option, defaults = saved.option_named(name), saved.load(saved.CONFIG)
    name, value = option.opts[-1][2:], saved.parsed(option, list(words))
    for model in words if name in ("model", "fallback") else ():
        Model(model)
    if name == "model-option":
        value = saved.saved_options(()).get("model_options", {}) | value
        Model("openai:any", **value)
        value = [f"{key}={json.dumps(each)}" for key, each in value.items()]
    if name == "base-url":
        Model("openai:any", base_url=value)
    if name == "tool":
        with stdout_to_stderr():
            load_tools(value)
    if name == "base-url" and "model" not in defaults:
        raise UsageError(
            "An address belongs to a model. First run: react-agent config set model PROVIDER:NAME"
        )
    # Paths are saved as they were resolved, so that they hold in any folder.
    _save(defaults, defaults | {name: list(value) if option.multiple else str(value)})


@config.command()
@click.argument("name")
def unset(name: str) -> None:
    """Forget a saved default."""
    defaults = saved.load(saved.CONFIG)
    name = name if name in defaults else saved.option_named(name).opts[-1][2:]
    _save(defaults, {each: value for each, value in defaults.items() if each != name})


def _save(before: dict[str, Any], after: dict[str, Any]) -> None:
    old, new = (each.get("model", "").partition(":")[0] for each in (before, after))
    if old != new and after.pop("base-url", None):  # Another vendor's key must not be sent there.
        print_note(f"The saved base-url belonged to {old}, and has been forgotten.", "yellow")
    saved.save(saved.CONFIG, after)
