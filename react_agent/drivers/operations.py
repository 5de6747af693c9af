"""Starting a run, resuming one, and asking for one decision."""

import logging
import os
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from react_agent import events
from react_agent.drivers.config import Config
from react_agent.drivers.driver import Driver
from react_agent.drivers.runner import RootRun, Runner, Traffic, prepare
from react_agent.errors import AgentError, UsageError
from react_agent.loop.loop import Loop
from react_agent.protocols.base import Choice
from react_agent.run.history import IMAGE, History, Message, read_history
from react_agent.run.limits import Budget
from react_agent.run.records import (
    Approval,
    Asked,
    CallStarted,
    Configured,
    InChild,
    Paused,
    Record,
    Run,
    innermost,
)
from react_agent.run.result import Decision, Result, Status, decision_of, result_of, run_of
from react_agent.run.state import State
from react_agent.support.content import Content, as_text
from react_agent.toolkit.toolbox import Toolbox

if TYPE_CHECKING:
    from react_agent.store.journal import Journal, OpenRun

_log = logging.getLogger("react_agent")


async def start(config: Config, question: Content, history: list[Message], driver: Driver) -> Result:
    await prepare(driver, config.models[0])  # a missing key is found before anything is recorded
    records: list[Record] = [] if config.per_run == Configured() else [config.per_run]
    records += [] if isinstance(question, str) else [Asked(question)]
    run = Run(config.hosting.run_id or _new_id(), as_text(question, IMAGE), history, records)
    if not (journal := _journal(config)):
        return await _drive(config, run, None, None, driver)
    stored = await driver.block(journal.begin_or_take if config.hosting.run_id else journal.begin, run)
    return await _drive(config, stored.run, stored, None, driver)


async def resume(config: Config, which: Result | str | None, approve: bool | None, driver: Driver) -> Result:
    journal = _journal(config)
    if not isinstance(which, Result):
        if not journal:
            raise UsageError(
                "Only a stored run can be resumed by its id. Pass store=, or resume the result itself."
            )
        stored = await driver.block(journal.take, which)
        return await _drive(config, stored.run, stored, approve, driver)

    seen = run_of(which)
    if which.pending and which.pending != result_of(seen).pending:
        _log.warning("A change to `result.pending` has no effect. The call stays as the model made it.")
    if not journal:
        return await _drive(config, replace(seen, records=seen.records.copy()), None, approve, driver)
    # The journal may have got further than the caller's result, so it is the one to trust.
    stored = await driver.block(journal.take, which.run_id)
    # A verdict is for the call that the caller saw, not for a later one.
    since = map(innermost, stored.run.records[len(seen.records) :])
    is_same_call = all(isinstance(record, Paused | CallStarted | Configured) for record in since)
    is_same_call &= State(stored.run.records).pending == State(seen.records).pending
    return await _drive(config, stored.run, stored, approve if is_same_call else None, driver)


async def decide(config: Config, history: History, choice: Choice, driver: Driver) -> Decision:
    """Get the decision that follows the last exchange of `history`."""
    *earlier, current = history.exchanges
    state = State([] if isinstance(current.content, str) else [Asked(current.content)])
    state.turns += current.turns
    loop_for = partial(config.loop, state, current.question, replace(history, exchanges=earlier), Budget)

    async def keep(record: Record, traffic: Traffic | None) -> None:
        state.apply(record)

    root = RootRun(driver, config, _new_id(), state, config.hosting.gate, config.approve)
    await Runner(root, config, state, driver.emit, keep).drive(loop_for, partial(Loop.decide, choice=choice))
    return decision_of(state)


async def _drive(
    config: Config, run: Run, stored: "OpenRun | None", approve: bool | None, driver: Driver
) -> Result:
    """Take a run as far as it goes, from its first event to its last."""

    async def keep(record: Record, traffic: Traffic | None) -> None:
        if stored:
            await driver.block(stored.append, record, traffic)
        if config.hosting.on_record:
            config.hosting.on_record(record)
        run.records.append(record)
        state.apply(record)

    state = State(run.records)
    status, failure = Status.CANCELLED, None
    try:
        await driver.emit(events.Started(run.id))
        if not state.ended:
            config = _with_options_of_run(config, state.configured)
            if config.per_run.tools is not None:
                run.tools = list(config.tools)
            added: list[Record] = []
            if state.pending and approve is not None:
                added.append(_verdict(run.records[-1], approve))
            if config.per_run != state.configured:
                added.append(config.per_run)
            for record in added:
                await keep(record, None)
            loop_for = partial(config.loop, state, run.question, read_history(run.history), None)
            root = RootRun(driver, config, run.id, state, config.hosting.gate, config.approve)
            await Runner(root, config, state, driver.emit, keep).drive(loop_for, Loop.run)
        elif state.ended.answer:
            await driver.emit(events.AnswerText(state.ended.answer))
    except Exception as error:
        status, failure = Status.FAILED, str(error)
        if isinstance(error, AgentError):
            error.run_id = run.id
        raise
    finally:
        result = result_of(run, status)
        if stored:
            stored.close(result.status, failure)
    await driver.emit(events.Finished(result))
    return result


def _with_options_of_run(config: Config, recorded: Configured) -> Config:
    """A resumed run keeps the options that it was started with, unless the caller gives them anew."""
    given, tools = config.per_run, config.tools
    if given.tools is None and recorded.tools is not None:
        if missing := [name for name in recorded.tools if name not in tools.names]:
            raise UsageError(
                f"This run was given tools that the agent does not have: {', '.join(missing)}. "
                "Pass tools= again to resume it."
            )
        tools = Toolbox(tools.names[name] for name in recorded.tools)
    chosen = Configured(
        instructions=recorded.instructions if given.instructions is None else given.instructions,
        tools=recorded.tools if given.tools is None else given.tools,
        limits=given.limits or recorded.limits,
    )
    instructions = config.instructions if chosen.instructions is None else chosen.instructions
    limits = chosen.limits or config.limits
    return replace(config, per_run=chosen, instructions=instructions, tools=tools, limits=limits)


def _journal(config: Config) -> "Journal | None":
    return None if config.hosting.on_record else config.hosting.journal or config.journal


def _verdict(paused: Record, granted: bool) -> Record:
    """The verdict on a waiting call, placed in the child run that made it."""
    if isinstance(paused, InChild):
        return replace(paused, record=_verdict(paused.record, granted))
    assert isinstance(paused, Paused)
    return Approval(granted, paused.position)


def _new_id() -> str:
    return os.urandom(8).hex()
