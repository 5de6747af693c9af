"""`ask`."""

import sys
import threading
from dataclasses import replace
from typing import Any

import click

from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.options import agent_options, json_option, no_store_option
from react_agent.cli.report import exit_status, follow
from react_agent.cli.terminal import print_note, stdout_to_stderr
from react_agent.errors import UsageError
from react_agent.prompts import language_of
from react_agent.run.history import checked_question
from react_agent.run.limits import MAX_QUESTION
from react_agent.store.database import default_path
from react_agent.store.journal import Journal
from react_agent.support.files import decode


@click.command()
@click.argument("question", nargs=-1)
@agent_options
@json_option
@no_store_option
def ask(question: tuple[str, ...], json_output: bool, no_store: bool, **given: Any) -> int:
    """Answer a question. Steps go to stderr, and only the answer to stdout.

    Piped input is added to the question.
    """
    options, typed, piped = AgentOptions(**given), " ".join(question), _piped()
    if not (typed + piped).strip():
        raise UsageError('Give a question, as in: react-agent "What is 37593 * 67?"')
    if typed and piped:  # what is piped is material, in whatever language
        options = replace(options, language=options.language or language_of(typed))
    text = checked_question("\n\n".join(filter(None, [typed, piped])))
    options = options.with_defaults()
    with stdout_to_stderr():
        agent = options.agent(None if no_store else Journal(default_path(), options=options.to_record()))
    return exit_status(follow(agent.stream(text), stored=not no_store, json_output=json_output))


def _piped() -> str:
    if not sys.stdin or sys.stdin.isatty():
        return ""
    hint = threading.Timer(
        3, print_note, ["Waiting for piped input to end. If there is none, add </dev/null.", "dim"]
    )
    hint.daemon = True
    hint.start()
    try:
        data = sys.stdin.buffer.read(4 * MAX_QUESTION + 1)
    except OSError:  # nohup leaves stdin unreadable
        return ""
    finally:
        hint.cancel()
    if len(data) > 4 * MAX_QUESTION:
        raise UsageError(
            f"The piped input is over the limit of {MAX_QUESTION:,} characters. Use -t read_file."
        )
    if (text := decode(data)) is None:
        raise UsageError("The piped input is not text.")
    return text.replace("\r\n", "\n").strip("\n")
