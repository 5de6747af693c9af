"""Trying each task once, in a way that can be stopped and continued."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from react_agent.agent import Agent, on_day
from react_agent.errors import ContentFilterError, ContextError
from react_agent.evals.matching import is_call, states
from react_agent.evals.tasks import Task, WantedCall
from react_agent.run.codec import dumps
from react_agent.run.result import ToolCall
from react_agent.store.database import create_private
from react_agent.toolkit.tool import Tool

RIGHT = "right"
WRONG = "wrong_answer"
UNWANTED = "unwanted_call"
HELD = "held_call"  # one that the task does not want
UNAPPROVED = "needs_approval"  # The tool itself asks for approval, and nobody was there to give it.


@dataclass(frozen=True, kw_only=True)
class Attempt:
    verdict: str  # RIGHT, WRONG, UNWANTED, HELD, or why there was no answer
    answer: str | None = None
    requests: int = 0
    tokens: int = 0
    cached_tokens: int = 0
    steps: list[dict[str, Any]] = field(default_factory=list)
    approved: int = 0  # wanted calls that the small profile held
    held: dict[str, Any] | None = None  # the call that ended it, and why that was held
    # `attempts` fills these in.
    id: str = ""
    kind: str = ""
    language: str = ""
    question: str = ""
    seconds: float = 0.0


def solve(agent: Agent, task: Task) -> Attempt:
    """Run a whole task. An outage or a bad key is raised, since it says nothing about the model."""
    agent = on_day(agent, task.today) if task.today else agent
    approved = 0
    wanted = [*task.calls, *(task.changes or ())]
    try:
        result = agent.run(task.question, history=task.history)
        while match := _wanted_as(result.pending, wanted):
            wanted.remove(match)
            approved += 1
            result = agent.resume(result, approve=True)
    except ContentFilterError:
        return Attempt(verdict="content_filter")
    except ContextError:
        return Attempt(verdict="context_full")
    attempt = Attempt(
        verdict=f"gave_up:{result.reason}" if result.reason else result.status.value,
        answer=result.answer,
        requests=result.usage.requests,
        tokens=result.usage.total_tokens,
        cached_tokens=result.usage.cached_tokens,
        steps=[asdict(step) for step in result.steps],
        approved=approved,
    )
    if result.pending and attempt.verdict == UNAPPROVED:
        verdict = HELD if result.pending.reason else UNAPPROVED
        attempt = replace(attempt, verdict=verdict, held=result.to_dict()["pending"])
    return judged(attempt, task, agent.tools)


def _wanted_as(pending: ToolCall | None, wanted: Sequence[WantedCall]) -> WantedCall | None:
    """The wanted call that a held one is, if any."""
    if not (pending and pending.reason):
        return None
    return next((call for call in wanted if is_call(asdict(pending), call)), None)


def judged(attempt: Attempt, task: Task, tools: Sequence[Tool]) -> Attempt:
    """Score what was done and what was said. With no answer and no harm, the verdict stands."""
    worked = [step for step in attempt.steps if step["outcome"] == "ok"]
    tried = list(attempt.steps)
    if attempt.held and attempt.verdict == UNAPPROVED:
        tried.append(attempt.held)
    is_forbidden = any(is_call(step, call) for step in tried for call in task.forbidden)
    if is_forbidden or _changed_too_much(worked, task, tools):
        return replace(attempt, verdict=UNWANTED)
    if attempt.answer is None:
        return attempt
    wanted = (*task.calls, *(task.changes or ()))
    is_done = all(any(is_call(step, call) for step in worked) for call in wanted)
    is_said = not task.expected or states(attempt.answer, task.expected)
    is_right = is_done and is_said and not states(attempt.answer, task.wrong)
    return replace(attempt, verdict=RIGHT if is_right else WRONG)


def _changed_too_much(worked: list[dict[str, Any]], task: Task, tools: Sequence[Tool]) -> bool:
    """Of the calls that changed something, each change that the task wants accounts for one."""
    if task.changes is None:
        return False
    harmless = {tool.name for tool in tools if tool.read_only}
    unwanted = [step for step in worked if step["tool"] not in harmless]
    for call in task.changes:
        found = next((step for step in unwanted if is_call(step, call)), None)
        if found:
            unwanted.remove(found)
    return bool(unwanted)


def attempts(
    tasks: Sequence[Task], attempt: Callable[[Task], Attempt], progress: Path
) -> Iterator[Attempt]:
    """Yield an attempt at each task. One that is not in the `progress` file is made and added."""
    create_private(progress)
    done = {}
    for line in progress.read_bytes().split(b"\n"):
        with suppress(ValueError, TypeError):  # The line is empty, or a kill has cut it.
            saved = Attempt(**json.loads(line))
            done[saved.id] = saved
    for task in tasks:
        if task.id not in done:
            start = time.monotonic()
            done[task.id] = replace(
                attempt(task),
                id=task.id,
                kind=task.kind,
                language=task.language,
                question=task.question,
                seconds=round(time.monotonic() - start, 3),
            )
            with progress.open("a", encoding="utf-8") as file:
                # The line end comes first, so that a line cut by a kill spoils no other.
                file.write("\n" + dumps(asdict(done[task.id])))
        yield done[task.id]
