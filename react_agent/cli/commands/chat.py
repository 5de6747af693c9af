"""The `chat` command holds a conversation."""

import os
import re
from dataclasses import replace
from difflib import get_close_matches
from gettext import gettext as _
from typing import Any

import click

from react_agent.agent import hosted
from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.chat_input import line_editor, read_piped
from react_agent.cli.commands.runs import find_conversation
from react_agent.cli.display import show_error, show_run
from react_agent.cli.exits import ExitStatus, Terminated
from react_agent.cli.loading import with_absolute_path
from react_agent.cli.options import agent_options, json_option, no_store_option
from react_agent.cli.terminal import can_ask, print_note
from react_agent.drivers.host import Host
from react_agent.errors import AgentError, UsageError
from react_agent.run.state import State
from react_agent.store.in_memory import InMemoryJournal
from react_agent.store.journal import Journal
from react_agent.store.memories import COMMON
from react_agent.support.text import one_line

_EXIT_WORDS = ("exit", "quit", "/exit", "/quit", "退出")


@click.command()
@click.argument("conversation", metavar="[ID]", required=False)
@click.option(
    "-c", "--continue", "latest", is_flag=True, help="Continue this folder's latest conversation."
)
@agent_options
@json_option
@no_store_option
def chat(
    conversation: str | None, latest: bool, json_output: bool, no_store: bool, **given: Any
) -> int:
    """Hold a conversation, or continue the one with that id. In it, /help lists the commands."""
    talk, past = _Chat(InMemoryJournal() if no_store else None, json_output), []
    if conversation or latest:
        journal = Journal()
        past = find_conversation(journal, conversation)
        options, talk.name = AgentOptions(**given).to_resume(past[0]), str(past[0].conversation)
        if State(
            journal.load(past[0].id).records
        ).configured.memory:  # A program's session has its own.
            talk.host = Host()
        if talk.off_record:
            for run in reversed(past):
                talk.off_record.begin(journal.load(run.id)).close(run.status, run.error)
        print_note(_("Continuing after: {}").format(past[0].question), "dim")
    else:
        options = AgentOptions(**given).with_defaults()
    talk.first = options
    talk.use(options)
    read, status = read_piped, 0
    if can_ask():
        print_note(_("Type /help for the commands, or exit to leave."), "dim")
        read = line_editor([run.question for run in reversed(past)], [*talk.commands, "/exit"])
    while (line := read()) is not None and line.strip().lower() not in _EXIT_WORDS:
        try:
            talk.take(line)
        except Terminated:
            raise
        except KeyboardInterrupt:
            print_note("\n" + _("Stopped."), "yellow")
        except AgentError as error:
            show_error(error)
            status = (
                0 if can_ask() else ExitStatus.SERVICE_ERROR
            )  # A script must learn of the failure.
    talk.say_how_to_continue()
    return status


class _Chat:
    first: AgentOptions  # A change of model starts from these, so that a change back finds its address.

    def __init__(self, off_record: Journal | None, json_output: bool) -> None:
        self.off_record, self._json_output = off_record, json_output
        self.name, self.host = os.urandom(4).hex(), Host(memory=COMMON)
        self.commands = {
            "/help": (self._help, _("Show this list.")),
            "/new": (self._new, _("Start another conversation.")),
            "/model": (self._model, _("Show the model. With a name, change to that one.")),
            "/tools": (self._tools, _("Show the tools. With names, change to those.")),
            "/undo": (self._undo, _("Forget the last question and its answer.")),
        }

    def use(self, options: AgentOptions) -> None:
        if options.docs:
            earlier = self.off_record or Journal()
            options = options.after(earlier.load(run.id) for run in earlier.conversation(self.name))
        journal = self.off_record or options.journal()
        self._agent, self._options, self._journal = options.agent(journal), options, journal

    def take(self, line: str) -> None:
        first, *words = line.split() or [""]
        is_near = get_close_matches(first, [*self.commands, "/exit"], cutoff=0.8)
        if first.lower() in self.commands:
            self.commands[first.lower()][0](words)
        elif re.fullmatch(r"/[A-Za-z?]+", first) and (
            not words or is_near
        ):  # It may be about a path.
            raise UsageError(_("There is no command {}. /help lists them.").format(first))
        elif first:
            stream = hosted(self._agent, self.host).stream(line, session=self.name)
            show_run(stream, resumable=False, json_output=self._json_output)

    def say_how_to_continue(self) -> None:
        if not self.off_record and self._journal.conversation(self.name):
            print_note(_("To continue: react-agent chat {}").format(self.name), "dim")

    def _help(self, words: list[str]) -> None:
        for name, (_method, meaning) in self.commands.items():
            print_note(f"{name:8}{meaning}")
        print_note(
            _("Tab completes a command. Alt-Enter, or a space and \\ before Enter, adds a line.")
        )
        print_note(_("Ctrl-C stops a turn. /exit or Ctrl-D ends the chat."))

    def _new(self, words: list[str]) -> None:
        self.say_how_to_continue()
        self.name, self.host = os.urandom(4).hex(), Host(memory=COMMON)
        print_note(_("This is a new conversation."), "dim")

    def _model(self, words: list[str]) -> None:
        if words:
            self.use(replace(self.first.switched_to(" ".join(words)), tools=self._options.tools))
        print_note(_("Model: {}").format(self._agent.model.name.rstrip(":")))

    def _tools(self, words: list[str]) -> None:
        if words:
            self.use(replace(self._options, tools=list(map(with_absolute_path, words))))
        print_note(
            _("Tools: {}").format(", ".join(tool.name for tool in self._agent.tools) or "none")
        )

    def _undo(self, words: list[str]) -> None:
        if not (turns := self._journal.conversation(self.name)):
            return print_note(_("There is nothing to undo."))
        self._journal.delete(turns[0].id)
        question = one_line(turns[0].question, 60)
        return print_note(_("Forgot: {}. What its tools did is not undone.").format(question))
