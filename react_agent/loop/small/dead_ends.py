"""Lookups that missed, which the prompt only names if the same words were then found elsewhere.

A small model copies its own last call, even one that found nothing, and takes a miss for the end
of the matter. So a miss is kept back while another lookup is drawn in its place, and becomes a step
of the prompt only if that finds nothing either. Either way, the prompt grows only at its end.

Only a lookup that was drawn so has the thought `retry`, which is how a history is known by it too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from react_agent.loop.small.data import fields_of
from react_agent.loop.small.misses import is_miss, says_nothing_found
from react_agent.loop.small.sources import Sources
from react_agent.run.reading import Call
from react_agent.run.state import Move
from react_agent.toolkit.toolbox import Toolbox


@dataclass(frozen=True)
class DeadEnds:
    moves: Sequence[Move]
    tools: Toolbox
    retry: str

    def start_of_misses(self, end: int) -> int:
        """Where the misses before `end` begin, each drawn in place of the one before."""
        start = end
        while start and self._has_missed(start - 1):
            start -= 1
            if self.moves[start].reading.thought != self.retry:
                break
        return start

    def before(self, index: int) -> range:
        """The misses whose words this move has found."""
        move = self.moves[index]
        if move.reading.thought != self.retry:
            return range(0)
        misses = range(self.start_of_misses(index), index)
        tried = Sources("\n".join(_words(self.moves[n].reading.calls[0]) for n in misses))
        for call, result in move.finished:
            has_found = result.outcome == "ok" and not is_miss(call, result)
            if has_found and any(tried.has(field.value) for field in fields_of(call.args)):
                return misses
        return range(0)

    def includes(self, index: int) -> bool:
        end = index
        while end < len(self.moves) and self._has_missed(end):
            end += 1
        return index < end < len(self.moves) and index in self.before(end)

    def _has_missed(self, index: int) -> bool:
        """Whether the move is one lookup that found nothing, with nothing else to tell."""
        move = self.moves[index]
        if len(move.finished) != 1 or move.steps_left:
            return False
        [(call, result)] = move.finished
        is_fault = result.outcome != "ok" and not says_nothing_found(result.text)
        return self.tools.only_reads(call.tool) and is_miss(call, result) and not is_fault


def _words(call: Call) -> str:
    return "\n".join(str(field.value) for field in fields_of(call.args))
