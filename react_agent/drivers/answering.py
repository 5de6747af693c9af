"""Puts a run's answer, or its best effort, through the hooks before it is recorded or shown."""

from dataclasses import replace

from react_agent.drivers.active_run import ActiveRun
from react_agent.drivers.approval import Refuse, reason_of
from react_agent.errors import UsageError
from react_agent.protocols.typed_answer import typed
from react_agent.run.reading import Reading
from react_agent.run.records import AnswerRefused, Ended


async def checked_ending(run: ActiveRun, ending: Ended) -> Ended | AnswerRefused:
    """The record to store in place of the loop's. After `AnswerRefused`, the loop goes on."""
    text = ending.best_effort if ending.answer is None else ending.answer
    if text is None or run.is_plain_prompt or not run.hooks.has("before_answer"):
        return ending
    checked = await run.hooks.before_answer(text)
    if isinstance(checked, Refuse):
        can_ask_again = ending.answer is not None and not run.state.wrapping_up
        if can_ask_again:
            return AnswerRefused(reason_of(checked))
        return Ended(reason=ending.reason or run.state.wrapping_up)
    if ending.answer is None:
        return replace(ending, best_effort=checked)
    return ending if checked == text else Ended(_of_output_type(run, checked))


def _of_output_type(run: ActiveRun, text: str) -> str:
    reading = typed(Reading(answer=text), run.config.output)
    if reading.answer is None:
        why = reading.problem.detail if reading.problem else ""
        raise UsageError(
            f"What before_answer returned does not fit the run's output type ({why}). "
            "Return JSON of that type, or a Refuse."
        )
    return reading.answer
