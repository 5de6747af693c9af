"""A run is a value: a question, then a list of plain records that only grows.

Journals and Temporal store each record as JSON, by its `type` and its fields' names. Changing
either of those needs a migration.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any, Literal

from react_agent.run.limits import Limits
from react_agent.run.reading import Call, Fault, Reading
from react_agent.support.source import Source
from react_agent.support.written_file import WrittenFile
from react_agent.usage import Usage

# Which of the latest reply's calls a record is about, from 0. None is the first with no result.
Position = int | None


class Reason(StrEnum):
    """Why a run gave up. Each member equals its name in lower case, such as "step_limit".

    Attributes:
        STEP_LIMIT: The run used all its steps.
        TIME_LIMIT: The run used all its seconds.
        TOKEN_LIMIT: The run used all its tokens.
        UNREADABLE: Three replies could not be read, or three answers were rejected.
        REPEATING: The model kept making the same calls.
        UNSUPPORTED: Under the small profile, the answer did not follow from the tools' results.
        STOPPED: A hook raised `Stop`.
    """

    STEP_LIMIT = "step_limit"
    TIME_LIMIT = "time_limit"
    TOKEN_LIMIT = "token_limit"
    UNREADABLE = "unreadable"
    REPEATING = "repeating"
    UNSUPPORTED = "unsupported"
    STOPPED = "stopped"

    @property
    def is_limit(self) -> bool:
        """Whether the run can go on under a higher limit."""
        return self in (Reason.STEP_LIMIT, Reason.TIME_LIMIT, Reason.TOKEN_LIMIT)


@dataclass(frozen=True, slots=True)
class Configured:
    """The options that the caller chose for this run. None stands for the agent's own."""

    instructions: str | None = None
    tools: tuple[str, ...] | None = None
    limits: Limits | None = None
    output: dict[str, Any] | None = None  # the answer's JSON Schema
    memory: str | None = None  # the session whose memories it has
    models: tuple[str, ...] | None = None  # their names
    type: Literal["Configured"] = "Configured"


@dataclass(frozen=True, slots=True)
class Dated:
    """The day that the model is told it is. A run keeps it, however much later it goes on."""

    today: str  # in ISO 8601
    type: Literal["Dated"] = "Dated"


@dataclass(frozen=True, slots=True)
class Listed:
    """The tools that the prompt begins with, where there are too many to list."""

    tools: tuple[str, ...]
    type: Literal["Listed"] = "Listed"


@dataclass(frozen=True, slots=True)
class Asked:
    """The parts of a question that has images. The run's `question` is only its text."""

    parts: list[dict[str, Any]]
    type: Literal["Asked"] = "Asked"


@dataclass(frozen=True, slots=True)
class Replied:
    """The model's reply, as it was read."""

    reading: Reading
    usage: Usage
    seconds: float
    model: str = ""  # its name
    was_shortened: bool = False  # The prompt for it left something out.
    type: Literal["Replied"] = "Replied"


@dataclass(frozen=True, slots=True)
class Discarded:
    """A request with no reply to keep: a stop word may have cut it, time ran out, or it failed.

    It is "private" if it was a tool's own prompt, whose text a hook may go on to mask.
    """

    why: Literal["stop_word", "time", "error", "private"]
    usage: Usage
    seconds: float
    moderated: bool = False  # the error was a refusal by the service's moderation
    model: str = ""
    type: Literal["Discarded"] = "Discarded"


@dataclass(frozen=True, slots=True)
class ChangedModel:
    """From here on the run asks the first of its models after these."""

    down: tuple[str, ...]
    type: Literal["ChangedModel"] = "ChangedModel"


@dataclass(frozen=True, slots=True)
class SetAside:
    """A small model's reply that was taken back. It is not a step, and no prompt shows it."""

    usage: Usage
    seconds: float
    draft: Reading = field(default_factory=Reading)
    fault: Fault | None = None  # of the first reply that was drawn for this step
    model: str = ""
    type: Literal["SetAside"] = "SetAside"


@dataclass(frozen=True, slots=True)
class Screened:
    """The hooks have let a call go on, with these arguments if they changed them."""

    position: Position
    args: dict[str, Any] | None = None
    type: Literal["Screened"] = "Screened"


@dataclass(frozen=True, slots=True)
class AnswerRefused:
    """A hook has refused the answer, so the model is asked for another."""

    reason: str
    type: Literal["AnswerRefused"] = "AnswerRefused"


@dataclass(frozen=True, slots=True)
class Paused:
    """A call needs approval, and nobody has given a verdict. Or it is a question to the user."""

    call: Call
    position: Position = None
    is_question: bool = False
    type: Literal["Paused"] = "Paused"


@dataclass(frozen=True, slots=True)
class Answered:
    """The user has replied to a question.

    It is stored with no text. That follows as the call's result, once the hooks have seen it.
    """

    text: str | None = None
    position: Position = None
    type: Literal["Answered"] = "Answered"


@dataclass(frozen=True, slots=True)
class Seeded:
    """A program's first record: its clock, and the seed of its random numbers."""

    now: str  # in ISO 8601, with its offset
    seed: int
    type: Literal["Seeded"] = "Seeded"


@dataclass(frozen=True, slots=True)
class Called:
    """A program has made these calls. They stand where a model's reply would, and are no step."""

    calls: tuple[Call, ...]
    type: Literal["Called"] = "Called"


@dataclass(frozen=True, slots=True)
class Approval:
    """The verdict on a call."""

    granted: bool
    position: Position = None
    reason: str = ""  # for a refusal
    args: dict[str, Any] | None = None  # for an edit
    type: Literal["Approval"] = "Approval"


@dataclass(frozen=True, slots=True)
class CallStarted:
    """A call is about to run. With no result after it, nobody knows whether it did."""

    position: Position = None
    type: Literal["Started"] = "Started"


Outcome = Literal["ok", "error", "timeout", "interrupted", "refused", "repeated", "invalid"]


@dataclass(frozen=True, slots=True)
class Observed:
    """How a call ended."""

    outcome: Outcome
    text: str = ""  # the tool's result or error, or why the call was refused
    seconds: float = 0.0  # not counting child runs, whose records carry their own
    created: tuple[str, ...] = ()  # the files that the call made
    omitted: int = 0  # how many characters were cut from `text`
    looping: bool = False  # the model has begun to repeat itself, and is told so
    position: Position = None
    sources: tuple[Source, ...] = ()
    withheld: bool = False  # its text is gone, because a hook failed or moderation refused it
    # A program is given the tool's value, and these two tell what its text does not.
    returned: Literal["text", "nothing"] | None = None  # The text "42" is not the number.
    decimals: tuple[str, ...] = ()  # the keys whose strings were `Decimal`s
    written: tuple[WrittenFile, ...] = ()  # the files that the call made or changed
    type: Literal["Observed"] = "Observed"


@dataclass(frozen=True, slots=True)
class Compacted:
    """From here on the prompt is shortened like this, to fit a window of so many tokens."""

    window: int | None = None
    history_dropped: int = 0  # exchanges, counted from the conversation's first
    turns_dropped: int = 0  # the first moves, each of which leaves a line
    turns_clipped: int = 0  # the first moves, whose results are cut short
    images_dropped: bool = False  # those of the history, which the model has refused
    # Those that end an exchange of the history, which moderation has refused.
    results_withheld: bool = False
    writes_clipped: int = 0  # the first moves, whose changes have their long arguments cut short
    type: Literal["Compacted"] = "Compacted"


@dataclass(frozen=True, slots=True)
class StepsLeft:
    """After the latest move the model is told this: that there are few, or that there are more."""

    count: int
    are_few: bool
    type: Literal["StepsLeft"] = "StepsLeft"


@dataclass(frozen=True, slots=True)
class WrappingUp:
    """The next reply is the last, and must be an answer."""

    reason: Reason
    type: Literal["WrappingUp"] = "WrappingUp"


@dataclass(frozen=True, slots=True)
class Ended:
    """The run is over, with an answer or with a reason."""

    answer: str | None = None
    reason: Reason | None = None
    best_effort: str | None = None
    stopped_because: str | None = None  # what a hook gave to `Stop`
    type: Literal["Ended"] = "Ended"


@dataclass(frozen=True, slots=True)
class Reopened:
    """A run that ended at a limit goes on under a higher one."""

    type: Literal["Reopened"] = "Reopened"


@dataclass(frozen=True, slots=True)
class InChild:
    """A record of a child run that a running call started."""

    child: str
    is_agent: bool  # A sub-agent's replies count as steps. Those to a tool's plain prompt do not.
    record: "Record"
    position: Position = None
    type: Literal["Nested"] = "Nested"


Record = (
    Configured
    | Dated
    | Listed
    | Asked
    | Replied
    | Discarded
    | ChangedModel
    | SetAside
    | Screened
    | AnswerRefused
    | Paused
    | Answered
    | Seeded
    | Called
    | Approval
    | CallStarted
    | Observed
    | Compacted
    | StepsLeft
    | WrappingUp
    | Ended
    | Reopened
    | InChild
)


def innermost(record: Record) -> Record:
    """The record itself, however deep in child runs it is."""
    return innermost(record.record) if isinstance(record, InChild) else record


@dataclass(slots=True)
class Run:
    id: str
    question: str
    history: list[dict[str, Any]] = field(default_factory=list)  # OpenAI-shaped messages
    records: list[Record] = field(default_factory=list)
    session: str | None = None
    was_loaded: bool = False  # from text, so a journal may lack some or all of it

    # A session's oldest turns stay in the store if no prompt could hold them.
    older_turns: int = 0  # how many they are
    older_calls: int = 0  # how many calls they made
    load_older: Callable[[], list[dict[str, Any]]] = list  # gives their messages
    # The calls that wait for approval in the session's other runs.
    waiting_elsewhere: list[Call] = field(default_factory=list)

    # These were given for this run alone. Only their names, or a schema, are ever stored.
    tools: list[Any] | None = None
    models: list[Any] | None = None
    output: Any = None

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        """A copy or a pickle holds the whole conversation, since it cannot reach the store."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        none_older = {"older_turns": 0, "older_calls": 0, "load_older": list}
        return None, values | none_older | {"history": self.load_older() + self.history}
