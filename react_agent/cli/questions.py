"""Puts the model's question to the person at the terminal."""

import sys
from gettext import gettext as _

from react_agent.cli.call_text import with_margin
from react_agent.cli.terminal import print_note
from react_agent.run.result import Result, Status


def question_of(result: Result) -> str | None:
    """What the run has asked, if it is waiting for a reply."""
    if result.pending and result.status is Status.NEEDS_INPUT:
        return str(result.pending.args["question"])
    return None


def show_question(question: str) -> None:
    print_note(_("Question for you: {}").format(with_margin(question)), "yellow")


def ask_person(question: str) -> str | None:
    """The reply, which is empty if the person declines. None leaves the question for later."""
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    show_question(question)
    session: PromptSession[str] = PromptSession(output=create_output(sys.stderr))
    try:
        return session.prompt(_("Your reply (Enter alone declines): ")).strip()
    except EOFError:
        return None
