"""Asking the user whether a call may run."""

import sys

from react_agent.cli.terminal import as_json, print_note
from react_agent.run.result import ToolCall


def describe(call: ToolCall) -> str:
    """The whole call, however long: what is approved must be what was shown."""
    return f"{call.tool} {as_json(call.args)}"


def ask_user(call: ToolCall) -> bool:
    print_note(f"Approval needed: {describe(call)}", "yellow")
    print("Allow this call? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes", "是", "好")
