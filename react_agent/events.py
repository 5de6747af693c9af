"""What `Agent.stream` yields. More kinds may be added, so skip any that you do not know."""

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
    """The run has started or resumed. This is the first event.

    Attributes:
        run_id: The run's id. Keep it to resume a recorded run that is interrupted.
    """

    run_id: str


@dataclass(frozen=True, slots=True)
class Thought:
    """The model has explained its next call or its answer.

    Attributes:
        text: The model's reasoning.
    """

    text: str


@dataclass(frozen=True, slots=True)
class Progress:
    """The model has made a remark for the user. Only the `json` protocol has these.

    Attributes:
        text: The remark.
    """

    text: str


@dataclass(frozen=True, slots=True)
class ToolResult:
    """A tool call has ended. Calls that run in parallel can end in any order.

    Attributes:
        tool: The tool's name.
        observation: The tool's result, or its error.
        outcome: How the call ended, with the values of `Step.outcome`.
        id: The `id` of the `ToolCall`.
    """

    tool: str
    observation: str
    outcome: Outcome
    id: str = field(default="", compare=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class AnswerText:
    """A piece of the answer has arrived.

    Attributes:
        text: The piece. The pieces since the last `AnswerWithdrawn` join to `Result.answer`.
    """

    text: str


@dataclass(frozen=True, slots=True)
class AnswerWithdrawn:
    """The answer text so far came from a reply that then failed. Discard that text."""


@dataclass(frozen=True, slots=True)
class Retry:
    """The model will be asked again, because a request failed or a reply could not be used.

    Attributes:
        reason: What went wrong.
        seconds: The wait before the next request.
    """

    reason: str
    seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class Fallback:
    """The run continues with another model, because one is down or out of quota.

    Attributes:
        model: The name of the model that takes over.
        failed: The name of the model that failed.
        reason: Why it failed.
    """

    model: str
    failed: str
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Shortened:
    """The next prompt leaves something out. The run itself keeps all of it.

    The event describes everything that is left out, and comes again whenever that changes.

    Attributes:
        results: The numbers of the tool results that are shown only in part.
        writes: How many finished changes have their long arguments truncated.
        steps: How many of this run's steps are reduced to one line for each call.
        turns: How many earlier turns of the conversation are left out.
    """

    results: tuple[int, ...] = ()
    writes: int = 0
    steps: int = 0
    turns: int = 0


@dataclass(frozen=True, slots=True)
class Nested:
    """Something has happened inside a sub-agent, or in a program under `run_python`.

    Attributes:
        tool: The name of the tool that runs the sub-agent or the program.
        event: What happened.
        id: The `id` of that tool's `ToolCall`.
    """

    tool: str
    event: "Event"
    id: str = field(default="", compare=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Finished:
    """The run has ended or paused. This is the last event.

    Attributes:
        result: What `Agent.run` would have returned.
    """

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
