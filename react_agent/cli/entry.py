"""The `react-agent` command."""

import contextlib
import gc
import gettext
import io
import sys
from gettext import gettext as _
from typing import NoReturn

import click

from react_agent.cli.choosing import COMMANDS, load_command, with_command
from react_agent.cli.display import show_error
from react_agent.cli.environment import load_env_file
from react_agent.cli.exits import ExitStatus, raise_on_termination
from react_agent.cli.terminal import escape_unencodable_output, print_note
from react_agent.errors import AgentError, UsageError
from react_agent.support.language import DOMAIN, LOCALES
from react_agent.support.secrets import KEY_ADVICE, find_keys, hide, mask_addresses


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="react-agent", prog_name="react-agent")
def command() -> None:
    """Give any chat model dependable tools.

    `ask` may be left out: react-agent "What is 37593 * 67?"

    For a command's options: react-agent help COMMAND

    Exit status: 0 answered, 1 service error, 2 usage, 3 gave up, 4 needs approval.
    """
    load_env_file()


def main() -> NoReturn:
    load_command("ask")  # Every command needs what this imports.
    # Start-up leaves little garbage, yet collecting it would take an eighth of a short run's CPU.
    gc.freeze()
    gc.set_threshold(20_000)
    gettext.bindtextdomain(DOMAIN, LOCALES)
    gettext.textdomain(DOMAIN)  # It serves click's own messages too.
    raise_on_termination()
    escape_unencodable_output()
    sys.exit(_run(sys.argv[1:]))


def _run(arguments: list[str]) -> int:
    try:
        arguments = with_command(arguments)
        # To start sooner, import only the command that is used.
        for name in arguments[:1] if arguments[0] in COMMANDS else COMMANDS:
            command.add_command(load_command(name))
        return int(command.main(arguments, prog_name="react-agent", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show(message := io.StringIO())
        keys = find_keys(arguments)
        text = message.getvalue().rstrip()
        masked = hide(text, keys)
        print_note(mask_addresses(masked))
        if keys and (isinstance(error, click.NoSuchOption) or masked != text):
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
