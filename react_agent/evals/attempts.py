"""Trying each task once, in a way that can be stopped and continued."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from react_agent.agent import Agent
from react_agent.errors import ContentFilterError, ContextError
from react_agent.evals.matching import states
from react_agent.evals.tasks import Task
from react_agent.store.database import create_private
from react_agent.support.text import well_formed

RIGHT, WRONG = "right", "wrong_answer"


@dataclass(frozen=True, kw_only=True)
class Attempt:
    verdict: str  # RIGHT, WRONG, or why there was no answer
    answer: str | None = None
    requests: int = 0
    tokens: int = 0
    steps: list[dict[str, Any]] = field(default_factory=list)
    # `attempts` fills these in.
    id: str = ""
    kind: str = ""
    language: str = ""
    question: str = ""
    seconds: float = 0.0


def solve(agent: Agent, task: Task) -> Attempt:
    """Run a whole task. An outage or a bad key is raised, since it says nothing about the model."""
    try:
        result = agent.run(task.question)
    except (ContentFilterError, ContextError) as error:
        return Attempt(verdict="content_filter" if isinstance(error, ContentFilterError) else "context_full")
    if result.answer is None:
        verdict = f"gave_up:{result.reason}" if result.reason else result.status.value
    else:
        verdict = RIGHT if states(result.answer, task.expected) else WRONG
    return Attempt(
        verdict=verdict,
        answer=result.answer,
        requests=result.usage.requests,
        tokens=result.usage.total_tokens,
        steps=[asdict(step) for step in result.steps],
    )


def attempts(tasks: Sequence[Task], attempt: Callable[[Task], Attempt], progress: Path) -> Iterator[Attempt]:
    """Yield an attempt at each task. Those in the `progress` file are not made again; new ones join it."""
    create_private(progress)
    done = dict(_saved(progress))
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
                file.write("\n" + well_formed(json.dumps(asdict(done[task.id]), ensure_ascii=False)))
        yield done[task.id]


def _saved(progress: Path) -> Iterator[tuple[str, Attempt]]:
    for line in progress.read_bytes().split(b"\n"):
        try:
            attempt = Attempt(**json.loads(line))
        except (ValueError, TypeError):
            continue
        yield attempt.id, attempt
