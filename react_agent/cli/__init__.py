"""The `react-agent` command."""

import contextlib
import gc
import gettext
import importlib
import io
import os
import sys
from gettext import gettext as _
from typing import NoReturn

import click

from react_agent.cli.ask import ask
from react_agent.cli.display import show_error
from react_agent.cli.environment import load_env_file
from react_agent.cli.exits import ExitStatus, raise_on_termination
from react_agent.cli.terminal import escape_unencodable_output, print_note
from react_agent.errors import AgentError, UsageError
from react_agent.support.language import DOMAIN, LOCALES
from react_agent.support.secrets import KEY_ADVICE, find_keys, hide

_COMMANDS: tuple[str, ...] = ("ask", "chat", "resume", "runs", "keys", "config", "tools", "doctor")
_COMMANDS += ("eval", "serve", "mcp", "batch", "worker")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="react-agent", prog_name="react-agent")
def command() -> None:
    """Give any chat model dependable tools.

    `ask` may be left out: react-agent "What is 37593 * 67?"

    Exit status: 0 answered, 1 service error, 2 usage, 3 gave up, 4 needs approval.
    """
    load_env_file()


def main() -> NoReturn:
    # Start-up leaves little garbage, yet collecting it would take an eighth of a short run's CPU.
    gc.freeze()
    gc.set_threshold(20_000)
    gettext.bindtextdomain(DOMAIN, LOCALES)
    gettext.textdomain(DOMAIN)  # It serves click's own messages too.
    raise_on_termination()
    escape_unencodable_output()
    sys.exit(_run(_with_command(sys.argv[1:])))


def _run(arguments: list[str]) -> int:
    try:
        # To start sooner, import only the command that is used.
        for name in arguments[:1] if arguments[0] in _COMMANDS else _COMMANDS:
            module = "evaluate" if name == "eval" else name
            command.add_command(getattr(importlib.import_module(f"{__name__}.{module}"), module))
        return int(command.main(arguments, prog_name="react-agent", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show(message := io.StringIO())
        keys = find_keys(arguments)
        print_note(masked := hide(message.getvalue().rstrip(), keys))
        if keys and (isinstance(error, click.NoSuchOption) or masked not in message.getvalue()):
            print_note(f"An argument looks like a key. Nothing was sent or stored. {KEY_ADVICE}")
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        print_note(_("Stopped."))
        return ExitStatus.INTERRUPTED
    except ImportError as error:  # A part that needs an extra says which.
        show_error(UsageError(str(error)))
        return ExitStatus.USAGE
    except AgentError as error:
        show_error(error)
        return ExitStatus.USAGE if isinstance(error, UsageError) else ExitStatus.SERVICE_ERROR
    finally:
        with contextlib.suppress(BrokenPipeError):
            sys.stdout.flush()


def _with_command(arguments: list[str]) -> list[str]:
    """Put the command's name first, and make it `ask` if there is none."""
    if arguments[:1] in (["-h"], ["--help"], ["--version"]) or (not arguments and os.isatty(0)):
        return arguments or ["--help"]
    options = [each for each in ask.params if isinstance(each, click.Option)]
    takes_value = {name for option in options if not option.is_flag for name in option.opts}
    for index, word in enumerate(arguments):
        is_value = index and arguments[index - 1] in takes_value
        if word in _COMMANDS and not is_value:
            return [word, *arguments[:index], *arguments[index + 1 :]]
        if word == "--" or not (is_value or word.startswith("-")):
            break
    return ["ask", *arguments]
