"""Shows what a call that needs approval would change in a file."""

from react_agent.agent import Agent, config_of
from react_agent.cli.terminal import print_note
from react_agent.run.result import Result, run_of
from react_agent.tools.workspace.waiting import waiting_diff

_COLOURS = {"+": "green", "-": "red", "@": "cyan", "\\": "dim"}  # by a line's first character


def diff_for(agent: Agent, result: Result) -> str | None:
    """The diff of the waiting call. A sub-agent may have made it, in a folder of its own."""
    return waiting_diff(config_of(agent), run_of(result))


def show_diff(diff: str | None) -> None:
    for line in diff.split("\n") if diff else ():
        print_note(f"  {line}", _COLOURS.get(line[:1]))
