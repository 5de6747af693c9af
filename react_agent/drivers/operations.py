"""Starting a run, resuming one, and asking for one decision."""

import logging
import os
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from react_agent import events
from react_agent.drivers.approval import Verdict, approval_of
from react_agent.drivers.config import Config, tools_behind
from react_agent.drivers.driver import Driver
from react_agent.drivers.event_sender import EventSender
from react_agent.drivers.reply import IncomingReply
from react_agent.drivers.runner import RootRun, Runner, Traffic, prepare
from react_agent.errors import AgentError, RunBusyError, UsageError
from react_agent.loop.loop import Loop
from react_agent.protocols.choice import Choice
from react_agent.run.history import IMAGE, History, Message, read_history
from react_agent.run.limits import Budget, changed_limits
from react_agent.run.records import (
    Asked,
    CallStarted,
    Configured,
    Ended,
    InChild,
    Paused,
    Reason,
    Record,
    Replied,
    Run,
    Usage,
    innermost,
)
from react_agent.run.result import (
    Decision,
    Result,
    Status,
    decision_of,
    result_of,
    run_of,
    status_of,
)
from react_agent.run.state import State
from react_agent.support.content import Content, as_text
from react_agent.toolkit.output import Output
from react_agent.toolkit.toolbox import Toolbox

if TYPE_CHECKING:
    from react_agent.store.journal import Journal, OpenRun

_log = logging.getLogger("react_agent")
_CAN_CHANGE = ("instructions", "tools", "limits", "output")  # when a run is resumed


async def start(
    config: Config, question: Content, history: list[Message], driver: Driver
) -> Result:
    await prepare(driver, config.models[0])  # a missing key is found before anything is recorded
    records: list[Record] = [] if config.per_run == Configured() else [config.per_run]
    records += [] if isinstance(question, str) else [Asked(question)]
    run = Run(
        config.hosting.run_id or _new_id(),
        as_text(question, IMAGE),
        history,
        records,
        config.session,
    )
    if not (journal := _journal(config)):
        return await _drive(config, run, None, None, driver)
    from react_agent.drivers import stored_runs  # a program with no store need not load SQLite

    stored = await stored_runs.begin(journal, run, config, driver)
    return await _drive(config, stored.run, stored, None, driver)


async def resume(
    config: Config, which: Result | str | None, approve: Verdict | None, driver: Driver
) -> Result:
    seen = run_of(which) if isinstance(which, Result) else which
    if (
        isinstance(which, Result)
        and which.pending
        and which.pending != result_of(run_of(which)).pending
    ):
        _log.warning(
            "A change to `result.pending` has no effect. Give `approve=Edit(args)` to change the call."
        )
    if isinstance(seen, Run) and config.session not in (None, seen.session):
        raise UsageError(f"This session has no run {seen.id!r}.")
    journal = _journal(config)
    if isinstance(seen, Run) and (
        not journal or (seen.has_travelled and State(seen.records).ended)
    ):
        return await _drive(
            config, replace(seen, records=seen.records.copy()), None, approve, driver
        )
    if not journal:
        raise UsageError(
            "Only a stored run can be resumed by its id. Pass store=, or resume the result itself."
        )
    from react_agent.drivers import stored_runs

    # The journal may have got further than the caller's result, so it is the one to trust.
    stored = await stored_runs.take(journal, seen, config, driver)
    is_current = not isinstance(seen, Run) or _waits_on_same_call(stored.run, seen)
    if approve is not None and not is_current and config.hosting.refuses_late_verdicts:
        stored.close(status_of(State(stored.run.records), Status.CANCELLED), None)
        raise RunBusyError("Another request has decided that call. Read the run again.")
    return await _drive(config, stored.run, stored, approve if is_current else None, driver)


def _waits_on_same_call(run: Run, seen: Run) -> bool:
    """A verdict is for the call that the caller saw, not for a later one."""
    since = map(innermost, run.records[len(seen.records) :])
    has_waited = all(isinstance(record, Paused | CallStarted | Configured) for record in since)
    return has_waited and State(run.records).pending == State(seen.records).pending


async def decide(config: Config, history: History, choice: Choice, driver: Driver) -> Decision:
    """Get the decision that follows the last exchange of `history`."""
    *earlier, current = history.exchanges
    state = State([] if isinstance(current.content, str) else [Asked(current.content)])
    state.moves += current.moves
    before = replace(history, exchanges=earlier)
    last_usage = Usage()
    cut_answer: str | None = None

    async def keep(record: Record, traffic: Traffic | None) -> None:
        nonlocal last_usage, cut_answer
        if traffic:  # The record is a request's, and its own usage includes the retries.
            last_usage = runner._client.reply.usage(runner._loop.transcript.size(state))
        state.apply(record)
        # What to do about a cut reply is for the gateway's client to decide, as with a full context.
        if config.hosting.whole_results and _is_cut(record):
            cut_answer = _answer_so_far(runner._client.reply)
            state.apply(Ended(reason=Reason.TOKEN_LIMIT))

    async def emit(event: events.Event) -> None:
        if cut_answer is None:  # The text of a cut reply is not withdrawn.
            await driver.emit(event)

    root = RootRun(driver, config, _new_id(), state, config.hosting.gate, config.approve)
    runner = Runner(
        root, config, state, EventSender(emit, state), keep, current.question, before, Budget
    )
    await runner.drive(
        config.trace.agent(None, config.models[0], None), partial(Loop.decide, choice=choice)
    )
    return replace(decision_of(state), _last_usage=last_usage, _cut_answer=cut_answer)


def _answer_so_far(reply: IncomingReply) -> str:
    answer = reply.reader.finish().answer or ""
    # A model whose template opens the reasoning has written no tag until that ends.
    is_reasoning = reply._thinks and not reply.reader.saw_reasoning
    return "" if is_reasoning else answer


def _is_cut(record: Record) -> bool:
    problem = record.reading.problem if isinstance(record, Replied) else None
    return problem is not None and problem.kind == "too_long"


async def _drive(
    config: Config, run: Run, stored: "OpenRun | None", approve: Verdict | None, driver: Driver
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
            config = replace(_with_options_of_run(config, state.configured), session=run.session)
            if config.per_run.tools is not None:
                run.tools = list(config.tools)
            if state.pending and approve is not None:
                await keep(_approval(run.records[-1], approve, state, config.tools), None)
            if config.per_run != state.configured:
                await keep(config.per_run, None)
            is_large = len(run.history) > 200 or len(run.question) + len(str(run.history)) > 50_000
            root = RootRun(
                driver, config, run.id, state, config.hosting.gate, config.approve, is_large
            )
            root = replace(root, waiting_elsewhere=run.waiting_elsewhere)
            history = await root.compute(read_history, run.history)
            runner = Runner(
                root, config, state, EventSender(driver.emit, state), keep, run.question, history
            )
            await runner.drive(config.trace.agent(None, config.models[0], run.session))
        elif state.ended.answer:
            await driver.emit(events.AnswerText(state.ended.answer))
    except Exception as error:
        status, failure = Status.FAILED, str(error)
        if isinstance(error, AgentError):
            error.run_id = run.id
        raise
    finally:
        if stored:
            stored.close(status_of(state, status), failure)
    run.output = config.output
    result = result_of(run, status)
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
    anew = {name: value for name in _CAN_CHANGE if (value := getattr(given, name)) is not None}
    if given.limits and recorded.limits:
        anew["limits"] = changed_limits(recorded.limits, given.limits)
    chosen = replace(recorded, **anew, memory=recorded.memory or config.hosting.memory or None)
    output = config.output or (None if chosen.output is None else Output(chosen.output))
    return config.choosing(chosen, tools=tools, output=output)


def _journal(config: Config) -> "Journal | None":
    return None if config.hosting.on_record else config.hosting.journal or config.journal


def _approval(paused: Record, verdict: Verdict, state: State, tools: Toolbox) -> Record:
    """The record of a verdict on a waiting call, placed in the child run that made it."""
    assert isinstance(paused, InChild | Paused)
    open = state.open[min(state.open) if paused.position is None else paused.position]
    if isinstance(paused, Paused):
        return approval_of(verdict, tools.names.get(open.call.tool), paused.position)
    tools = tools_behind(tools, open.call.tool)
    return replace(
        paused, record=_approval(paused.record, verdict, open.children[paused.child], tools)
    )


def _new_id() -> str:
    return os.urandom(8).hex()
