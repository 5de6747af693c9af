"""Carries out the loop's requests for one run, and for the child runs that its tools start."""

import inspect
import itertools
import time
import zlib
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

from react_agent import events
from react_agent.drivers import fallback
from react_agent.drivers.approval import Refuse, approval_of
from react_agent.drivers.client import ModelClient
from react_agent.drivers.config import Approver, Config, Gate, tools_behind
from react_agent.drivers.driver import Driver, Emit, T, ignore
from react_agent.drivers.event_sender import EventSender
from react_agent.drivers.running_tool import ChildRequest, RunningTool
from react_agent.drivers.span import Span
from react_agent.errors import ContextError, ServiceError
from react_agent.loop.loop import Approve, Ask, Execute, Loop, SideBySide, Steps, Work
from react_agent.protocols.plain import Plain
from react_agent.providers.backend import Request
from react_agent.providers.model import Model, backend_of
from react_agent.run.history import History
from react_agent.run.limits import MAX_DEPTH, MAX_QUESTION, Budget
from react_agent.run.records import (
    Approval,
    ChangedModel,
    Discarded,
    InChild,
    Observed,
    Paused,
    Record,
    Replied,
)
from react_agent.run.result import tool_call_of
from react_agent.run.state import OpenCall, State
from react_agent.support.text import well_formed
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.tool import asks_approval, function_of, invoke, is_async
from react_agent.toolkit.toolbox import Toolbox

# A request as it was sent, and the raw reply. The journal keeps them for debugging.
Traffic = tuple[Request, dict[str, Any]]
# Stores a record, and applies it to the outermost run's state, which holds those of its children.
Keep = Callable[[Record, Traffic | None], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class RootRun:
    """What the outermost run shares with all the runs below it."""

    driver: Driver
    config: Config
    run_id: str
    state: State
    gate: Gate
    approve: Approver | bool | Refuse | None
    is_large: bool = False  # its prompt takes so long to build that other tasks would be held up

    async def compute(self, function: Callable[..., T], *args: Any) -> T:
        return await self.driver.block(function, *args) if self.is_large else function(*args)


class Runner:
    # These are made anew for each model that the run comes to.
    _models: Sequence[Model]  # that model, and those that can stand in for it
    _loop: Loop
    _client: ModelClient
    _span: Span

    def __init__(
        self, root: RootRun, config: Config, state: State, emit: Emit, keep: Keep, depth: int = 0
    ) -> None:
        self._root = root
        self._driver = root.driver
        self._config = config
        self._state = state
        self._events = EventSender(emit, state)
        self._keep = keep
        self._depth = depth
        self._traffic: Traffic | None = None  # of the latest request, until its record is stored
        self._is_asking = False  # until the reply's record has been applied
        self._sub_agents: list[Runner] = []  # those that are running

    async def drive(
        self,
        loop_for: Callable[[Model], Loop],
        steps_of: Callable[[Loop], Steps],
        traced: AbstractContextManager[Span],
    ) -> None:
        with traced as self._span:
            await self._drive(loop_for, steps_of)
            self._span.ended_with(self._state.ended)

    async def _drive(self, loop_for: Callable[[Model], Loop], steps_of: Callable[[Loop], Steps]) -> None:
        """A loop can start at any record, so falling back is starting one that is made for the next model."""
        models = self._config.models
        while True:
            left = self._models = fallback.models_left(models, self._state.down)
            try:
                await self._take_up(left[0], loop_for)
                return await self._follow(steps_of(self._loop), self._root)
            except ServiceError as error:
                if self._state.open:  # the failure is a child run's, which has models of its own
                    raise
                if not fallback.falls_back(error, left):
                    if self._state.down:  # by the time that the run is resumed, the first may be back
                        await self._keep(ChangedModel(()), None)
                    raise
                await self._keep(ChangedModel(tuple(each.name for each in models[: 1 - len(left)])), None)
                await self._events.emit(fallback.notice(error, left))

    async def _take_up(self, model: Model, loop_for: Callable[[Model], Loop]) -> None:
        await prepare(self._driver, model)
        self._loop, self._is_asking = await self._root.compute(loop_for, model), False
        throttle = self._root.config.hosting.throttle
        self._client = ModelClient(self._driver, self._events, self._loop.protocol, self._models, throttle)
        if (backend := backend_of(model)).needs_warm_up:
            await self._driver.block(backend.warm_up, self._loop.transcript.opening)

    async def _follow(self, steps: Steps, root: RootRun) -> None:
        outcome: object = None
        while True:
            await self._events.announce(self._loop.up_next())
            step, outcome = await root.compute(_advance, steps, outcome), None
            match step:
                case None:
                    return
                case Ask():
                    with root.gate(step), self._span.chat(self._models[0], step.request) as span:
                        span.ended_with(outcome := await self._ask(step))
                case Approve():
                    outcome = await self._approve(step)
                case Execute():
                    with root.gate(step), self._span.tool(step.open.call) as span:
                        span.ended_with(outcome := await self._execute(step, root, span))
                case SideBySide(branches):
                    # A person decides on one call at a time, and while no clock runs. So sub-agents pause.
                    shared = replace(root, approve=None if callable(root.approve) else root.approve)
                    shared = replace(shared, is_large=False)  # branches share a state, and so a thread
                    with root.gate(step):
                        await self._driver.together([self._follow(each, shared) for each in branches])
                case record:
                    traffic, self._traffic = self._traffic, None
                    await self._keep(record, traffic)
                    self._is_asking = False
                    await self._events.recorded(record)

    async def _ask(self, ask: Ask) -> Replied | Discarded | ServiceError:
        client, hosting = self._client, self._config.hosting
        request = replace(ask.request, temperature=hosting.temperature, max_tokens=hosting.max_tokens)
        self._is_asking = True
        try:
            outcome = await client.ask(replace(ask, request=request))
        except ServiceError as error:
            traffic = client.request, client.reply.raw() | {"error": str(error)}
            # An outage that ends the run costs no time budget, or there might be none left to resume with.
            goes_on = fallback.falls_back(error, self._models)
            await self._keep(Discarded("error", client.usage, client.seconds if goes_on else 0), traffic)
            if goes_on:
                raise
            return error
        self._traffic = client.request, client.reply.raw()
        return outcome

    async def _approve(self, step: Approve) -> Approval | None:
        call, position, approve = tool_call_of(step.open.call), step.open.position, self._root.approve
        for within, refused, reason in self._root.state.refusals:  # nobody is asked the same thing twice
            tool = reduce(tools_behind, within, self._root.config.tools).names.get(refused.tool)
            is_same_tool = tool and refused.tool == call.tool and function_of(tool) == function_of(step.tool)
            if is_same_tool and refused.args == call.args:
                return Approval(False, position, reason)
        context = self._context(step.open, RunningTool(self._driver, call.tool))
        if not await self._driver.block(asks_approval, step.tool, call.args, context):
            return Approval(True, position)
        if not callable(approve):
            return None if approve is None else approval_of(approve, step.tool, position)
        try:
            verdict = await self._driver.block(approve, call)
            verdict = await self._driver.wait(verdict) if inspect.isawaitable(verdict) else verdict
            return approval_of(verdict, step.tool, position)
        except Exception:
            # This lets `resume` be given the verdict.
            await self._keep(Paused(step.open.call, step.open.position), None)
            raise

    async def _execute(self, step: Execute, root: RootRun, span: Span) -> Observed | None:
        open, running = step.open, RunningTool(self._driver, step.open.call.tool)
        context = self._context(open, running)
        child_numbers = itertools.count()
        spent = 0.0  # by the tool itself, since its child runs count their own time
        try:
            with span.as_current():
                work = partial(invoke, step.tool, open.call.args, context)
                running.start(work, is_async=is_async(step.tool))
            while (allowed := self._tool_seconds(open) - spent) > 0:
                start = time.monotonic()
                item = await running.next(allowed)
                spent += time.monotonic() - start
                if isinstance(item, Observed):
                    created = tuple(sorted(context._created - root.state.created))
                    sources = tuple(context._sources) if item.outcome == "ok" else ()
                    return replace(item, seconds=spent, created=created, sources=sources)
                if item and not await self._run_child(root, open, item, next(child_numbers), span):
                    return None
            return Observed("timeout", seconds=spent)
        finally:
            await running.close()

    def _tool_seconds(self, open: OpenCall) -> float:
        # The calls beside this one may have put the run's clock ahead of its own.
        behind = self._state.seconds - open.clock if open.started else 0
        return min(self._config.limits.tool_seconds, self._loop.left().seconds + behind)

    def _context(self, open: OpenCall, running: RunningTool) -> ToolContext:
        root, prompts = self._root, self._loop.protocol.prompts
        calls = self._state.turns[-1].reading.calls
        return ToolContext(
            run_id=root.run_id,
            workdir=self._config.workdir or Path.cwd(),
            language=prompts.language,
            seconds=self._tool_seconds(open),
            deps=root.config.deps,
            _memory=root.state.configured.memory,
            _start_child=running.request_child,
            _render=prompts.render,
            _room=self._loop.transcript.room(self._state.compacted) // len(calls),
            _store=root.config.journal.path if root.config.journal else None,
            _created=set(root.state.created),
        )

    async def _run_child(
        self, root: RootRun, open: OpenCall, request: ChildRequest, number: int, span: Span
    ) -> bool:
        """Run a child, or go on with it from its records. False means that it is waiting for approval."""
        question, agent = well_formed(str(request.question)), request.agent
        if not question.strip() or len(question) > MAX_QUESTION:
            request.fail(f"Give a task of 1 to {MAX_QUESTION:,} characters.")
            return True
        if agent and self._depth >= MAX_DEPTH:
            request.fail(f"Sub-agents may nest only {MAX_DEPTH} deep.")
            return True

        name = f"{number}-{zlib.crc32(question.encode()):08x}"
        if agent:
            config = replace(agent, workdir=agent.workdir or self._config.workdir)
            traced = (span or agent.trace).agent(open.call.tool, agent.models[0], root.config.session)
        else:  # a plain prompt is part of its tool's call, so it is no step and passes no gate
            config = replace(self._config, models=self._models, protocol=Plain, tools=Toolbox(), small=False)
            config, root, traced = (
                replace(config, output=None),
                replace(root, gate=nullcontext),
                nullcontext(span),
            )

        async def emit(event: events.Event) -> None:
            await self._events.emit(events.Nested(open.call.tool, event, id=open.call.id))

        async def keep(record: Record, traffic: Traffic | None) -> None:
            await self._keep(InChild(name, bool(agent), record, open.position), traffic)

        state = open.child(name)
        loop_for = partial(
            config.loop, state, question, History(), partial(self._left_for_child, bool(agent))
        )
        child = Runner(root, config, state, emit if agent else ignore, keep, self._depth + 1)
        self._sub_agents += [child] if agent else []
        try:
            await child.drive(loop_for, Loop.run, traced)
        except ContextError:
            request.fail("That was too long for the model. Give it less at a time.")
            return True
        finally:
            self._sub_agents = [each for each in self._sub_agents if each is not child]
        if state.ended and state.ended.answer is not None:
            request.answer(state.ended.answer)
        elif state.ended:
            request.fail(f"The model behind this tool gave up ({state.ended.reason}).")
        return state.ended is not None

    def _left_for_child(self, is_agent: bool) -> Budget:
        left = self._loop.left()
        if not is_agent:
            return replace(left, steps=Budget().steps)
        # Sub-agents side by side must not all take the last step.
        unclaimed = self._config.limits.steps - self._state.steps - self._steps_under_way()
        return left.within(Budget(steps=unclaimed))

    def _steps_under_way(self) -> int:
        return self._is_asking + sum(each._steps_under_way() for each in self._sub_agents)


def _advance(steps: Steps, outcome: object) -> Work | Approve | Record | None:
    try:
        return steps.throw(outcome) if isinstance(outcome, ServiceError) else steps.send(outcome)
    except StopIteration:
        return None


async def prepare(driver: Driver, model: Model) -> None:
    if not (backend := backend_of(model)).ready:
        await driver.block(backend.prepare)
