"""What a caller is told of a call besides its arguments: its role, its own calls, its diff."""

from collections.abc import Sequence

from react_agent.drivers.config import Config, agents_along
from react_agent.run.reading import Call
from react_agent.run.records import Observed, Run
from react_agent.run.state import OpenCall, State
from react_agent.server.errors import JsonObject
from react_agent.toolkit.roles import role_of


def role_name(config: Config, tool: str, within: Sequence[str] = ()) -> str | None:
    """It is "program", "question" or "plan" for those built-in tools, whatever their names."""
    role = role_of(agents_along(config, within)[-1].tools.names.get(tool))
    return role.name.lower() if role else None


def details_of_steps(config: Config, run: Run) -> list[JsonObject]:
    """For each of the result's steps, its `role` and a program's `calls`."""
    state = State()
    made = {}  # by the program's id
    for record in run.records:
        if isinstance(record, Observed):  # A state forgets a call's children once it has ended.
            ending = state.open_call(record.position)
            made[ending.call.id] = _calls_of_program(config, ending)
        state.apply(record)
    return [
        {"role": role_name(config, call.tool), "calls": made.get(call.id, [])}
        for move in state.moves
        for call, _ in move.finished
        if not call.problem
    ]


def begun_calls(config: Config, state: State) -> list[JsonObject]:
    """Those that have started and not ended."""
    return [
        _described(config, each.call) | {"calls": _calls_of_program(config, each)}
        for each in state.open.values()
        if each.started
    ]


def _calls_of_program(config: Config, program: OpenCall) -> list[JsonObject]:
    """Those that have ended, with their results."""
    return [
        _described(config, call) | {"observation": result.text, "outcome": result.outcome}
        for child in program.children.values()
        if child.seeded
        for move in child.moves
        for call, result in move.finished
        if not call.problem
    ]


def _described(config: Config, call: Call) -> JsonObject:
    return {
        "tool": call.tool,
        "args": call.args,
        "id": call.id,
        "role": role_name(config, call.tool),
    }
