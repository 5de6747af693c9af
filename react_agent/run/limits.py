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
    """The most that one run may use, together with its sub-agents.

    A run that reaches a limit gives up, and can be resumed with a higher one. When you give a
    `Limits` to a single run, only the limits that you name replace the agent's.

    Attributes:
        steps: The most replies from the model. Retries do not count.
        seconds: The most time for requests and tools. Waiting for a person does not count.
        tool_seconds: The most time for one tool call. A call that takes longer times out, and the
            run goes on.
        tokens: The most tokens, in prompts and replies together, or None for no limit. It is
            checked between requests, so the last request can exceed it.

    Raises:
        UsageError: A limit is not a number above 0.
    """

    steps: Count = 10
    seconds: Positive = 600
    tool_seconds: Positive = 60
    tokens: Count | None = None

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
