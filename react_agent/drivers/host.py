"""What the server, a batch or a worker sets for the runs that it hosts. It is not public."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from react_agent.drivers.driver import Emit, ignore
from react_agent.drivers.throttle import Throttle
from react_agent.loop.requests import Work
from react_agent.run.records import Record
from react_agent.store.journal import Journal

# Surrounds each request and tool call, and may raise to stop the run there.
Gate = Callable[[Work], AbstractContextManager[object]]


@dataclass(frozen=True, kw_only=True)
class Host:
    """`agent.hosted` gives an agent whose runs have these."""

    # How a run is recorded.
    journal: Journal | None = None  # in place of the agent's store
    run_id: str | None = None  # If the journal has this run already, it goes on from its records.
    begins_once: bool = False  # If it has `run_id` already, that is a `RunBusyError` instead.
    on_record: Callable[[Record], None] | None = None  # takes each record, in place of any journal
    memory: str | None = None  # the owner of its memories, in place of its session
    refuses_late_verdicts: bool = False  # A verdict on a call that is decided already is an error.
    only_refuses: bool = False  # The refusal is recorded, and the run goes no further.

    # How it goes. The first four are only for async runs.
    on_event: Emit = ignore
    # Takes the id of a run that must wait for its turn in a session. With this, a new run is
    # stored before it waits, so that others can see it and stop it.
    on_queued: Callable[[str], Awaitable[None]] | None = None
    throttle: Throttle | None = None
    gate: Gate = nullcontext
    temperature: float | None = None
