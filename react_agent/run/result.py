"""What a caller gets back."""

import copy
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from react_agent.run.history import call_messages, result_text
from react_agent.run.reading import Call, Reading
from react_agent.run.records import Ended, Outcome, Reason, Run, Usage
from react_agent.run.state import State


class Status(StrEnum):
    """How a run ended. Only a stored run can be running, failed or cancelled."""

    ANSWERED = "answered"
    GAVE_UP = "gave_up"
    NEEDS_APPROVAL = "needs_approval"
    RUNNING = "running"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call that the model has chosen. `args` holds what it gave, coerced by the tool's schema."""

    tool: str
    args: dict[str, Any]
    id: str = field(default="", compare=False, kw_only=True)  # no other call in its conversation has it


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    """A tool call and how it ended."""

    thought: str
    tool: str
    args: dict[str, Any]
    observation: str  # the tool's whole result, or its error
    outcome: Outcome


@dataclass(frozen=True, kw_only=True)
class Result:
    status: Status
    answer: str | None
    reason: Reason | None
    best_effort: str | None  # the model's guess on giving up, which is not an answer
    steps: list[Step]
    pending: ToolCall | None  # the call that awaits approval
    usage: Usage
    run_id: str
    _run: Run = field(repr=False, compare=False)

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The conversation up to the end of this run, to pass as the next one's `history`."""
        state = State(self._run.records)
        question = {"role": "user", "content": state.parts or self._run.question}
        messages = copy.deepcopy([*self._run.history, question])
        for number, turn in enumerate(state.turns):
            if turn.results and len(turn.results) == len(turn.reading.calls):
                texts = list(map(result_text, turn.reading.calls, turn.results))
                messages += call_messages(turn.reading, texts, f"{self.run_id}_{number}")
        if self.answer is not None:
            messages.append({"role": "assistant", "content": self.answer})
        return messages

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON data."""
        return {
            "status": self.status.value,
            "answer": self.answer,
            "reason": self.reason and self.reason.value,
            "best_effort": self.best_effort,
            "steps": [asdict(step) for step in self.steps],
            "pending": self.pending and {"tool": self.pending.tool, "args": copy.deepcopy(self.pending.args)},
            "usage": asdict(self.usage) | {"total_tokens": self.usage.total_tokens},
            "run_id": self.run_id,
        }


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What the model would do next: call a tool or answer. If it managed neither, `reason` says why."""

    calls: list[ToolCall]  # all that the reply made, but for any that could not run
    answer: str | None
    thought: str
    reason: Reason | None
    usage: Usage

    @property
    def tool(self) -> str | None:
        return self.calls[0].tool if self.calls else None

    @property
    def args(self) -> dict[str, Any] | None:
        return self.calls[0].args if self.calls else None


def tool_call_of(call: Call) -> ToolCall:
    return ToolCall(call.tool, copy.deepcopy(call.args), id=call.id)


def run_of(result: Result) -> Run:
    """The question and the records behind a result."""
    return result._run


def result_of(run: Run, unfinished: Status = Status.RUNNING) -> Result:
    """The result that a run's records add up to. `unfinished` is its status if they do not say.

    It holds copies of the arguments, so that no change to a result can alter the run.
    """
    state = State(run.records)
    ended = state.ended or Ended()
    if state.ended:
        status = Status.GAVE_UP if ended.reason else Status.ANSWERED
    else:
        status = Status.NEEDS_APPROVAL if state.pending else unfinished
    steps = [
        Step(
            thought=turn.reading.thought,
            tool=call.tool,
            args=copy.deepcopy(call.args),
            observation=result.text,
            outcome=result.outcome,
        )
        for turn in state.turns
        for call, result in turn.finished
        if not call.problem
    ]
    return Result(
        status=status,
        answer=ended.answer,
        reason=ended.reason,
        best_effort=ended.best_effort,
        steps=steps,
        pending=tool_call_of(state.pending) if state.pending else None,
        usage=state.usage,
        run_id=run.id,
        _run=run,
    )


def decision_of(state: State) -> Decision:
    ended = state.ended or Ended()
    reading = state.turns[-1].reading if state.steps and not ended.reason else Reading()
    calls = [tool_call_of(call) for call in reading.calls if not (call.problem or state.ended)]
    return Decision(
        calls=calls, answer=ended.answer, thought=reading.thought, reason=ended.reason, usage=state.usage
    )
