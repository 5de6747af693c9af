"""The small profile, built up one aid at a time. `benchmarks.compare aids` scores each stage."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Literal
from unittest.mock import patch

from react_agent.loop.coach import Coach
from react_agent.protocols.base import ANYTHING, Choice
from react_agent.providers.local.backend import LocalBackend
from react_agent.run.records import Replied
from react_agent.run.state import State


class _OnlyHints(Coach):
    def narrow(self, state: State) -> Choice:
        return ANYTHING if state.turns else super().narrow(state)

    def review(self, state: State, reply: Replied) -> Replied:
        return reply


@dataclass(frozen=True)
class Stage:
    name: str
    profile: Literal["small", "lean"]
    without_the_rest: Callable[[], AbstractContextManager[Any]]


STAGES = (
    Stage("Classic prompt", "lean", lambda: patch.object(LocalBackend, "takes_grammar", False)),
    Stage("+ grammar", "lean", nullcontext),
    Stage("+ short listing", "small", lambda: patch("react_agent.loop.coach.Coach", return_value=None)),
    Stage("+ hints", "small", lambda: patch("react_agent.loop.coach.Coach", _OnlyHints)),
    Stage("+ steering", "small", lambda: patch.object(Coach, "_is_guess", return_value=False)),
)
WHOLE = "+ checked answers"
