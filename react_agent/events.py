"""What `Agent.stream` yields. More kinds may be added, so pass over any that you do not know."""

from dataclasses import dataclass, field

from react_agent.run.records import Outcome
from react_agent.run.result import Result, ToolCall

__all__ = [
    "AnswerText",
    "AnswerWithdrawn",
    "Event",
    "Fallback",
    "Finished",
    "Nested",
    "Progress",
    "Retry",
    "Shortened",
    "Started",
    "Thought",
    "ToolCall",
    "ToolResult",
]


@dataclass(frozen=True, slots=True)
class Started:
    """The first event. Keep the id to resume a stored run that is cut short."""

    run_id: str


@dataclass(frozen=True, slots=True)
class Thought:
    """The model's reason for its next call or its answer."""

    text: str


@dataclass(frozen=True, slots=True)
class Progress:
    """A remark that the model meant for the user, under the `json` protocol."""

    text: str


@dataclass(frozen=True, slots=True)
class ToolResult:
    """How the `ToolCall` with this `id` ended. Calls that run side by side end in any order."""

    tool: str
    observation: str
    outcome: Outcome
    id: str = field(default="", compare=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class AnswerText:
    """A piece of the answer.

    The pieces since the last `AnswerWithdrawn` join to `Result.answer`.
    """

    text: str


@dataclass(frozen=True, slots=True)
class AnswerWithdrawn:
    """The answer text so far came from a reply that then failed. Throw it away."""


@dataclass(frozen=True, slots=True)
class Retry:
    """The model is being asked again, after a wait of `seconds`."""

    reason: str
    seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class Fallback:
    """The run goes on with `model`, because the model `failed` is down or out of quota."""

    model: str
    failed: str
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Shortened:
    """The next prompt leaves something out. The run itself keeps all of it.

    It says all that is left out, and comes again whenever that changes.
    """

    results: tuple[int, ...] = ()  # the numbers of those that are shown only in part
    writes: int = 0  # finished changes whose long arguments are cut short
    steps: int = 0  # of this run, which leave only a line for each call
    turns: int = 0  # earlier in the conversation


@dataclass(frozen=True, slots=True)
class Nested:
    """An event of the sub-agent or the program behind `tool`, in the `ToolCall` with this `id`."""

    tool: str
    event: "Event"
    id: str = field(default="", compare=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Finished:
    """The last event."""

    result: Result


Event = (
    Started
    | Thought
    | Progress
    | ToolCall
    | ToolResult
    | AnswerText
    | AnswerWithdrawn
    | Retry
    | Fallback
    | Shortened
    | Nested
    | Finished
)
