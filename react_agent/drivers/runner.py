"""Follows a run's loop: stores each record, and hands each request to its handler."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from react_agent.drivers import approving
from react_agent.drivers.active_run import ActiveRun
from react_agent.drivers.answering import checked_ending
from react_agent.drivers.asking import Asker
from react_agent.drivers.child_runs import Supervision
from react_agent.drivers.client import fallback_notice, falls_back
from react_agent.drivers.driver import Driver
from react_agent.drivers.executing import Execution
from react_agent.drivers.hooks import Stop
from react_agent.drivers.loops import loop_for
from react_agent.drivers.span import Span
from react_agent.drivers.tool_search.first_list import FirstList
from react_agent.errors import ServiceError
from react_agent.loop.loop import Loop
from react_agent.loop.requests import Approve, Ask, Execute, LoopRequest, Screen, SideBySide, Steps
from react_agent.protocols.quoting import with_marks
from react_agent.providers.backend import Request
from react_agent.providers.model import Model, backend_of
from react_agent.run.records import ChangedModel, Ended, Reason, Record
from react_agent.support.text import well_formed


async def drive(
    run: ActiveRun,
    traced: AbstractContextManager[Span],
    supervision: Supervision,
    *,
    make_loop: Callable[[ActiveRun, Model], Loop] = loop_for,
    steps_of: Callable[[Loop], Steps] = Loop.run,
) -> None:
    """Take a run as far as it goes, on each of its models in order for as long as they fail.

    A loop can start at any record, so falling back is only starting one for the next model.
    """
    with traced as span:
        while True:
            models = _models_left(run)
            try:
                runner = await _start_with(run, models, span, make_loop)
                await runner.follow(steps_of(runner.loop), supervision)
                break
            except ServiceError as error:
                await _fall_back(run, models, error)
            except Stop as stop:
                if run.parent:  # It ends the outermost run.
                    raise
                await run.events.withdraw_answer()
                why = well_formed(str(stop))
                await run.record(Ended(reason=Reason.STOPPED, stopped_because=why))
                break
        span.ended_with(run.state.ended)


async def prepare(driver: Driver, model: Model) -> None:
    backend = backend_of(model)
    if not backend.ready:
        await driver.block(backend.prepare)


@dataclass(frozen=True, kw_only=True)
class Runner:
    """One run on one model."""

    run: ActiveRun
    loop: Loop
    asker: Asker
    span: Span

    async def follow(
        self, steps: Steps, supervision: Supervision, *, is_branch: bool = False
    ) -> None:
        outcome: object = None
        while True:
            await self.run.events.announce(self.loop.up_next())
            if is_branch:  # Branches share a state, so they must share a thread too.
                step = _advance(steps, outcome)
            else:
                step = await self.run.compute(_advance, steps, outcome)
            if step is None:
                return
            if isinstance(step, LoopRequest):
                outcome = await self._carry_out(step, supervision)
            else:
                outcome = None
                await self._record(step)

    async def _carry_out(self, step: LoopRequest, supervision: Supervision) -> object:
        match step:
            case Ask():
                with supervision.gate(step):
                    return await self.asker.ask(step, self.span)
            case Screen():
                return await approving.screen(self.run, step)
            case Approve():
                return await approving.approve(self.run, self.loop, step, supervision.approve)
            case Execute():
                execution = Execution(
                    run=self.run,
                    loop=self.loop,
                    models=self.asker.models,
                    step=step,
                    supervision=supervision,
                    drive_child=drive,
                )
                with supervision.gate(step):
                    return await execution.result(self.span)
            case SideBySide(branches):
                # Approval is asked for one call at a time, outside the time limit. A sub-agent
                # that needs it therefore waits until its siblings have finished.
                if callable(supervision.approve):
                    supervision = replace(supervision, approve=None)
                with supervision.gate(step):
                    followed = [self.follow(each, supervision, is_branch=True) for each in branches]
                    await self.run.driver.together(followed)
                return None

    async def _record(self, record: Record) -> None:
        if isinstance(record, Ended):
            record = await checked_ending(self.run, record)
        await self.run.record(record, self.asker.take_traffic())


def _models_left(run: ActiveRun) -> Sequence[Model]:
    """The run's models, less those that have failed. One resumed on other models has them all."""
    models = run.config.models
    down = run.state.down
    first_names = tuple(model.name for model in models[: len(down)])
    is_same_list = first_names == down and len(down) < len(models)
    return models[len(down) :] if is_same_list else models


async def _start_with(
    run: ActiveRun,
    models: Sequence[Model],
    span: Span,
    make_loop: Callable[[ActiveRun, Model], Loop],
) -> Runner:
    """Get ready to ask the first of these models. The others can stand in for it."""
    await prepare(run.driver, models[0])
    await FirstList(run, models[0]).record()
    loop = await run.compute(make_loop, run, models[0])
    backend = backend_of(models[0])
    if backend.needs_warm_up:
        opening, _ = with_marks(Request(loop.transcript.opening))
        await run.driver.block(backend.warm_up, opening.messages)
    return Runner(run=run, loop=loop, asker=Asker(run, loop.protocol, models), span=span)


async def _fall_back(run: ActiveRun, models: Sequence[Model], error: ServiceError) -> None:
    """Record that the first of these models has failed, or raise the error if the run must end."""
    if run.state.open:  # The failure is a child run's, which has models of its own.
        raise error
    if not falls_back(error, models):
        if run.state.down:  # By the time that the run is resumed, the first may be back.
            await run.record(ChangedModel(()))
        raise error
    count = len(run.config.models) - len(models) + 1
    failed = run.config.models[:count]
    await run.record(ChangedModel(tuple(model.name for model in failed)))
    await run.events.emit(fallback_notice(error, models))


def _advance(steps: Steps, outcome: object) -> LoopRequest | Record | None:
    try:
        return steps.throw(outcome) if isinstance(outcome, ServiceError) else steps.send(outcome)
    except StopIteration:
        return None
