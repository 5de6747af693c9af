"""The bounds within which every run ends."""

import math
from dataclasses import dataclass, replace
from typing import Self

from react_agent.support.checking import Count, Positive, check

# Fixed bounds, in characters, far above real use.
MAX_QUESTION = 1_000_000
MAX_HISTORY = 20_000_000
MAX_REPLY = 2_000_000
MAX_RESULT = 10_000_000

MAX_DEPTH = 8  # of sub-agents
MAX_AT_ONCE = 32  # calls side by side

_NAMED = "_named"  # the attribute in which `Limits` keeps the names that it was given


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The budget of one run, shared with its sub-agents.

    Given to a run, it changes only the limits that it names.
    """

    steps: Count = 10  # model replies
    seconds: Positive = 600  # not counting waits for approval
    tool_seconds: Positive = 60  # for each tool call
    tokens: Count | None = None  # prompts and replies together

    def __new__(cls, *_: object, **named: object) -> Self:
        for name in named.keys() & cls.__annotations__.keys():
            check(f"The limit `{name}`", named[name], cls.__annotations__[name])
        self = super().__new__(cls)
        object.__setattr__(self, _NAMED, frozenset(named))
        return self


def changed_limits(limits: Limits, changes: Limits) -> Limits:
    """`limits` with the values that `changes` was made with. The result names those same ones."""
    named: frozenset[str] = getattr(changes, _NAMED)
    changed = replace(limits, **{name: getattr(changes, name) for name in named})
    object.__setattr__(changed, _NAMED, named)
    return changed


@dataclass(frozen=True, slots=True)
class Budget:
    """What is left of a run's limits."""

    steps: float = math.inf
    seconds: float = math.inf
    tokens: float = math.inf
