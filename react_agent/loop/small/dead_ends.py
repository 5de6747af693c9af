"""Lookups that missed, which the prompt leaves out if the same words were then found elsewhere.

A small model copies its own last call, even one that found nothing, and takes a miss for the end
of the matter. So a miss is kept back while another lookup is drawn, and is shown only if that
finds nothing either. Since it was never shown before, the prompt still grows only at its end.
"""

from collections.abc import Sequence

from react_agent.loop.small.data import fields_of
from react_agent.loop.small.misses import is_miss
from react_agent.loop.small.sources import folded
from react_agent.run.reading import Call
from react_agent.run.state import Move
from react_agent.toolkit.toolbox import Toolbox


def start_of_search(moves: Sequence[Move], tools: Toolbox, redrawn: str) -> int:
    """Where the latest misses begin, each drawn in place of the one before.

    `redrawn` is the thought of a lookup that was drawn so.
    """
    start = len(moves)
    while start and _has_missed(moves[start - 1], tools):
        start -= 1
        if moves[start].reading.thought != redrawn:
            break
    return start


def is_dead_end(moves: Sequence[Move], index: int, tools: Toolbox, redrawn: str) -> bool:
    """Whether a move is one of a search's misses, and that search then found the same words."""
    end = index
    while end < len(moves) and _has_missed(moves[end], tools):
        end += 1
    if end in (index, len(moves)) or moves[end].reading.thought != redrawn:
        return False
    start = start_of_search(moves[:end], tools, redrawn)
    tried = " ".join(value for move in moves[start:end] for value in _values(move.reading.calls[0]))
    went_well = ((call, result) for call, result in moves[end].finished if result.outcome == "ok")
    finds = (call for call, result in went_well if not is_miss(call, result))
    return start <= index and any(value in tried for call in finds for value in _values(call))


def _has_missed(move: Move, tools: Toolbox) -> bool:
    """Whether the move is one lookup that found nothing, with nothing else to tell the model."""
    if len(move.finished) != 1 or move.steps_left:
        return False
    [(call, result)] = move.finished
    return tools.only_reads(call.tool) and is_miss(call, result)


def _values(call: Call) -> list[str]:
    return [folded(str(field.value)) for field in fields_of(call.args)]
