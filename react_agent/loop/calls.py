"""The calls of one reply: which of them run, what they are called, and which are repeats."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from react_agent.protocols.base import Protocol
from react_agent.run.history import History
from react_agent.run.reading import Reading
from react_agent.run.state import Move, State
from react_agent.toolkit.schema import plain
from react_agent.toolkit.toolbox import Toolbox

_CYCLE_LENGTHS = (1, 2, 3)


def only_read(reading: Reading, protocol: Protocol) -> bool:
    return all(protocol.tools.only_reads(call.tool) for call in reading.calls)


def to_run(reading: Reading, protocol: Protocol) -> Reading:
    """The reading with the calls that will run.

    A model that writes calls as text may mean a later one for after it has seen the first's result.
    To run that one early is harmless only if nothing is changed.
    """
    # By now each number's type is known, and a tool takes floats, so no spelling is needed.
    calls = tuple(replace(call, args=plain(call.args)) for call in reading.calls)
    reading = replace(reading, calls=calls)
    runs_all = protocol.is_native or only_read(reading, protocol)
    return reading if runs_all else with_first(reading, 1)


def with_first(reading: Reading, count: int) -> Reading:
    """Drop the later calls. The model's own words hold those too, so they are not shown again."""
    if count >= len(reading.calls):
        return reading
    return replace(reading, calls=reading.calls[:count], said="", has_dropped_calls=True)


def with_ids(reading: Reading, history: History, state: State) -> Reading:
    """Give each call an id that no other in the conversation has: the server's, if it is one."""
    if not reading.calls:
        return reading
    earlier = itertools.chain(*(exchange.moves for exchange in history.exchanges), state.moves)
    ids = [call.id for move in earlier for call in move.reading.calls]
    taken = {"", *ids}
    names = (f"call_{n}" for n in itertools.count(history.older_calls + len(ids) + 1))
    spare = (name for name in names if name not in taken)
    calls = []
    for call in reading.calls:
        calls.append(replace(call, id=next(spare)) if call.id in taken else call)
        taken.add(calls[-1].id)
    return replace(reading, calls=tuple(calls))


def repeats(moves: Sequence[Move], position: int, tools: Toolbox) -> int:
    """How often a call of the last move has come round before: 0, 1, or 2 for any more.

    A call comes round if it stands twice in one reply, or if the latest moves form a cycle.
    """
    *earlier, call = moves[-1].reading.calls[: position + 1]
    twins = sum((each.tool, each.args) == (call.tool, call.args) for each in earlier)
    if twins and not tools.names[call.tool].repeatable:
        return min(twins, 2)
    moves = [move for move in moves[-20:] if move.reading.calls]
    for length in _CYCLE_LENGTHS:
        if _is_cycle(moves[-2 * length :], length, tools):
            return 2 if _is_cycle(moves[-2 * length - 1 : -1], length, tools) else 1
    return 0


def _is_cycle(moves: Sequence[Move], length: int, tools: Toolbox) -> bool:
    calls = [[(call.tool, call.args) for call in move.reading.calls] for move in moves]
    if len(calls) < 2 * length or calls[:length] != calls[length:]:
        return False
    used = (tools.names.get(name) for move in calls for name, _ in move)
    return not any(tool and tool.repeatable for tool in used)
