"""Asks the person at the terminal about a call that needs approval."""

import sys
from dataclasses import replace
from gettext import gettext as _
from pathlib import Path
from typing import Any

from react_agent.cli.changes import show_diff
from react_agent.cli.terminal import as_json, describe_call, print_note, printable
from react_agent.drivers.approval import Edit, GivenTool, Refuse, Verdict
from react_agent.errors import UsageError
from react_agent.run.result import ToolCall
from react_agent.support import exact_json
from react_agent.support.language import localized, phrase
from react_agent.toolkit.schema import BadArguments
from react_agent.toolkit.tool import Tool, check_arguments
from react_agent.tools.workspace.diffs import diff_of


@GivenTool
def ask_approval(call: ToolCall, tool: Tool, workdir: Path) -> Verdict:
    while True:
        print_note(_("Approval needed: {}").format(describe_call(call)), "yellow")
        if call.reason:
            print_note(call.reason)
        show_diff(diff_of(tool, call.args, workdir))
        choice = _read(_("Allow this call? (r: refuse with a reason, e: edit) [y/N] ")).lower()
        if choice in ("r", "refuse"):
            return Refuse(_read(_("Reason: ")))
        if choice not in ("e", "edit"):
            return choice in ("y", "yes", "是", "好")
        args = _edited(tool, call)
        if args is not None:
            edited = replace(call, args=args)
            print_note(_("Action (edited): {}").format(describe_call(edited)), "cyan")
            return Edit(args)


def parse_arguments(text: str) -> dict[str, Any]:
    try:
        args = exact_json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(phrase("The edit is not JSON: {}.", error)) from None
    if not isinstance(args, dict):
        raise UsageError(
            _('The edit must be an object of all the arguments, such as {"name": "value"}.')
        )
    return args


def _read(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.buffer.readline().decode(sys.stdin.encoding, "replace").strip()


def _edited(tool: Tool, call: ToolCall) -> dict[str, Any] | None:
    """The edit is checked here, where it can be corrected. None means that it was given up."""
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    print_note(_("Enter runs the call. An empty line goes back; Ctrl-U clears it."), "dim")
    session: PromptSession[str] = PromptSession(output=create_output(sys.stderr))
    text = printable(as_json(call.args))
    while True:
        try:
            text = session.prompt(_("Arguments: "), default=text)
            return check_arguments(tool, parse_arguments(text)) if text.strip() else None
        except EOFError:
            return None
        except BadArguments as error:
            print_note(_("The edit does not fit {}: {}.").format(tool.name, error), "red")
        except UsageError as error:
            print_note(localized(error), "red")
