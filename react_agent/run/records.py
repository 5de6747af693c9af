"""A run is a value: a question, then a list of plain records that only grows.

The journal stores these as JSON under their class and field names, so a rename needs a migration.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from react_agent.run.reading import Call, Reading


class Reason(StrEnum):
    """Why a run gave up."""

    STEP_LIMIT = "step_limit"
    TIME_LIMIT = "time_limit"
    TOKEN_LIMIT = "token_limit"
    UNREADABLE = "unreadable"
    REPEATING = "repeating"
    UNSUPPORTED = "unsupported"


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """What was asked of the model."""

    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    estimated: bool = False  # some request had no figures from the server, as when we hang up

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            requests=self.requests + other.requests,
            prompt_tokens=self.prompt_tokens + other.prompt_tokens,
            completion_tokens=self.completion_tokens + other.completion_tokens,
            estimated=self.estimated or other.estimated,
        )


@dataclass(frozen=True, slots=True)
class Replied:
    """The model's reply, as it was read."""

    reading: Reading
    usage: Usage
    seconds: float


@dataclass(frozen=True, slots=True)
class Discarded:
    """A request that gave no reply to read: a stop word may have cut it, the time ran out, or it failed."""

    why: Literal["stop_word", "time", "error"]
    usage: Usage
    seconds: float


@dataclass(frozen=True, slots=True)
class SetAside:
    """A small model's reply that only repeated a call to `tool`, or made up an `answer`."""

    usage: Usage
    seconds: float
    tool: str | None = None
    answer: str | None = None


@dataclass(frozen=True, slots=True)
class Paused:
    """The next call needs approval, and there was nobody to ask."""

    call: Call


@dataclass(frozen=True, slots=True)
class Approval:
    """The verdict on the next call."""

    granted: bool


@dataclass(frozen=True, slots=True)
class Started:
    """The next call is about to run. With no result after it, nobody knows whether it did."""


Outcome = Literal["ok", "error", "timeout", "interrupted", "refused", "repeated", "invalid"]


@dataclass(frozen=True, slots=True)
class Observed:
    """How a call ended."""

    outcome: Outcome
    text: str = ""  # the tool's result or error; the prompts word the other outcomes
    seconds: float = 0.0  # not counting child runs, whose records carry their own
    created: tuple[str, ...] = ()  # files
    omitted: int = 0  # characters that were too many to keep
    looping: bool = False  # the model has begun to repeat itself, and is told so


@dataclass(frozen=True, slots=True)
class Compacted:
    """From here on the prompt is shortened like this, to fit a window of so many tokens."""

    window: int | None = None
    history_dropped: int = 0  # exchanges
    turns_dropped: int = 0
    turns_clipped: int = 0


@dataclass(frozen=True, slots=True)
class WrappingUp:
    """The next reply is the last, and must be an answer."""

    reason: Reason


@dataclass(frozen=True, slots=True)
class Ended:
    """The run is over, with an answer or with a reason."""

    answer: str | None = None
    reason: Reason | None = None
    best_effort: str | None = None


@dataclass(frozen=True, slots=True)
class Nested:
    """A record of a child run that the running call started."""

    child: str
    is_agent: bool  # a sub-agent, whose replies count as steps, as against a tool's plain prompt
    record: "Record"


Record = (
    Replied
    | Discarded
    | SetAside
    | Paused
    | Approval
    | Started
    | Observed
    | Compacted
    | WrappingUp
    | Ended
    | Nested
)


@dataclass(slots=True)
class Run:
    id: str
    question: str
    history: list[dict[str, Any]] = field(default_factory=list)  # OpenAI-shaped messages
    records: list[Record] = field(default_factory=list)
