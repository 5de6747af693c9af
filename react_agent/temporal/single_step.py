"""Stops a run after one step, so that Temporal records each."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from react_agent.loop.requests import Execute, SideBySide, Work


@dataclass
class StepTaken(BaseException):
    next_step: Work


@dataclass
class SingleStep:
    """Lets one piece of work through. A sub-agent is stepped too, since it goes on from its records."""

    may_call: bool  # whether the step may be a call that is not idempotent
    is_taken: bool = False
    # Nothing is stopped inside these.
    calls: int = 0  # running calls that could not be resumed
    groups: int = 0  # running groups of calls side by side

    @contextlib.contextmanager
    def gate(self, step: Work) -> Iterator[None]:
        unrepeatable = isinstance(step, Execute) and not step.tool.idempotent
        if not (self.calls or self.groups) and (
            self.is_taken or (unrepeatable and not self.may_call)
        ):
            raise StepTaken(step)
        is_group = isinstance(step, SideBySide)
        self.calls += unrepeatable
        self.groups += is_group
        yield
        self.calls -= unrepeatable
        self.groups -= is_group
        self.is_taken = True
