"""What a caller can ask of an agent, from the first check to the last event."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from react_agent import events
from react_agent.drivers.config import Config
from react_agent.drivers.driver import Driver
from react_agent.drivers.runner import Root, Runner, Wire, prepare
from react_agent.errors import AgentError, UsageError
from react_agent.protocols.base import Choice
from react_agent.run.history import History, Message, read_history
from react_agent.run.limits import Budget
from react_agent.run.records import Approval, Nested, Paused, Record, Run, Started
from react_agent.run.result import Decision, Result, Status, decision_of, result_of
from react_agent.run.state import State

if TYPE_CHECKING:
    from react_agent.store.journal import Entry, Journal


async def start(config: Config, question: str, history: list[Message], driver: Driver) -> Result:
    await prepare(driver, config)
    run = Run(_new_id(), question, history)
    entry = await driver.block(config.journal.begin, run) if config.journal else None
    return await _drive(config, run, entry, None, driver)


async def resume(config: Config, which: Result | str | None, approve: bool | None, driver: Driver) -> Result:
    if config.journal:
        # The journal may have got further than the caller's result, so it is the one to trust.
        run_id = which.run_id if isinstance(which, Result) else which
        entry = await driver.block(config.journal.take, run_id)
        # A verdict is for the call that the caller saw, not for a later one.
        if isinstance(which, Result) and not all(
            map(_is_waiting, entry.run.records[len(which._run.records) :])
        ):
            approve = None
        return await _drive(config, entry.run, entry, approve, driver)
    if not isinstance(which, Result):
        raise UsageError(
            "Only a stored run can be resumed by its id. Pass store=, or resume the result itself."
        )
    return await _drive(config, replace(which._run, records=which._run.records.copy()), None, approve, driver)


async def ensure(config: Config, journal: "Journal", run: Run, driver: Driver) -> Result:
    """Start a run whose id the caller chose, or go on with it if the journal has it already."""
    entry = await driver.block(journal.begin_or_take, run)
    return await _drive(config, entry.run, entry, None, driver)


async def decide(config: Config, history: History, choice: Choice, driver: Driver) -> Decision:
    """The last exchange of `history` is the one to go on with."""
    await prepare(driver, config)
    current = history.exchanges[-1]
    state = State()
    state.turns += current.turns
    loop = config.loop(
        state,
        current.question,
        replace(history, exchanges=history.exchanges[:-1]),
        Budget(),
        runs_tools=False,
    )

    async def forget(record: Record, wire: Wire | None) -> None:
        pass

    await Runner(Root(driver, config, _new_id(), state), config, loop, driver.emit, forget).drive(
        loop.decide(choice)
    )
    return decision_of(state)


async def _drive(
    config: Config, run: Run, entry: "Entry | None", approve: bool | None, driver: Driver
) -> Result:
    async def keep(record: Record, wire: Wire | None) -> None:
        if entry:
            await driver.block(entry.append, record, wire)
        run.records.append(record)

    state = State(run.records)
    status, failure = Status.CANCELLED, None
    try:
        await driver.emit(events.Started(run.id))
        if not state.ended:
            await prepare(driver, config)
            if state.pending and approve is not None:
                await keep(verdict := beside(run.records[-1], Approval(approve)), None)
                state.apply(verdict)
            loop = config.loop(state, run.question, read_history(run.history), None)
            await Runner(Root(driver, config, run.id, state), config, loop, driver.emit, keep).drive(
                loop.run()
            )
        elif state.ended.answer:
            await driver.emit(events.AnswerText(state.ended.answer))
    except Exception as error:
        status, failure = Status.FAILED, str(error)
        if isinstance(error, AgentError):
            error.run_id = run.id
        raise
    finally:
        result = result_of(run, state, status)
        if entry:
            entry.close(result.status, failure)
    await driver.emit(events.Finished(result))
    return result


def _is_waiting(record: Record) -> bool:
    """Whether it is one of those that resuming with no verdict adds."""
    return _is_waiting(record.record) if isinstance(record, Nested) else isinstance(record, Paused | Started)


def beside(sibling: Record, record: Record) -> Record:
    """`record`, in the same child run as `sibling`."""
    return replace(sibling, record=beside(sibling.record, record)) if isinstance(sibling, Nested) else record


def _new_id() -> str:
    return os.urandom(8).hex()
