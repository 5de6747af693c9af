"""Asking for one decision, which runs no tool and is not stored."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from react_agent.drivers.active_run import ActiveRun, Traffic
from react_agent.drivers.child_runs import Supervision
from react_agent.drivers.config import Config
from react_agent.drivers.driver import Driver
from react_agent.drivers.event_sender import EventSender
from react_agent.drivers.loops import loop_for
from react_agent.drivers.operations import new_run_id
from react_agent.drivers.runner import drive
from react_agent.errors import AgentError
from react_agent.loop.loop import Loop
from react_agent.protocols.choice import Choice
from react_agent.providers.model import Model
from react_agent.run.history import History
from react_agent.run.limits import Budget
from react_agent.run.records import Asked, Record
from react_agent.run.result import Decision, decision_of
from react_agent.run.state import State
from react_agent.usage import Usage


@dataclass(frozen=True)
class Decided:
    """A decision, and what the gateway has to tell its client besides."""

    decision: Decision
    latest_usage: Usage  # of the last request alone
    is_cut: bool  # The token cap cut its answer.


async def decide(config: Config, history: History, choice: Choice, driver: Driver) -> Decision:
    make_loop = partial(loop_for, is_decision=True)
    return (await decide_with(make_loop, config, history, choice, driver)).decision


async def decide_with(
    make_loop: Callable[[ActiveRun, Model], Loop],
    config: Config,
    history: History,
    choice: Choice,
    driver: Driver,
) -> Decided:
    """Get the decision that follows the last exchange of `history`."""
    *earlier, current = history.exchanges
    state = State([] if isinstance(current.content, str) else [Asked(current.content)])
    state.apply(config.dated())
    state.moves += current.moves
    latest_usage = Usage()

    async def append_record(record: Record, traffic: Traffic | None) -> None:
        nonlocal latest_usage
        latest_usage = traffic.usage if traffic else latest_usage
        state.apply(record)

    run = ActiveRun(
        driver=driver,
        run_id=new_run_id(),
        config=replace(config, tool_search=False),  # The caller would not know `find_tools`.
        question=current.question,
        history=replace(history, exchanges=earlier),
        state=state,
        events=EventSender(driver.emit, state),
        append_record=append_record,
        parent_left=Budget,  # so that, like a child run, it gives no best effort
    )
    try:
        await drive(
            run,
            config.trace.agent(None, config.models[0], None),
            Supervision(gate=config.host.gate, approve=None),
            make_loop=make_loop,
            steps_of=partial(Loop.decide, choice=choice),
        )
    except AgentError as error:
        error.usage = state.usage
        raise
    is_cut = bool(state.steps) and state.moves[-1].reading.is_cut
    return Decided(decision_of(state), latest_usage, is_cut)
