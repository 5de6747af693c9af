"""The bounds within which every run ends."""

import math
from dataclasses import dataclass

from react_agent.errors import expect

# Fixed bounds, in characters, far above real use.
MAX_QUESTION = 1_000_000
MAX_HISTORY = 20_000_000
MAX_REPLY = 2_000_000
MAX_RESULT = 10_000_000

MAX_DEPTH = 8  # of sub-agents
MAX_AT_ONCE = 32  # calls side by side


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The budget of one run, shared with its sub-agents."""

    steps: int = 10  # model replies
    seconds: float = 600  # not counting waits for approval
    tool_seconds: float = 60  # for each tool call
    tokens: int | None = None  # prompts and replies together

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name == "tokens" and value is None:
                continue
            whole = name in ("steps", "tokens")
            fits = type(value) in ((int,) if whole else (int, float)) and 0 < value < math.inf
            expect(fits, f"The limit `{name}`", f"a {'whole' if whole else 'finite'} number above 0", value)


@dataclass(frozen=True, slots=True)
class Budget:
    """What is left of a run's limits."""

    steps: float = math.inf
    seconds: float = math.inf
    tokens: float = math.inf
