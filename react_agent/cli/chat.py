"""The `chat` command holds a conversation."""

import os
import sys
from collections.abc import Callable
from typing import Any

import click

from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.display import show_run
from react_agent.cli.exits import ExitStatus, Terminated
from react_agent.cli.options import agent_options, json_option, no_store_option
from react_agent.cli.runs import find_conversation
from react_agent.cli.terminal import can_ask, print_note
from react_agent.drivers.config import Hosting
from react_agent.errors import AgentError
from react_agent.run.history import Message
from react_agent.run.limits import MAX_HISTORY
from react_agent.run.state import State
from react_agent.store import sessions
from react_agent.store.database import default_path
from react_agent.store.journal import Journal
from react_agent.support.files import decode

_EXIT_WORDS = ("exit", "quit", "/exit", "/quit", "退出")


@click.command()
@click.argument("conversation", metavar="[ID]", required=False)
@click.option("-c", "--continue", "latest", is_flag=True, help="Continue this folder's latest conversation.")
@agent_options
@json_option
@no_store_option
def chat(conversation: str | None, latest: bool, json_output: bool, no_store: bool, **given: Any) -> int:
    """Hold a conversation, or continue the one with that id.

    Ctrl-C stops the turn; `exit` or Ctrl-D ends the chat.
    """
    options, past, name = AgentOptions(**given), [], os.urandom(4).hex()
    history: list[Message] = []  # This stands in for the session when nothing is stored.
    hosting = Hosting(shares_memory=True)
    if conversation or latest:
        journal = Journal(default_path())
        past = find_conversation(journal, conversation)
        options, name = options.to_resume(past[0]), str(past[0].conversation)
        history = _without_oldest(sessions.messages(journal, name)) if no_store else []
        if State(journal.load(past[0].id).records).configured.memory:  # A program's session has its own.
            hosting = Hosting()
        print_note(f"Continuing after: {past[0].question}", "dim")
    options = options.with_defaults()
    agent = options.agent(None if no_store else options.journal())
    read = _line_editor([run.question for run in reversed(past)]) if can_ask() else _read_line

    status, has_turns = 0, bool(past)
    while (line := read()) is not None and line.strip().lower() not in _EXIT_WORDS:
        if not line.strip():
            continue
        has_turns = True
        try:
            stream = agent.stream(line, history=history, session=None if no_store else name, hosting=hosting)
            result = show_run(stream, resumable=False, json_output=json_output)
        except Terminated:
            raise
        except KeyboardInterrupt:
            print_note("\nStopped.", "yellow")
        except AgentError as error:
            print_note(f"Error: {error}", "red")
            status = 0 if can_ask() else ExitStatus.SERVICE_ERROR  # A script must learn of the failure.
        else:
            history = _without_oldest(result.messages) if no_store else []
    if has_turns and not no_store:
        print_note(f"To continue: react-agent chat {name}", "dim")
    return status


def _without_oldest(messages: list[Message]) -> list[Message]:
    """Drop the oldest exchanges once they are more than any model can take."""
    size, start = 0, len(messages)
    for index in reversed(range(len(messages))):
        size += len(str(messages[index]))
        if size > MAX_HISTORY // 10:
            break
        if messages[index]["role"] == "user":
            start = index
    return messages[start:]


def _read_line() -> str | None:
    line = sys.stdin.buffer.readline()
    return (decode(line) or "").rstrip("\r\n") if line else None


def _line_editor(earlier: list[str]) -> Callable[[], str | None]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.history import InMemoryHistory
    from prompt_toolkit.output import create_output

    print_note("Ctrl-C stops a turn. Type exit to leave.", "dim")
    session: PromptSession[str] = PromptSession(
        history=InMemoryHistory(earlier), output=create_output(sys.stderr)
    )

    def read() -> str | None:
        try:
            return session.prompt("> ")
        except Terminated:
            raise
        except KeyboardInterrupt:
            return ""
        except EOFError:
            return None

    return read
