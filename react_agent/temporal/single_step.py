"""Stops a run after one step, so that Temporal records each."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from react_agent.loop.requests import Execute, SideBySide, Work


@dataclass
class StepTaken(BaseException):
    """Stops the run. It is no `Exception`, so that nothing takes it for a tool's failure."""

    next_step: Work


@dataclass
class SingleStep:
    """Lets one piece of work through. Sub-agents are stepped too, since they resume as runs do."""

    may_call: bool  # whether the step may be a call that is not idempotent
    is_taken: bool = False
    # The run is not stopped while one of these is under way.
    unrepeatable_calls: int = 0
    groups: int = 0  # of calls side by side

    @contextlib.contextmanager
    def gate(self, step: Work) -> Iterator[None]:
        is_unrepeatable = isinstance(step, Execute) and not step.tool.idempotent
        is_group = isinstance(step, SideBySide)
        can_stop = not (self.unrepeatable_calls or self.groups)
        must_stop = self.is_taken or (is_unrepeatable and not self.may_call)
        if can_stop and must_stop:
            raise StepTaken(step)
        self.unrepeatable_calls += is_unrepeatable
        self.groups += is_group
        yield
        self.unrepeatable_calls -= is_unrepeatable
        self.groups -= is_group
        self.is_taken = True
