"""The `ask` command answers one question."""

from dataclasses import replace
from gettext import gettext as _
from pathlib import Path
from typing import Any

import click

from react_agent.agent import Agent
from react_agent.cli.agent_options import AgentOptions
from react_agent.cli.attachments import Attachments
from react_agent.cli.building import build_agent
from react_agent.cli.defaults import with_defaults
from react_agent.cli.display import show_run
from react_agent.cli.exits import ExitStatus
from react_agent.cli.following import LastRun, last_run
from react_agent.cli.help import Command, Heading, argument, option
from react_agent.cli.limits import limits_in
from react_agent.cli.options import (
    agent_options,
    file_option,
    json_option,
    no_store_option,
    schema_option,
)
from react_agent.cli.piped import read_piped
from react_agent.cli.recorded import journal_for
from react_agent.cli.steps import RunStream
from react_agent.cli.store_option import store_option
from react_agent.cli.terminal import print_note
from react_agent.errors import UsageError
from react_agent.prompts import language_of
from react_agent.run.history import checked_question
from react_agent.support.content import Content
from react_agent.support.language import phrase
from react_agent.support.secrets import KEY_ADVICE, find_keys
from react_agent.support.text import one_line
from react_agent.toolkit.schema import Schema


@click.command(cls=Command)
@argument("question", nargs=-1)
@option(
    Heading.QUESTION,
    "-c",
    "--continue",
    "follows_up",
    is_flag=True,
    help="Follow up on the last answer that was given in this folder.",
)
@file_option
@agent_options
@schema_option
@json_option
@store_option
@no_store_option
def ask(
    question: tuple[str, ...],
    follows_up: bool,
    output_schema: Schema | None,
    json_output: bool,
    no_store: bool,
    **given: Any,
) -> int:
    """Answer one question.

    The steps go to stderr, and only the answer goes to stdout. Piped input is added to the
    question, or attached if it is a large table.

    If the last run asked you something, -c sends the text as your reply. If it reached a limit, -c
    with a higher limit and no text continues it.
    """
    if len(question) > 1 and find_keys(question):
        raise UsageError(
            phrase(
                "One of these words looks like a key, so nothing was sent or stored. "
                "{} If you meant to ask this, put the whole question in quotes.",
                KEY_ADVICE,
            )
        )
    options = AgentOptions(**given)
    typed = " ".join(question)
    piped = read_piped(may_be_table=bool(typed.strip()), kept=not no_store)
    if isinstance(piped, Path):
        options = replace(options, files=[*options.files, str(piped)])
        piped = ""
    text = "\n\n".join(filter(None, [typed, piped]))
    last = last_run() if follows_up else None
    if last:
        print_note(_("Continuing after: {}").format(one_line(last.listed.question)), "dim")
    if last and last.takes(text):
        agent, stream = _go_on_with(last, options, text, output_schema, no_store=no_store)
    else:
        # The typed question sets the language, whatever the rest is in.
        if typed and (piped or options.files):
            options = replace(options, language=options.language or language_of(typed))
        agent, stream = _begin(last, options, text, output_schema, no_store=no_store)
    result = show_run(agent, stream, resumable=not no_store, json_output=json_output)
    return ExitStatus[result.status.name]


def _begin(
    last: LastRun | None, given: AgentOptions, text: str, schema: Schema | None, *, no_store: bool
) -> tuple[Agent, RunStream]:
    """Start a run, which follows the last one if there is one."""
    if not text.strip():
        raise UsageError(_('Give a question, as in: react-agent "What is 37593 * 67?"'))
    question: Content = checked_question(text)
    options = last.options(given) if last else with_defaults(given)
    if given.files:
        question = Attachments(options, kept=not no_store).question(text, given.files)
    agent = _agent_for(options, no_store=no_store)
    history = last.conversation() if last else []
    return agent, agent.stream(question, history=history, output=schema)


def _go_on_with(
    last: LastRun, given: AgentOptions, text: str, schema: Schema | None, *, no_store: bool
) -> tuple[Agent, RunStream]:
    """Resume the last run. Any text is the reply to its question."""
    if given.files:
        raise UsageError(
            _(
                "Run {} is not finished, and only a new question can have files. "
                "Go on without them first, or leave out -c."
            ).format(last.listed.id)
        )
    agent = _agent_for(last.options(given), no_store=no_store)
    stream = agent.resume_stream(
        last.off_record() if no_store else last.result,
        reply=text if text.strip() else None,
        model=agent.models,
        limits=limits_in(given),
        output=schema,
    )
    return agent, stream


def _agent_for(options: AgentOptions, *, no_store: bool) -> Agent:
    return build_agent(options, None if no_store else journal_for(options), kept=not no_store)
