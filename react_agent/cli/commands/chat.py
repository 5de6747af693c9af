"""The `chat` command holds a conversation."""

import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from gettext import gettext as _
from typing import Any, NamedTuple

import click

from react_agent.agent import Agent, hosted
from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.attachments import Attachments
from react_agent.cli.building import build_agent
from react_agent.cli.chat_input import line_editor, read_piped
from react_agent.cli.defaults import switched_to, with_defaults
from react_agent.cli.display import show_error, show_run
from react_agent.cli.exits import ExitStatus, Terminated
from react_agent.cli.help import Command, Heading, argument, option
from react_agent.cli.limits import is_at_limit, limits_in
from react_agent.cli.loading import with_absolute_path
from react_agent.cli.options import agent_options, file_option, json_option, no_store_option
from react_agent.cli.questions import question_of, show_question
from react_agent.cli.recorded import (
    find_conversation,
    journal_for,
    with_recorded,
    with_written_files,
)
from react_agent.cli.steps import RunStream
from react_agent.cli.store_option import chosen_journal, store_flag, store_option
from react_agent.cli.terminal import can_ask, print_note
from react_agent.drivers.host import Host
from react_agent.errors import AgentError, UsageError
from react_agent.prompts import language_of
from react_agent.run.limits import Limits
from react_agent.run.result import Result, result_of
from react_agent.run.state import State
from react_agent.store.in_memory import InMemoryJournal
from react_agent.store.journal import Journal
from react_agent.store.listing import ListedRun
from react_agent.store.memories import COMMON
from react_agent.support.content import Content, as_text
from react_agent.support.text import one_line

_EXIT_WORDS = ("exit", "quit", "/exit", "/quit", "退出")


@click.command(cls=Command)
@argument("conversation", metavar="[ID]", required=False)
@option(
    Heading.QUESTION,
    "-c",
    "--continue",
    "latest",
    is_flag=True,
    help="Continue the latest conversation that began in this folder.",
)
@file_option
@agent_options
@json_option
@store_option
@no_store_option
def chat(
    conversation: str | None, latest: bool, json_output: bool, no_store: bool, **given: Any
) -> int:
    """Hold a conversation.

    Give an ID to continue that conversation. In the chat, /help lists its commands.
    """
    options = AgentOptions(**given)
    talk = _Chat(new_files=options.files, no_store=no_store, json_output=json_output)
    limits = limits_in(options)
    earlier_questions = []
    if conversation or latest:
        journal = chosen_journal()
        turns = find_conversation(journal, conversation)
        options = with_recorded(options, turns[0])
        talk.continue_after(journal, turns)
        earlier_questions = [run.question for run in reversed(turns)]
    else:
        options = with_defaults(options)
    talk.begin(options)
    if can_ask():
        print_note(_("Type /help for the commands, or exit to leave."), "dim")
        read = line_editor(earlier_questions, [*talk.commands, "/exit"])
    else:
        read = read_piped
    has_failed = _fails(partial(talk.take_up_latest, limits))
    has_failed |= _converse(talk, read)
    talk.say_how_to_continue()
    # A person has seen the error, but a script can only learn of it from the status.
    return ExitStatus.SERVICE_ERROR if has_failed and not can_ask() else 0


def _converse(talk: "_Chat", read: Callable[[], str | None]) -> bool:
    """Take lines until the user leaves. Return whether any of them ended in an error."""
    has_failed = False
    for line in iter(read, None):
        if line.strip().lower() in _EXIT_WORDS:
            break
        has_failed |= _fails(partial(talk.take, line))
    return has_failed


def _fails(turn: Callable[[], None]) -> bool:
    """Take a turn, and return whether it ended in an error. The chat goes on either way."""
    try:
        turn()
    except Terminated:
        raise
    except KeyboardInterrupt:
        print_note("\n" + _("Stopped."), "yellow")
    except AgentError as error:
        show_error(error)
        return True
    return False


class _Command(NamedTuple):
    run: Callable[[list[str]], None]  # It is given the words after the command's name.
    meaning: str


class _Chat:
    # `begin` sets these.
    _first_options: AgentOptions  # /model starts from these, so a change back finds its address.
    _options: AgentOptions
    _journal: Journal
    _agent: Agent

    def __init__(self, *, new_files: Sequence[str], no_store: bool, json_output: bool) -> None:
        self._new_files = new_files  # They go with the next question.
        self._off_record = InMemoryJournal() if no_store else None
        self._json_output = json_output
        self._session = secrets.token_hex(4)
        self._host = Host(memory=COMMON)  # All the user's chats share their memories.
        self._asking: Result | None = None  # a turn that takes the next message as its reply
        self.commands = {
            "/help": _Command(self._help, _("Show this list.")),
            "/new": _Command(self._new, _("Start another conversation.")),
            "/model": _Command(self._model, _("Show the model. With a name, change to that one.")),
            "/tools": _Command(self._tools, _("Show the tools. With names, change to those.")),
            "/undo": _Command(self._undo, _("Forget the last question and its answer.")),
        }

    def continue_after(self, journal: Journal, turns: list[ListedRun]) -> None:
        """Take up a recorded conversation. Its turns come newest first."""
        latest = turns[0]
        self._session = str(latest.conversation)
        if State(journal.load(latest.id).records).configured.memory:
            self._host = Host()  # A program's session keeps memories of its own.
        if self._off_record:
            for run in reversed(turns):
                self._off_record.begin(journal.load(run.id)).close(run.status, run.error)
        print_note(_("Continuing after: {}").format(one_line(latest.question)), "dim")

    def begin(self, options: AgentOptions) -> None:
        self._first_options = options
        self._use(options)

    def take_up_latest(self, limits: Limits | None) -> None:
        """The latest turn may have asked a question, or hit a limit that has now been raised."""
        turns = self._journal.conversation(self._session)
        if not turns:
            return
        latest = result_of(self._journal.load(turns[0].id))
        question = question_of(latest)
        if question is not None:
            show_question(question)
            self._asking = latest
        elif limits and is_at_limit(latest):
            self._show(self._hosted.resume_stream(latest, limits=limits))

    def take(self, line: str) -> None:
        """Carry out a command, reply to the model's question, or begin a turn."""
        if not line.strip():
            return
        first, *words = line.split()
        if first.lower() in self.commands:
            self.commands[first.lower()].run(words)
        elif self._is_meant_as_command(first, words):
            raise UsageError(_("There is no command {}. /help lists them.").format(first))
        elif self._asking:
            self._show(self._hosted.resume_stream(self._asking, reply=line))
        else:
            self._answer(line)

    @property
    def _hosted(self) -> Agent:
        return hosted(self._agent, self._host)

    def _show(self, stream: RunStream) -> Result:
        self._asking = None
        result = show_run(
            self._hosted, stream, resumable=False, json_output=self._json_output, in_chat=True
        )
        if question_of(result) is not None:
            self._asking = result
        return result

    def _answer(self, line: str) -> None:
        question: Content = line
        if self._new_files:
            attachments = Attachments(self._options, kept=not self._off_record)
            question = attachments.question(line, self._new_files)
            # What was typed sets the language, whatever the files are in.
            language = self._options.language or language_of(line)
            if language != (self._options.language or language_of(as_text(question, ""))):
                self._use(replace(self._options, language=language))
        result = self._show(self._hosted.stream(question, session=self._session))
        if result.answer is not None or self._asking:
            self._new_files = ()

    def say_how_to_continue(self) -> None:
        if not self._off_record and self._journal.conversation(self._session):
            words = self._session + store_flag()
            print_note(_("To continue: react-agent chat {}").format(words), "dim")

    def _use(self, options: AgentOptions) -> None:
        """Change the agent. If the options are wrong, the chat keeps the one that it has."""
        if options.docs or options.files:
            earlier = self._off_record or chosen_journal()
            turns = earlier.conversation(self._session)
            options = with_written_files(options, (earlier.load(run.id) for run in turns))
        journal = self._off_record or journal_for(options)
        self._agent = build_agent(options, journal, kept=not self._off_record)
        self._options = options
        self._journal = journal

    def _is_meant_as_command(self, first: str, words: list[str]) -> bool:
        """True for `/hlep me`, but `/tmp is full` is a question about a path."""
        if not re.fullmatch(r"/[A-Za-z?]+", first):
            return False
        return not words or bool(get_close_matches(first, [*self.commands, "/exit"], cutoff=0.8))

    def _help(self, words: list[str]) -> None:
        for name, command in self.commands.items():
            print_note(f"{name:8}{command.meaning}")
        print_note(
            _("Tab completes a command. Alt-Enter, or a space and \\ before Enter, adds a line.")
        )
        print_note(_("Ctrl-C stops a turn. /exit or Ctrl-D ends the chat."))

    def _new(self, words: list[str]) -> None:
        self.say_how_to_continue()
        self._session = secrets.token_hex(4)
        self._host = Host(memory=COMMON)
        self._new_files = self._options.files
        self._asking = None
        print_note(_("This is a new conversation."), "dim")

    def _model(self, words: list[str]) -> None:
        if words:
            switched = switched_to(self._first_options, " ".join(words))
            self._use(replace(switched, tools=self._options.tools))
        print_note(_("Model: {}").format(self._agent.model.name.rstrip(":")))

    def _tools(self, words: list[str]) -> None:
        if words:
            self._use(replace(self._options, tools=list(map(with_absolute_path, words))))
        names = ", ".join(tool.name for tool in self._agent.tools)
        print_note(_("Tools: {}").format(names or "none"))

    def _undo(self, words: list[str]) -> None:
        turns = self._journal.conversation(self._session)
        if not turns:
            print_note(_("There is nothing to undo."))
            return
        self._journal.delete(turns[0].id)
        self._asking = None
        if len(turns) == 1:
            self._new_files = self._options.files
        question = one_line(turns[0].question, 60)
        print_note(_("Forgot: {}. What its tools did is not undone.").format(question))
