"""The `ask` command answers one question."""

from dataclasses import replace
from gettext import gettext as _
from pathlib import Path
from typing import Any

import click

from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.attachments import Attachments
from react_agent.cli.building import build_agent
from react_agent.cli.defaults import with_defaults
from react_agent.cli.display import show_run
from react_agent.cli.exits import ExitStatus
from react_agent.cli.options import (
    agent_options,
    file_option,
    json_option,
    no_store_option,
    schema_option,
)
from react_agent.cli.piped import read_piped
from react_agent.cli.recorded import journal_for, with_recorded, with_written_files
from react_agent.cli.terminal import print_note
from react_agent.errors import UsageError
from react_agent.prompts import language_of
from react_agent.run.history import Message, checked_question
from react_agent.run.result import Status, own_messages
from react_agent.store import sessions
from react_agent.store.journal import Journal, current_folder
from react_agent.store.listing import RunQuery
from react_agent.support.secrets import KEY_ADVICE, find_keys
from react_agent.support.text import one_line
from react_agent.toolkit.schema import Schema


@click.command()
@click.argument("question", nargs=-1)
@click.option(
    "-c", "--continue", "follows_up", is_flag=True, help="Follow up on this folder's last answer."
)
@file_option
@agent_options
@schema_option
@json_option
@no_store_option
def ask(
    question: tuple[str, ...],
    follows_up: bool,
    output_schema: Schema | None,
    json_output: bool,
    no_store: bool,
    **given: Any,
) -> int:
    """Answer a question. Steps go to stderr, and only the answer to stdout.

    Piped input is added to the question, or attached if it is a large table.
    """
    if len(question) > 1 and find_keys(question):
        raise UsageError(
            f"One of these words looks like a key, so nothing was sent or stored. {KEY_ADVICE} "
            "If you meant to ask this, put the whole question in quotes."
        )
    options = AgentOptions(**given)
    typed = " ".join(question)
    piped = read_piped(may_be_table=bool(typed.strip()), kept=not no_store)
    if isinstance(piped, Path):
        options = replace(options, files=[*options.files, str(piped)])
        piped = ""
    new_files = options.files
    if not (typed + piped).strip():
        raise UsageError(_('Give a question, as in: react-agent "What is 37593 * 67?"'))
    # The typed question sets the language, whatever the rest is in.
    if typed and (piped or new_files):
        options = replace(options, language=options.language or language_of(typed))
    text = checked_question("\n\n".join(filter(None, [typed, piped])))
    if follows_up:
        options, history = _after_last_answer(options)
    else:
        options = with_defaults(options)
        history = []
    content = (
        Attachments(options, kept=not no_store).question(text, new_files) if new_files else text
    )
    agent = build_agent(options, None if no_store else journal_for(options), kept=not no_store)
    stream = agent.stream(content, history=history, output=output_schema)
    result = show_run(stream, resumable=not no_store, json_output=json_output)
    return ExitStatus[result.status.name]


def _after_last_answer(options: AgentOptions) -> tuple[AgentOptions, list[Message]]:
    """The last answered run's options where none are given, and its whole conversation."""
    journal = Journal()
    query = RunQuery(
        folder=current_folder(),
        status=Status.ANSWERED,
        has_options=True,
        without_options=("served", "unattended"),
        limit=1,
    )
    answered = journal.runs(query)
    if not answered:
        raise UsageError(_("Nothing has been answered in this folder yet, so leave out -c."))
    last = answered[0]
    print_note(_("Continuing after: {}").format(one_line(last.question)), "dim")
    run = journal.load(last.id)
    history = [*sessions.history_of(journal, run), *own_messages(run)]
    return with_written_files(with_recorded(options, last), [run]), history
