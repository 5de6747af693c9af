"""Starts the command, and turns each error into a message and an exit status."""

import contextlib
import gettext
import io
import sys
from gettext import gettext as _
from typing import NoReturn

import click

from react_agent.cli.display import show_error
from react_agent.cli.environment import load_env_file
from react_agent.cli.exits import ExitStatus, raise_on_termination
from react_agent.cli.group import CommandGroup
from react_agent.cli.terminal import escape_unencodable_output, print_note
from react_agent.errors import AgentError, UsageError
from react_agent.support.language import DOMAIN, LOCALES, localized, phrase
from react_agent.support.secrets import KEY_ADVICE, find_keys, hide, mask_addresses


@click.group(
    cls=CommandGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="react-agent", prog_name="react-agent")
def command() -> None:
    """Give any chat model dependable tools, with no function calling needed.

    With no command, the words are taken as a question for `ask`.

    The exit status is 0 for an answer, 1 if a service failed, 2 for wrong usage, 3 if the agent
    gave up, and 4 if it is waiting for approval or a reply.
    """
    load_env_file()


def main() -> NoReturn:
    """Set up the process's language, signals and output, and run the command."""
    use_catalogue()
    raise_on_termination()
    escape_unencodable_output()
    sys.exit(run(sys.argv[1:]))


def use_catalogue() -> None:
    """Have `_` and `localized` follow the locale. The catalogue serves click's messages too."""
    gettext.bindtextdomain(DOMAIN, LOCALES)
    gettext.textdomain(DOMAIN)


def run(arguments: list[str]) -> int:
    """Run the command, and return its exit status."""
    try:
        status = command.main(arguments, prog_name="react-agent", standalone_mode=False)
        return int(status or 0)
    except click.ClickException as error:
        _show_without_keys(error, arguments)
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


def _show_without_keys(error: click.ClickException, arguments: list[str]) -> None:
    """Click quotes the argument that it rejects, which may be a key."""
    output = io.StringIO()
    error.show(output)
    message = output.getvalue().rstrip()
    keys = find_keys(arguments)
    masked = hide(message, keys)
    print_note(mask_addresses(masked))
    if keys and (isinstance(error, click.NoSuchOption) or masked != message):
        notice = phrase("An argument looks like a key. Nothing was sent or stored. {}", KEY_ADVICE)
        print_note(localized(notice))
