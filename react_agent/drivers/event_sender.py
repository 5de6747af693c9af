"""Turns what happens in a run into the events that its caller sees."""

from collections.abc import Iterable

from react_agent import events
from react_agent.drivers.driver import Emit
from react_agent.run.reading import Call, Reading
from react_agent.run.records import (
    AnswerRefused,
    Called,
    Discarded,
    Ended,
    Observed,
    Record,
    Replied,
    SetAside,
)
from react_agent.run.result import tool_call_of
from react_agent.run.state import OpenCall, State
from react_agent.support.language import phrase

_PROBLEMS = {
    "no_decision": phrase("the reply had neither an action nor an answer"),
    "cut_off": phrase("the reply broke off"),
    "too_long": phrase("the reply hit the length limit"),
    "unknown_tool": phrase("the reply named no known tool"),
    "bad_arguments": phrase("the arguments did not fit the tool"),
    "bad_answer": phrase("the answer did not fit the output type"),
    "refused_answer": phrase("a hook refused the answer"),
    "wrong_choice": phrase("the reply did not do as it was told"),
    "repeated_call": phrase("the reply repeated a call"),
    "needless_call": phrase("the reply made a call with nothing missing"),
    "unasked_change": phrase("the reply to a question was a change"),
    "made_up_value": phrase("the call had a value with no source"),
    "early_answer": phrase("the answer came with something still to look up"),
    "made_up_number": phrase("the answer did not come from a tool's result"),
    "false_claim": phrase("the answer claimed a change that was not made"),
}


class EventSender:
    def __init__(self, emit: Emit, state: State) -> None:
        self.emit = emit
        self._state = state
        self._shown: list[str] = []  # the answer text that has been sent and not withdrawn
        self._announced: set[int] = set()  # positions in the latest reply
        self._shortened = events.Shortened()

    async def answer_text(self, text: str, thought: str = "") -> None:
        if thought and not self._shown:
            await self.emit(events.Thought(thought))
        self._shown.append(text)
        await self.emit(events.AnswerText(text))

    async def withdraw_answer(self) -> None:
        if self._shown:
            self._shown.clear()
            await self.emit(events.AnswerWithdrawn())

    async def shortened(self, event: events.Shortened) -> None:
        if event != self._shortened:
            self._shortened = event
            await self.emit(event)

    async def announce(self, calls: Iterable[OpenCall]) -> None:
        """Tell of each of these calls, unless that has been done."""
        for each in calls:
            if each.position not in self._announced and not each.call.problem:
                self._announced.add(each.position)
                await self.emit(tool_call_of(each.call))

    async def recorded(self, record: Record) -> None:
        """Send the events for a record, which must already have been applied to the state."""
        match record:
            case Replied(reading):
                await self._replied(reading)
            case Called():
                self._announced.clear()
            case Discarded(why):
                await self.withdraw_answer()
                if why == "stop_word":
                    await self.emit(events.Retry(phrase("a stop word may have cut the reply")))
            case SetAside(fault=str(fault)):
                await self.withdraw_answer()
                await self.emit(events.Retry(_PROBLEMS[fault]))
            case AnswerRefused():
                await self.emit(events.Retry(_PROBLEMS["refused_answer"]))
            case Observed(position=int(position)):
                await self._observed(self._state.moves[-1].reading.calls[position], record)
            case Ended(answer=str(answer)):
                await self._rest_of(answer)

    async def _observed(self, call: Call, result: Observed) -> None:
        if call.problem:
            await self.emit(events.Retry(_PROBLEMS[call.problem.kind]))
        else:
            await self.emit(events.ToolResult(call.tool, result.text, result.outcome, id=call.id))

    async def _rest_of(self, answer: str) -> None:
        rest = answer[sum(map(len, self._shown)) :]
        if rest:
            await self.answer_text(rest)

    async def _replied(self, reading: Reading) -> None:
        self._announced.clear()
        has_gone_back = not (reading.answer or "").startswith("".join(self._shown))
        if has_gone_back and not reading.is_cut:
            await self.withdraw_answer()
        if self._state.closing_reply:  # Nothing is asked or run after it.
            return
        if reading.thought and not self._shown:
            await self.emit(events.Thought(reading.thought))
        if reading.progress:
            await self.emit(events.Progress(reading.progress))
        if problem := reading.problem:
            detail = f" ({problem.detail})" if problem.kind == "bad_answer" else ""
            await self.emit(events.Retry(phrase("{}{}", _PROBLEMS[problem.kind], detail)))
