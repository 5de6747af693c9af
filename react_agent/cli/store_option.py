"""`--store`, which chooses the command's journal.

It is no part of `AgentOptions`, since its address may hold a password and is never recorded.
"""

import os
import shlex
from gettext import gettext as _

import click

from react_agent.cli.help import Heading, option
from react_agent.errors import UsageError
from react_agent.store.journal import Journal

_GIVEN = "react_agent.store"  # the key of the journal in click's context


def _remember(context: click.Context, option: click.Parameter, location: str | None) -> None:
    if location is None:
        return
    if not location.strip():  # as when a shell variable is not set
        raise UsageError(_("--store is empty. Give a file's path, or a postgresql:// address."))
    context.meta[_GIVEN] = Journal(location)


store_option = option(
    Heading.JOURNAL,
    "--store",
    metavar="PATH_OR_URL",
    expose_value=False,
    callback=_remember,
    help="The journal to use: a file, or postgresql://USER@HOST/DATABASE. "
    "The default is REACT_AGENT_STORE, or else a file in the data folder.",
)


def chosen_journal() -> Journal:
    """That of --store, or else of REACT_AGENT_STORE, or else the one in the data folder."""
    return _given() or Journal(os.environ.get("REACT_AGENT_STORE", "").strip() or None)


def store_flag() -> str:
    """What a command that we suggest must end with, to find the same journal."""
    given = _given()
    return f" --store {shlex.quote(given.location)}" if given else ""


def _given() -> Journal | None:
    context = click.get_current_context(silent=True)
    return context.meta.get(_GIVEN) if context else None
