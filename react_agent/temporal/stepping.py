"""Advancing a run by one request or one tool call, for a caller that keeps the records itself."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from react_agent.agent import Agent
from react_agent.drivers.config import Hosting
from react_agent.errors import AgentError
from react_agent.loop.loop import Ask, Execute
from react_agent.run.records import Record, Run
from react_agent.run.result import result_of


@dataclass(frozen=True, slots=True)
class Stepped:
    records: list[Record]  # the whole run's
    # Set when the next step is a call that must not be made twice. If nothing is heard of that step, this
    # record takes its place, and the loop tells the model that the outcome is unknown.
    if_lost: Record | None = None
    error: AgentError | None = None


async def step(agent: Agent, hosting: Hosting, run: Run, verdict: bool | None, may_call: bool) -> Stepped:
    """Without `may_call` it runs only idempotent tools, and so is safe to repeat."""
    records = run.records.copy()
    hosting = replace(hosting, gate=_Once(may_call).gate, on_record=records.append)
    try:
        await agent.aresume(result_of(run), approve=verdict, hosting=hosting)
    except _Stop as stop:
        if isinstance(stop.before, Execute):
            started = records.pop()  # it has not, after all
            return Stepped(records, None if stop.before.tool.idempotent else started)
    except AgentError as error:
        return Stepped(records, error=error)
    return Stepped(records)


@dataclass
class _Stop(BaseException):
    before: Ask | Execute


class _Once:
    """Lets one request or call through. A sub-agent is stepped too, since it goes on from its records."""

    def __init__(self, may_call: bool) -> None:
        self._may_call = may_call
        self._spent = False
        self._inside = 0  # calls that could not be taken up again, so nothing within them is stopped

    @contextlib.contextmanager
    def gate(self, request: Ask | Execute) -> Iterator[None]:
        unrepeatable = isinstance(request, Execute) and not request.tool.idempotent
        if not self._inside and (self._spent or (unrepeatable and not self._may_call)):
            raise _Stop(request)
        self._inside += unrepeatable
        yield
        self._inside -= unrepeatable
        self._spent = True
