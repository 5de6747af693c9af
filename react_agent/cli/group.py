"""The group of subcommands. It imports only the one that is used, and `ask` may be left out."""

import importlib
import re
import sys
from collections.abc import Sequence
from gettext import gettext as _

import click

from react_agent.cli.help import Group
from react_agent.cli.slips import is_slip_for
from react_agent.cli.terminal import is_terminal
from react_agent.errors import UsageError
from react_agent.support.language import to_say

_SECTIONS: dict[str, Sequence[str]] = {
    to_say("Ask questions"): ("ask", "chat", "resume", "runs"),
    to_say("Set up and check"): ("keys", "config", "tools", "doctor", "eval"),
    to_say("Serve other programs"): ("serve", "mcp"),
    to_say("Answer many questions"): ("batch", "worker"),
}
_COMMANDS = [name for names in _SECTIONS.values() for name in names]
_HELP = ("help", "帮助")
_ID_OR_FILE = re.compile(
    r"""
      [0-9a-f]{3,}                 # a run's id: 3fa9
    | [a-z][\w-]* [\d_-] [\w-]*    # a session's name: user-7
    | .+ \. [a-z]+                 # a file: 问题.csv
    """,
    re.VERBOSE,
)


class CommandGroup(Group):
    def sections(self) -> dict[str, Sequence[str]]:
        return _SECTIONS

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in _COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, with_command_first(args))


def _load(name: str) -> click.Command:
    """Each command is a function in the module of its own name."""
    python_name = "evaluate" if name == "eval" else name
    module = importlib.import_module(f"react_agent.cli.commands.{python_name}")
    command: click.Command = getattr(module, python_name)
    return command


def with_command_first(arguments: list[str]) -> list[str]:
    """Put the command's name first, and make it `ask` if there is none."""
    if not arguments:
        return ["--help"] if is_terminal(sys.stdin) else ["ask"]
    if arguments[0] in (*_COMMANDS, "-h", "--help", "--version"):
        return arguments
    positions = _positions_of_words(arguments)
    if not positions:
        return ["ask", *arguments]
    first, *words = (arguments[position] for position in positions)
    others = [each for position, each in enumerate(arguments) if position != positions[0]]
    if first in _COMMANDS:
        return [first, *others]
    if first.lower() in _HELP and _is_help_topic(words):
        return [*words, "--help"]
    if first.lower() == "version" and not words:
        return ["--version"]
    for name in (*_COMMANDS, "help"):
        if is_slip_for(first, name) and _reads_as_command(name, words, others):
            raise _mistyped(first, name)
    return ["ask", *arguments]


def _positions_of_words(arguments: list[str]) -> list[int]:
    """Where the arguments are that are neither options nor their values, as far as any `--`."""
    takes_value = {flag for option in _options("ask") if not option.is_flag for flag in option.opts}
    positions = []
    is_value = False
    for position, argument in enumerate(arguments):
        if argument == "--" and not is_value:
            break
        if not (is_value or argument.startswith("-")):
            positions.append(position)
        is_value = not is_value and argument in takes_value
    return positions


def _is_help_topic(words: list[str]) -> bool:
    """Whether the words after `help` ask for help, and are no question like `help me write`."""
    match words:
        case []:
            return True
        case [name] if name in _COMMANDS:
            return True
        case [name, subcommand] if name in _COMMANDS:
            return subcommand in _subcommands(name)
        case [word]:
            for name in _COMMANDS:
                if is_slip_for(word, name):
                    raise _mistyped(f"help {word}", f"help {name}")
    return False


def _subcommands(name: str) -> list[str]:
    command = _load(name)
    return list(command.commands) if isinstance(command, click.Group) else []


def _reads_as_command(name: str, words: list[str], arguments: list[str]) -> bool:
    """Whether what follows suits the command, as in `key set qwen` but not `key facts`."""
    if not words:
        return True
    if name == "help":
        return words[0] in _COMMANDS
    if subcommands := _subcommands(name):
        return any(is_slip_for(words[0], each) for each in subcommands)
    flags = {each.partition("=")[0] for each in arguments}
    if flags & (_flags(name) - _flags("ask")):
        return True
    takes_argument = any(isinstance(each, click.Argument) for each in _load(name).params)
    if not takes_argument or len(words) > 1:
        return False
    return name == "ask" or bool(_ID_OR_FILE.fullmatch(words[0]))


def _options(name: str) -> list[click.Option]:
    return [each for each in _load(name).params if isinstance(each, click.Option)]


def _flags(name: str) -> set[str]:
    return {flag for option in _options(name) for flag in (*option.opts, *option.secondary_opts)}


def _mistyped(typed: str, meant: str) -> UsageError:
    message = _(
        "There is no command `{}`. Did you mean `{}`? Nothing was sent. "
        "To ask it as a question, put `ask` first: react-agent ask {}"
    )
    return UsageError(message.format(typed, meant, typed))
