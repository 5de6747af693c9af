"""What `keys` and `config` save, each in a file that only its owner can read."""

import json
import os
from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import cache
from gettext import gettext as _
from pathlib import Path
from typing import Any

import click

from react_agent.cli.options import agent_options
from react_agent.errors import UsageError
from react_agent.support.atomic import replacing
from react_agent.support.files import read_text
from react_agent.support.home import home
from react_agent.support.language import phrase, system_reason

KEYS = "keys.json"
CONFIG = "config.json"
_LOCK_SECONDS = 60


@cache
def folder() -> Path:
    """It stays the same when `resume` changes folder. Its dot keeps the file tools out."""
    return home() / ".settings"


def load(name: str) -> dict[str, Any]:
    path = folder() / name
    if not os.path.exists(path):  # noqa: PTH110 - pathlib's raises if the folder is not readable
        return {}
    try:
        data = json.loads(read_text(path).strip() or "{}")
        if all(isinstance(each, str) for value in data.values() for each in listed(value)):
            return dict(data)
    except (json.JSONDecodeError, AttributeError):
        pass
    raise UsageError(
        _('{} is damaged. Delete it, or make it a JSON object like {{"name": "value"}}.').format(
            path
        )
    )


@contextmanager
def editing(name: str) -> Iterator[dict[str, Any]]:
    """Load a file, and save it after the block. Other commands wait to change it meanwhile."""
    from filelock import FileLock

    path = folder() / name
    try:
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder() / "lock", timeout=_LOCK_SECONDS):
            data = load(name)
            yield data
            with replacing(path, mode=0o600) as draft:
                draft.write_text(json.dumps(data, indent=2))
    except TimeoutError:
        raise UsageError(_("Another command is changing {}. Try again.").format(path)) from None
    except OSError as error:
        raise UsageError(phrase("Cannot write {}: {}.", path, system_reason(error))) from None


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def setting_name(option: click.Option) -> str:
    """The name under which an option is saved: `max-steps` for --max-steps."""
    return option.opts[-1].removeprefix("--")


def option_named(name: str) -> click.Option:
    """The option that a setting's name means.

    Flags such as --yes cannot be saved, since no flag could turn them off again.
    """
    # An empty command is decorated only to list its options.
    options = click.command()(agent_options(lambda: None)).params
    known = {
        setting_name(each): each
        for each in options
        if isinstance(each, click.Option) and not each.is_flag
    }
    for setting, option in known.items():
        if name.lstrip("-").replace("_", "-") in (setting, f"{setting}s"):
            return option
    raise UsageError(
        _("There is no setting {!r:.40}. There are: {}.").format(name, ", ".join(known))
    )


def parsed(option: click.Option, words: list[str]) -> Any:
    """The value that the option would have if it were given these words."""
    if not words or (len(words) > 1 and not option.multiple):
        message = _("{} takes one value. Put quotes round one that has spaces.")
        raise UsageError(message.format(setting_name(option)))
    return option.process_value(click.get_current_context(), words if option.multiple else words[0])


def saved_names() -> dict[str, str]:
    """The name of each saved default, by its name in `AgentOptions`."""
    return {str(option_named(name).name): name for name in load(CONFIG)}


def saved_options(skipped: Container[str] = ()) -> dict[str, Any]:
    """The saved defaults, by their names in `AgentOptions`. The `skipped` are not even checked."""
    chosen = {}
    for name, words in load(CONFIG).items():
        try:
            option = option_named(name)
            field = str(option.name)
            if field not in skipped:
                chosen[field] = parsed(option, listed(words))
        except (click.BadParameter, UsageError) as error:
            fix = phrase("Set it again, or run: react-agent config unset {}", name)
            raise UsageError(
                phrase("The saved {} cannot be used. {} {}", name, error, fix)
            ) from None
    return chosen
