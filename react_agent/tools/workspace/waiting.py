"""The diff of the call that a run is waiting on, which a sub-agent may have made in its folder."""

from pathlib import Path

from react_agent.drivers.config import Config, agents_along
from react_agent.run.records import InChild, Run
from react_agent.run.state import State
from react_agent.tools.workspace.diffs import diff_of


def waiting_diff(config: Config, run: Run) -> str | None:
    """What the waiting call would change in a file, as that file stands now."""
    state = State(run.records)
    waiting = state.pending
    if not waiting:
        return None
    within = []
    record = run.records[-1]
    while isinstance(record, InChild):
        parent = state.open_call(record.position)
        within.append(parent.call.tool)
        state = parent.children[record.child]
        record = record.record
    agents = agents_along(config, within)
    tool = agents[-1].tools.names.get(waiting.tool)
    workdir = next((each.workdir for each in reversed(agents) if each.workdir), Path.cwd())
    return diff_of(tool, waiting.args, workdir) if tool else None
