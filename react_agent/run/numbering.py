"""A conversation's results by their numbers, which is how a model asks for one again."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from react_agent.run.history import History, read_history
from react_agent.run.records import Observed
from react_agent.run.state import Move

_GONE = Observed("ok", omitted=1)  # in a turn that is too far back to load, or has been deleted


class Results(Sequence[Observed]):
    """The result of each call so far, from 0. A session's oldest turns are loaded only if read."""

    def __init__(self, history: History, moves: Sequence[Move]) -> None:
        self._history = history
        self._moves = moves

    def __len__(self) -> int:
        return self._history.older_calls + len(self._recent)

    def __getitem__(self, index: Any) -> Any:
        index = range(len(self))[index] - self._history.older_calls
        if index >= 0:
            return self._recent[index]
        return self._older[index] if -index <= len(self._older) else _GONE

    @cached_property
    def _recent(self) -> list[Observed]:
        return _results_in([*self._history.moves, *self._moves])

    @cached_property
    def _older(self) -> list[Observed]:
        return _results_in(read_history(self._history.load_older()).moves)


def _results_in(moves: Iterable[Move]) -> list[Observed]:
    return [result for move in moves for result in move.results]
