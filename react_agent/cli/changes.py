"""Shows what a call that needs approval would change in a file."""

from pathlib import Path

from react_agent.agent import Agent, config_of
from react_agent.cli.terminal import print_note
from react_agent.drivers.config import SubAgent
from react_agent.run.records import InChild
from react_agent.run.result import Result, run_of
from react_agent.run.state import State
from react_agent.toolkit.tool import function_of
from react_agent.tools.workspace.diffs import diff_of

_COLOURS = {"+": "green", "-": "red", "@": "cyan", "\\": "dim"}  # by a line's first character


def waiting_diff(agent: Agent, result: Result) -> str | None:
    """The diff of the waiting call. A sub-agent may have made it, in a folder of its own."""
    records = run_of(result).records
    state = State(records)
    tools = config_of(agent).tools
    workdir = config_of(agent).workdir or Path.cwd()
    record = records[-1]
    while isinstance(record, InChild):
        outer = state.open_call(record.position)
        tool = tools.names.get(outer.call.tool)
        function = function_of(tool) if tool else None
        if isinstance(function, SubAgent):
            tools = function.config.tools
            workdir = function.config.workdir or workdir
        state = outer.children[record.child]
        record = record.record
    call = result.pending
    if not call or call.tool not in tools.names:
        return None
    return diff_of(tools.names[call.tool], call.args, workdir)


def show_diff(diff: str | None) -> None:
    for line in diff.split("\n") if diff else ():
        print_note(f"  {line}", _COLOURS.get(line[:1]))
