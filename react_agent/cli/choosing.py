"""Works out which command some arguments mean, since `ask` may be left out."""

import importlib
import os
import re
from functools import cache
from gettext import gettext as _

import click

from react_agent.errors import UsageError

COMMANDS = (
    *("ask", "chat", "resume", "runs", "keys", "config", "tools"),
    *("doctor", "eval", "serve", "mcp", "batch", "worker"),
)
_HELP = ("help", "帮助")
_SPELLED_OUT = {"evaluate": "eval", "configure": "config", "configuration": "config"}
_ID_OR_FILE = re.compile(
    r"[0-9a-f]{3,}|[a-z][\w-]*[\d_-][\w-]*|.+\.[a-z]+"
)  # 3fa9, user-7, 问题.csv
_LONG_NAME = 6  # letters. From this length on, a name is known in spite of two slips.


def load_command(name: str) -> click.Command:
    module = "evaluate" if name == "eval" else name
    command: click.Command = getattr(
        importlib.import_module(f"{__package__}.commands.{module}"), module
    )
    return command


def with_command(arguments: list[str]) -> list[str]:
    """Put the command's name first, and make it `ask` if there is none."""
    if arguments[:1] in (["-h"], ["--help"], ["--version"]) or (not arguments and os.isatty(0)):
        return arguments or ["--help"]
    positions = _positions_of_words(arguments)
    if not positions:
        return ["ask", *arguments]
    first, *words = (arguments[position] for position in positions)
    others = [each for position, each in enumerate(arguments) if position != positions[0]]
    if first in COMMANDS:
        return [first, *others]
    if first.lower() in _HELP and (topic := _help_topic(words)) is not None:
        return [*topic, "--help"]
    if first.lower() == "version" and not words:
        return ["--version"]
    for name in (*COMMANDS, "help"):
        if _is_slip_for(first, name) and _reads_as_command(name, words, others):
            raise _mistyped(first, name)
    return ["ask", *arguments]


def _positions_of_words(arguments: list[str]) -> list[int]:
    """Where the arguments are that are neither options nor their values, as far as any `--`."""
    options = [each for each in load_command("ask").params if isinstance(each, click.Option)]
    takes_value = {name for option in options if not option.is_flag for name in option.opts}
    positions = []
    is_value = False
    for position, argument in enumerate(arguments):
        if argument == "--" and not is_value:
            break
        if not (is_value or argument.startswith("-")):
            positions.append(position)
        is_value = not is_value and argument in takes_value
    return positions


def _help_topic(words: list[str]) -> list[str] | None:
    """The command that the words after `help` name. None means a question: `help me write`."""
    if not words:
        return []
    name, *rest = words
    if name in COMMANDS:
        is_topic = not rest or (len(rest) == 1 and rest[0] in _subcommands(name))
        return words if is_topic else None
    for command in COMMANDS:
        if not rest and _is_slip_for(name, command):
            raise _mistyped(f"help {name}", f"help {command}")
    return None


def _subcommands(name: str) -> list[str]:
    command = load_command(name)
    return list(command.commands) if isinstance(command, click.Group) else []


def _reads_as_command(name: str, words: list[str], arguments: list[str]) -> bool:
    """Whether what follows suits the command, as in `key set qwen` but not `key facts`."""
    if not words:
        return True
    if name == "help":
        return words[0] in COMMANDS
    if subcommands := _subcommands(name):
        return any(_is_slip_for(words[0], each) for each in subcommands)
    flags = {each.partition("=")[0] for each in arguments}
    if flags & (_options_of(name) - _options_of("ask")):
        return True
    takes_argument = any(isinstance(each, click.Argument) for each in load_command(name).params)
    if not takes_argument or len(words) > 1:
        return False
    return name == "ask" or bool(_ID_OR_FILE.fullmatch(words[0]))


def _options_of(name: str) -> set[str]:
    options = [each for each in load_command(name).params if isinstance(each, click.Option)]
    return {flag for option in options for flag in (*option.opts, *option.secondary_opts)}


def _is_slip_for(word: str, name: str) -> bool:
    """Whether a word is the name mistyped, cut short or spelled out: bacth, conf, evaluate."""
    word = word.lower()
    if not re.fullmatch(r"[a-z0-9-]{2,}", word):
        return False
    if (len(word) >= 4 and name.startswith(word)) or _SPELLED_OUT.get(word) == name:
        return True
    slips = _slips(word, name)
    if word[0] != name[0]:  # Many real words differ from a name only there: what, task, match.
        return slips == 1 and len(word) >= 3 and word in (name[1:], name[1] + name[0] + name[2:])
    return slips <= (2 if len(name) >= _LONG_NAME and len(word) >= 5 else 1)


@cache
def _slips(word: str, name: str) -> int:
    """How many letters were added, dropped, changed or swapped with the next, up to 3."""
    if abs(len(word) - len(name)) > 2:
        return 3
    if not (word and name):
        return len(word + name)
    if word[0] == name[0]:
        return _slips(word[1:], name[1:])
    repairs = [(word[1:], name), (word, name[1:]), (word[1:], name[1:])]
    if word[:2] == name[:2][::-1]:
        repairs.append((word[2:], name[2:]))
    return min(3, 1 + min(_slips(*repair) for repair in repairs))


def _mistyped(typed: str, meant: str) -> UsageError:
    message = _(
        "There is no command `{}`. Did you mean `{}`? Nothing was sent. "
        "To ask it as a question, put `ask` first: react-agent ask {}"
    )
    return UsageError(message.format(typed, meant, typed))
