"""Starting a run and resuming one."""

import logging
import os
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from react_agent import events
from react_agent.drivers import stored_runs
from react_agent.drivers.active_run import ActiveRun, Traffic
from react_agent.drivers.approval import Edit, Refuse, UserReply, Verdict, approval_of
from react_agent.drivers.child_runs import Supervision
from react_agent.drivers.config import Config, tools_behind
from react_agent.drivers.driver import Driver
from react_agent.drivers.event_sender import EventSender
from react_agent.drivers.options import limits_of, with_recorded_options
from react_agent.drivers.runner import drive, prepare
from react_agent.errors import AgentError, RunBusyError, UsageError
from react_agent.run.going_on import can_go_on
from react_agent.run.history import IMAGE, Message, read_history
from react_agent.run.records import (
    Answered,
    Approval,
    Asked,
    CallStarted,
    Configured,
    Dated,
    InChild,
    Listed,
    Observed,
    Paused,
    Record,
    Reopened,
    Run,
    innermost,
)
from react_agent.run.result import Result, Status, result_of, run_of, status_of
from react_agent.run.state import State
from react_agent.store.journal import Journal
from react_agent.store.open_run import OpenRun
from react_agent.support.content import Content, as_text
from react_agent.toolkit.toolbox import Toolbox

Response = Verdict | UserReply  # to the call or the question that a run is waiting on

_log = logging.getLogger("react_agent")
# Past either of these, a prompt is built off the event loop.
_MANY_MESSAGES = 200
_MANY_CHARACTERS = 50_000


def new_run_id() -> str:
    return os.urandom(8).hex()


async def start(
    config: Config, question: Content, history: list[Message], driver: Driver
) -> Result:
    await prepare(driver, config.models[0])  # A missing key is found before anything is recorded.
    run_id = config.host.run_id or new_run_id()
    run = Run(run_id, as_text(question, IMAGE), history, session=config.session)
    chosen = replace(config.per_run, models=config.per_run.models or None)
    if chosen != Configured():
        run.records.append(chosen)
    run.records.append(config.dated())
    if not isinstance(question, str):
        run.records.append(Asked(question))
    if not config.recorder:
        return await _take_as_far_as_it_goes(config, run, None, None, driver)
    stored = await stored_runs.begin(config.recorder, run, config, driver)
    return await _take_as_far_as_it_goes(config, stored.run, stored, None, driver)


async def resume_by_id(
    config: Config, run_id: str | None, response: Response | None, driver: Driver
) -> Result:
    """With no id, the latest run that is unfinished."""
    if not config.recorder:
        raise UsageError(
            "Only a stored run can be resumed by its id. Pass store=, or resume the result itself."
        )
    stored = await stored_runs.take(config.recorder, run_id, config, driver)
    return await _take_as_far_as_it_goes(config, stored.run, stored, response, driver)


async def resume_result(
    config: Config, result: Result, response: Response | None, driver: Driver
) -> Result:
    seen = run_of(result)
    if result.pending and result.pending != result_of(seen).pending:
        _log.warning(
            "A change to `result.pending` has no effect. "
            "Give `approve=Edit(args)` to change the call."
        )
    if config.session not in (None, seen.session):
        raise UsageError(f"This session has no run {seen.id!r}.")
    config = replace(config, output=config.output or seen.output)
    is_over_elsewhere = seen.was_loaded and _is_over(State(seen.records), config)
    if not config.recorder or is_over_elsewhere:
        copy = replace(seen, records=seen.records.copy())
        return await _take_as_far_as_it_goes(config, copy, None, response, driver)
    return await _resume_stored(config, config.recorder, seen, response, driver)


async def _resume_stored(
    config: Config, journal: Journal, seen: Run, response: Response | None, driver: Driver
) -> Result:
    """The journal may have got further than the caller's result, so it is the one to trust."""
    stored = await stored_runs.take(journal, seen, config, driver)
    stored.run.tools = seen.tools
    stored.run.models = seen.models
    if response is not None and not _waits_on_same_call(stored.run, seen):
        if config.host.refuses_late_verdicts:
            status = status_of(State(stored.run.records), Status.CANCELLED)
            await stored_runs.close(stored, status, None, config, driver)
            raise RunBusyError("Another request has decided that call. Read the run again.")
        response = None
    return await _take_as_far_as_it_goes(config, stored.run, stored, response, driver)


def _is_over(state: State, config: Config) -> bool:
    return bool(state.ended) and not can_go_on(state, limits_of(config, state.configured))


def _waits_on_same_call(run: Run, seen: Run) -> bool:
    """A verdict is for the call that the caller saw, not for a later one."""
    since = map(innermost, run.records[len(seen.records) :])
    has_waited = all(
        isinstance(record, Paused | CallStarted | Configured | Dated | Listed) for record in since
    )
    return has_waited and State(run.records).pending == State(seen.records).pending


async def _take_as_far_as_it_goes(
    config: Config, run: Run, stored: OpenRun | None, response: Response | None, driver: Driver
) -> Result:
    """From the run's first event to its last. Whatever happens, a stored run is closed."""
    state = State(run.records)
    status = Status.CANCELLED
    failure = None
    try:
        await driver.emit(events.Started(run.id))
        if isinstance(response, UserReply) and not state.awaits_reply:
            raise UsageError("This run is not waiting for a reply. Resume it without `reply`.")
        if not _is_over(state, config):
            config = await _go_on_or_only_refuse(config, run, state, stored, response, driver)
        elif state.ended and state.ended.answer:
            await driver.emit(events.AnswerText(state.ended.answer))
    except Exception as error:
        status = Status.FAILED
        failure = error
        if isinstance(error, AgentError):
            error.run_id = run.id
            error.usage = state.usage
        raise
    finally:
        if stored:
            await stored_runs.close(stored, status_of(state, status), failure, config, driver)
    run.tools = None if config.per_run.tools is None else list(config.tools)
    run.models = list(config.models) if config.per_run.models else None
    run.output = config.output
    result = result_of(run, status)
    await driver.emit(events.Finished(result))
    return result


async def _go_on_or_only_refuse(
    config: Config,
    run: Run,
    state: State,
    stored: OpenRun | None,
    response: Response | None,
    driver: Driver,
) -> Config:
    """A call can be refused even if the run's model or tools are gone. Returns the run's config."""

    async def append_record(record: Record, traffic: Traffic | None) -> None:
        if stored:
            await driver.block(stored.append, record, traffic and (traffic.request, traffic.reply))
        if config.host.on_record:
            config.host.on_record(record)
        run.records.append(record)
        state.apply(record)

    async def only_refuse() -> None:
        assert response is not None
        verdict = _record_of(response, run.records[-1], state, config.tools)
        assert isinstance(verdict, InChild | Approval)
        sender = EventSender(driver.emit, state)
        await sender.announce([state.open_call(verdict.position)])
        for record in (verdict, _result_of_refusal(verdict)):
            await append_record(record, None)
            await sender.recorded(record)

    is_refusal = stored and state.pending and (response is False or isinstance(response, Refuse))
    if is_refusal and config.host.only_refuses:
        await only_refuse()
        return config
    try:
        own_config = with_recorded_options(config, state.configured, run)
    except UsageError as error:
        if not is_refusal:
            raise
        await only_refuse()
        raise UsageError(f"The call is refused, but the run cannot go on. {error}") from None
    await _go_on(own_config, run, state, append_record, response, driver)
    return own_config


async def _go_on(
    config: Config,
    run: Run,
    state: State,
    append_record: Callable[[Record, Traffic | None], Awaitable[None]],
    response: Response | None,
    driver: Driver,
) -> None:
    # A question can be refused, but no approval answers it.
    is_idle = state.awaits_reply and (response is True or isinstance(response, Edit))
    if state.pending and response is not None and not is_idle:
        paused = run.records[-1]
        is_reply = isinstance(response, UserReply)
        record_of = partial(_record_of, paused=paused, state=state, tools=config.tools)
        await append_record(record_of(UserReply(None) if is_reply else response), None)
        if is_reply:  # Only this process has the text, until the hooks have seen it.
            state.apply(record_of(response))
    if state.ended:
        await append_record(Reopened(), None)
    if config.per_run != state.configured:
        await append_record(config.per_run, None)
    if not state.today:
        await append_record(config.dated(), None)
    active = ActiveRun(
        driver=driver,
        run_id=run.id,
        config=config,
        question=run.question,
        state=state,
        events=EventSender(driver.emit, state),
        append_record=append_record,
        is_large=_is_large(run),
        waiting_elsewhere=run.waiting_elsewhere,
    )
    active.history = await active.compute(read_history, run.history)
    active.history.older_turns = run.older_turns
    active.history.older_calls = run.older_calls
    active.history.load_older = run.load_older
    traced = config.trace.agent(None, config.models[0], run.session)
    await drive(active, traced, Supervision(gate=config.host.gate, approve=config.approve))


def _is_large(run: Run) -> bool:
    if len(run.history) > _MANY_MESSAGES:
        return True
    return len(run.question) + len(str(run.history)) > _MANY_CHARACTERS


def _record_of(response: Response, paused: Record, state: State, tools: Toolbox) -> Record:
    """The record of a verdict or a reply, placed in the child run that is waiting for it."""
    assert isinstance(paused, InChild | Paused)
    waiting = state.open_call(paused.position)
    if isinstance(paused, InChild):
        child = waiting.children[paused.child]
        inner = _record_of(response, paused.record, child, tools_behind(tools, waiting.call.tool))
        return replace(paused, record=inner)
    if isinstance(response, UserReply):
        return Answered(response.text, paused.position)
    return approval_of(response, tools.names.get(waiting.call.tool), paused.position)


def _result_of_refusal(verdict: Record) -> Record:
    """The record with which the loop would end the refused call."""
    if isinstance(verdict, InChild):
        return replace(verdict, record=_result_of_refusal(verdict.record))
    assert isinstance(verdict, Approval)
    return Observed("refused", verdict.reason, position=verdict.position)
