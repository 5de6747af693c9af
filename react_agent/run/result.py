"""What a caller gets back."""

import copy
import json
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Generic

from typing_extensions import TypeVar

from react_agent.run.codec import from_text, to_text
from react_agent.run.history import (
    DATE,
    LISTED,
    ROOM_FOR_RESULTS,
    Message,
    Unfinished,
    call_messages,
    cut_oldest_results,
    result_text,
    with_results_withheld,
    without_own_fields,
)
from react_agent.run.reading import Call, Reading
from react_agent.run.records import Discarded, Ended, Observed, Outcome, Reason, Run, innermost
from react_agent.run.state import State
from react_agent.support.source import Source
from react_agent.usage import Usage, usage_as_data

T = TypeVar("T", default=Any, covariant=True)


class Status(StrEnum):
    """How a run stands. Each member equals its name in lower case, such as "answered".

    Attributes:
        ANSWERED: The run has an answer.
        GAVE_UP: The run ended with no answer, and `result.reason` says why.
        NEEDS_APPROVAL: The call in `result.pending` is waiting for a verdict.
        NEEDS_INPUT: The model's question in `result.pending` is waiting for the user's reply.
        RUNNING: A run that was read from the journal has not ended.
        FAILED: A run that was read from the journal was ended by an error.
        CANCELLED: A run that was read from the journal was stopped by its caller.
    """

    ANSWERED = "answered"
    GAVE_UP = "gave_up"
    NEEDS_APPROVAL = "needs_approval"
    NEEDS_INPUT = "needs_input"
    RUNNING = "running"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call that the model has chosen. As an event, it comes before approval and the call itself.

    Attributes:
        tool: The tool's name.
        args: The model's arguments, converted to the types in the tool's schema.
        id: An id that no other call in the conversation has.
        reason: Why the small profile holds the call for approval. It is empty for any other call.
    """

    tool: str
    args: dict[str, Any]
    id: str = field(default="", compare=False, kw_only=True)
    reason: str = field(default="", compare=False, kw_only=True)


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    """A tool call and how it ended.

    Attributes:
        thought: The model's reason for the call.
        tool: The tool's name.
        args: The call's arguments, after any edit.
        observation: The tool's whole result, or its error.
        outcome: "ok" or "error" if the call ran to its end. "timeout" or "interrupted" if it was
            cut short, and so may or may not have taken effect. "refused" or "repeated" if it did
            not run. A step is never "invalid", since calls that do not fit a tool are left out.
    """

    thought: str
    tool: str
    args: dict[str, Any]
    observation: str
    outcome: Outcome


@dataclass(frozen=True, kw_only=True)
class Result(Generic[T]):
    """What a run produced, and how it stands.

    Attributes:
        status: Whether the run answered, gave up or is waiting, as a `Status`.
        answer: The answer's text, or None if the run has not answered.
        output: The answer as a value of the run's `output` type, or None.
        reason: The `Reason` why the run gave up, or None.
        best_effort: The model's guess when the run gave up, or None. It is not an answer.
        stopped_because: The message that a hook gave to `Stop`, or None.
        steps: A `Step` for each tool call, in the order that the model made them.
        sources: Each `Source` that a tool cited, in sub-agents too.
        files: The path of each file that a built-in file tool made or changed, in sub-agents too.
        pending: The `ToolCall` that is waiting for approval or for a reply, or None. The text of a
            question is in `pending.args["question"]`.
        usage: The requests and tokens that the run has used, as a `Usage`.
        run_id: The id by which a recorded run can be resumed.
    """

    status: Status
    answer: str | None
    output: T | None = None
    reason: Reason | None
    best_effort: str | None
    stopped_because: str | None = None
    steps: list[Step]
    sources: list[Source] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    pending: ToolCall | None
    usage: Usage
    run_id: str
    _run: Run = field(repr=False, compare=False)

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The conversation up to the end of this run, to pass as the next one's `history`."""
        messages = self._run.load_older() + self._run.history + own_messages(self._run)
        cut_oldest_results(messages, ROOM_FOR_RESULTS)
        return copy.deepcopy(without_own_fields(messages))

    def dumps(self) -> str:
        """Return the whole run as JSON text, which `Result.loads` reads. It holds no `deps`."""
        return to_text(self._run)

    @staticmethod
    def loads(text: str | bytes) -> "Result":
        """Load a run, on this machine or another, so that you can read it or resume it.

        Args:
            text: What `dumps` returned.

        Returns:
            The run's result. Its `output` is plain JSON data, since types are not saved.

        Raises:
            UsageError: The text is damaged, or is in a newer format.
        """
        return result_of(from_text(text))

    def to_dict(self) -> dict[str, Any]:
        """Return the result's fields as JSON data. To save a run for resuming, use `dumps`."""
        is_typed = State(self._run.records).configured.output is not None
        return {
            "status": self.status.value,
            "answer": self.answer,
            **({"output": self.answer and json.loads(self.answer)} if is_typed else {}),
            "reason": self.reason and self.reason.value,
            "best_effort": self.best_effort,
            **({"stopped_because": self.stopped_because} if self.stopped_because else {}),
            "steps": [asdict(step) for step in self.steps],
            "sources": [asdict(source) for source in self.sources],
            **({"files": list(map(str, self.files))} if self.files else {}),
            "pending": self.pending and _as_data(self.pending),
            "usage": usage_as_data(self.usage),
            "run_id": self.run_id,
        }


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What the model would do next, as `Agent.decide` returns it: call tools, or answer.

    Attributes:
        calls: The calls in the model's reply, except any that do not fit a tool.
        answer: The answer, or None.
        thought: The model's reason for its decision.
        reason: Why there is neither a call nor an answer. Otherwise, None.
        usage: The requests and tokens that the decision took.
    """

    calls: list[ToolCall]
    answer: str | None
    thought: str
    reason: Reason | None
    usage: Usage

    @property
    def tool(self) -> str | None:
        """The name of the first call's tool, or None if there is no call."""
        return self.calls[0].tool if self.calls else None

    @property
    def args(self) -> dict[str, Any] | None:
        """The first call's arguments, or None if there is no call."""
        return self.calls[0].args if self.calls else None


def tool_call_of(call: Call) -> ToolCall:
    return ToolCall(call.tool, copy.deepcopy(call.args), id=call.id, reason=call.held)


def _as_data(call: ToolCall) -> dict[str, Any]:
    reason = {"reason": call.reason} if call.reason else {}
    return {"tool": call.tool, "args": copy.deepcopy(call.args), **reason}


def run_of(result: Result) -> Run:
    """The question and the records behind a result."""
    return result._run


def own_messages(run: Run) -> list[Message]:
    """A run's question, its calls that ended or were cut short, and how the run stands."""
    state = State(run.records)
    ending = _last_message(state)
    is_waiting = state.pending is not None
    for each in list(state.open.values()):
        made = "\n".join(child.calls_made() for child in each.children.values()).strip()
        if made or (each.started and not is_waiting):
            state.apply(Observed("interrupted", made, position=each.position))
    last = run.records[-1] if run.records else None
    # Results that moderation has refused would make every later turn fail too.
    if isinstance(last, Discarded) and last.moderated and state.moves:
        state.moves[-1] = with_results_withheld(state.moves[-1])
    own = {key: value for key, value in [(DATE, state.today), (LISTED, state.listed)] if value}
    messages: list[Message] = [{"role": "user", "content": state.parts or run.question, **own}]
    for number, move in enumerate(state.moves):
        if finished := move.finished:
            reading = replace(move.reading, calls=tuple(call for call, _ in finished))
            messages += call_messages(
                reading, [result_text(*pair) for pair in finished], f"{run.id}_{number}"
            )
    return [*messages, ending]


def _last_message(state: State) -> Message:
    """Without one, a model would take the question for a part of the next, and carry out both."""
    if state.ended and state.ended.answer is not None:
        return {"role": "assistant", "content": state.ended.answer}
    if state.pending and state.awaits_reply:  # The next question may well be the reply.
        return {"role": "assistant", "content": state.pending.args.get("question")}
    if state.pending:
        call = f"{state.pending.tool} {json.dumps(state.pending.args, ensure_ascii=False)}"
        return Unfinished("waiting for approval", call).message
    return Unfinished("gave up" if state.ended else "stopped").message


def status_of(state: State, unfinished: Status) -> Status:
    if state.ended:
        return Status.GAVE_UP if state.ended.reason else Status.ANSWERED
    if state.pending:
        return Status.NEEDS_INPUT if state.awaits_reply else Status.NEEDS_APPROVAL
    return unfinished


def result_of(run: Run, unfinished: Status = Status.RUNNING) -> Result:
    """The result that a run's records add up to. `unfinished` is its status if they do not say.

    It holds copies of the arguments, so that no change to a result can alter the run.
    """
    state = State(run.records)
    ended = state.ended or Ended()
    steps = [
        Step(
            thought=move.reading.thought,
            tool=call.tool,
            args=copy.deepcopy(call.args),
            observation=result.text,
            outcome=result.outcome,
        )
        for move in state.moves
        for call, result in move.finished
        if not call.problem
    ]
    observed = (each for each in map(innermost, run.records) if isinstance(each, Observed))
    output = None
    if ended.answer is not None and run.output:
        output = run.output.value_of(ended.answer)
    elif ended.answer is not None and state.configured.output is not None:
        output = json.loads(ended.answer)
    return Result(
        status=status_of(state, unfinished),
        answer=ended.answer,
        output=output,
        reason=ended.reason,
        best_effort=ended.best_effort,
        stopped_because=ended.stopped_because,
        steps=steps,
        sources=list(dict.fromkeys(source for each in observed for source in each.sources)),
        files=list(map(Path, state.written)),
        pending=tool_call_of(state.pending) if state.pending else None,
        usage=state.usage,
        run_id=run.id,
        _run=run,
    )


def decision_of(state: State) -> Decision:
    ended = state.ended or Ended()
    reading = state.moves[-1].reading if state.steps and not ended.reason else Reading()
    calls = [tool_call_of(call) for call in reading.calls if not (call.problem or state.ended)]
    return Decision(
        calls=calls,
        answer=ended.answer,
        thought=reading.thought,
        reason=ended.reason,
        usage=state.usage,
    )
