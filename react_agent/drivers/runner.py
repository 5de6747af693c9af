"""Carries out the loop's requests for one run, and for the child runs that its tools start."""

import inspect
import itertools
import time
import zlib
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

from react_agent import events
from react_agent.drivers.approval import GivenTool, Refuse, approval_of
from react_agent.drivers.client import ModelClient, fallback_notice, falls_back
from react_agent.drivers.config import Approver, Config, Gate, tools_behind
from react_agent.drivers.driver import Driver, T, ignore
from react_agent.drivers.event_sender import EventSender
from react_agent.drivers.running_tool import ChildRequest, RunningTool, settle
from react_agent.drivers.span import Span
from react_agent.errors import ContentFilterError, ContextError, ServiceError, ToolError
from react_agent.loop.loop import Approve, Ask, Execute, Loop, SideBySide, Steps, Work
from react_agent.loop.policy import Policy
from react_agent.loop.transcript import Transcript
from react_agent.protocols.plain import Plain
from react_agent.protocols.quoting import with_marks
from react_agent.providers.backend import Request
from react_agent.providers.model import Model, backend_of
from react_agent.run.history import Exchange, History
from react_agent.run.limits import MAX_DEPTH, MAX_QUESTION, Budget
from react_agent.run.reading import Call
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
from react_agent.toolkit.context import RunAccess, ToolContext, access_of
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
    waiting_elsewhere: Sequence[Call] = ()  # for approval, in the session's other runs

    async def compute(self, function: Callable[..., T], *args: Any) -> T:
        return await self.driver.block(function, *args) if self.is_large else function(*args)


@dataclass(eq=False)
class Runner:
    root: RootRun
    config: Config
    state: State
    events: EventSender
    keep: Keep
    question: str
    history: History
    parent_left: Callable[[], Budget] | None = None  # tells what a parent run has left
    depth: int = 0
    _traffic: Traffic | None = None  # of the latest request, until its record is stored
    _is_asking: bool = False  # until the reply's record has been applied
    _sub_agents: "set[Runner]" = field(default_factory=set)  # those that are running

    async def drive(
        self, traced: AbstractContextManager[Span], steps_of: Callable[[Loop], Steps] = Loop.run
    ) -> None:
        with traced as self._span:
            await self._drive(steps_of)
            self._span.ended_with(self.state.ended)

    async def _drive(self, steps_of: Callable[[Loop], Steps]) -> None:
        """A loop can start at any record, so falling back is starting one that is made for the next model."""
        models, down = self.config.models, self.state.down
        # A run that is resumed on other models has them all.
        is_same_list = tuple(model.name for model in models[:-1][: len(down)]) == down
        left = models[len(down) :] if is_same_list else models
        try:
            await self._take_up(left)
            return await self._follow(steps_of(self._loop), self.root)
        except ServiceError as error:
            if self.state.open:  # the failure is a child run's, which has models of its own
                raise
            if not falls_back(error, left):
                if down:  # by the time that the run is resumed, the first may be back
                    await self.keep(ChangedModel(()), None)
                raise
            await self.keep(
                ChangedModel(tuple(each.name for each in models[: 1 - len(left)])), None
            )
            await self.events.emit(fallback_notice(error, left))
        return await self._drive(steps_of)

    async def _take_up(self, models: Sequence[Model]) -> None:
        """Make the loop and the client for the first of these, for which the others can stand in."""
        await prepare(self.root.driver, models[0])
        self._loop, self._is_asking = await self.root.compute(self._loop_for, models[0]), False
        throttle = self.root.config.hosting.throttle
        self._client = ModelClient(
            self.root.driver, self.events, self._loop.protocol, models, throttle
        )
        if (backend := self._client.backend).needs_warm_up:
            opening, _ = with_marks(Request(self._loop.transcript.opening))
            await self.root.driver.block(backend.warm_up, opening.messages)

    def _loop_for(self, model: Model) -> Loop:
        config, state, history, backend = self.config, self.state, self.history, backend_of(model)
        protocol = config.protocol(
            config.prompts[config.language_for(self.question, history)],
            config.tools,
            small=backend.small if config.small is None else config.small,
            takes_grammar=backend.takes_grammar,
            output=config.output,
        )
        policy = None
        # The policy takes what no text has given for made up, and it cannot read an image.
        can_check = config.hosting.checks_replies and not (state.parts or history.has_images)
        if protocol.small and config.tools and can_check:
            policy = Policy(
                config.tools, self.question, config.instructions, history.text(), config.output
            )
        transcript = Transcript(
            protocol,
            config.instructions,
            config.examples,
            history,
            Exchange(state.parts or self.question),
            backend.context,
            policy,
            whole_results=config.hosting.whole_results,
        )
        return Loop(state, protocol, transcript, policy, config.limits, self.parent_left)

    async def _follow(self, steps: Steps, root: RootRun) -> None:
        outcome: object = None
        while True:
            await self.events.announce(self._loop.up_next())
            step, outcome = await root.compute(_advance, steps, outcome), None
            match step:
                case None:
                    return
                case Ask():
                    with (
                        root.gate(step),
                        self._span.chat(self._client.models[0], step.request) as span,
                    ):
                        span.ended_with(outcome := await self._ask(step))
                case Approve():
                    outcome = await self._approve(step)
                case Execute():
                    with root.gate(step), self._span.tool(step.open.call) as span:
                        span.ended_with(outcome := await self._execute(step, root, span))
                case SideBySide(branches):
                    # A person decides on one call at a time, and while no clock runs. So sub-agents pause.
                    shared = replace(root, approve=None if callable(root.approve) else root.approve)
                    shared = replace(
                        shared, is_large=False
                    )  # branches share a state, and so a thread
                    with root.gate(step):
                        await self.root.driver.together(
                            [self._follow(each, shared) for each in branches]
                        )
                case record:
                    traffic, self._traffic = self._traffic, None
                    await self.keep(record, traffic)
                    self._is_asking = False
                    await self.events.recorded(record)

    async def _ask(self, ask: Ask) -> Replied | Discarded | ServiceError:
        client, hosting = self._client, self.config.hosting
        request = replace(
            ask.request, temperature=hosting.temperature, max_tokens=hosting.max_tokens
        )
        self._is_asking = True
        try:
            outcome = await client.ask(replace(ask, request=request))
        except ServiceError as error:
            traffic = client.request, client.reply.raw() | {"error": str(error)}
            # An outage that ends the run costs no time budget, or there might be none left to resume with.
            goes_on = falls_back(error, client.models)
            seconds = client.seconds if goes_on else 0
            moderated = isinstance(error, ContentFilterError)
            await self.keep(Discarded("error", client.usage, seconds, moderated), traffic)
            if goes_on:
                raise
            return error
        self._traffic = client.request, client.reply.raw()
        return outcome

    async def _approve(self, step: Approve) -> Approval | Observed | None:
        call, position, approve = (
            tool_call_of(step.open.call),
            step.open.position,
            self.root.approve,
        )
        for (
            within,
            refused,
            reason,
        ) in self.root.state.refusals:  # nobody is asked the same thing twice
            tool = reduce(tools_behind, within, self.root.config.tools).names.get(refused.tool)
            is_same_tool = (
                tool and refused.tool == call.tool and function_of(tool) == function_of(step.tool)
            )
            if is_same_tool and refused.args == call.args:
                return Approval(False, position, reason)
        context = self._context(step.open, RunningTool(self.root.driver, call.tool))
        if not await self.root.driver.block(asks_approval, step.tool, call.args, context):
            return Approval(True, position)
        if any(
            (each.tool, each.args) == (call.tool, call.args) for each in self.root.waiting_elsewhere
        ):
            return Observed(
                "error", self._loop.protocol.render("already_waiting"), position=position
            )
        if not callable(approve):
            return None if approve is None else approval_of(approve, step.tool, position)
        try:
            arguments = (call, step.tool) if isinstance(approve, GivenTool) else (call,)
            verdict = await self.root.driver.block(approve, *arguments)
            verdict = (
                await self.root.driver.wait(verdict) if inspect.isawaitable(verdict) else verdict
            )
            return approval_of(verdict, step.tool, position)
        except Exception:
            # This lets `resume` be given the verdict.
            await self.keep(Paused(step.open.call, step.open.position), None)
            raise

    async def _execute(self, step: Execute, root: RootRun, span: Span) -> Observed | None:
        open, running = step.open, RunningTool(self.root.driver, step.open.call.tool)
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
                    created = tuple(sorted(access_of(context).created - root.state.created))
                    sources = tuple(context.sources) if item.outcome == "ok" else ()
                    return replace(item, seconds=spent, created=created, sources=sources)
                if item:
                    if (
                        answer := await self._run_child(root, open, item, next(child_numbers), span)
                    ) is None:
                        return None
                    settle(item.future, answer)
            return Observed("timeout", seconds=spent)
        finally:
            await running.close()

    def _tool_seconds(self, open: OpenCall) -> float:
        # The calls beside this one may have put the run's clock ahead of its own.
        behind = self.state.seconds - open.clock if open.started else 0
        return min(self.config.limits.tool_seconds, self._loop.left().seconds + behind)

    def _context(self, open: OpenCall, running: RunningTool) -> ToolContext:
        root, prompts = self.root, self._loop.protocol.prompts
        calls = self.state.moves[-1].reading.calls
        # A server with no store has a journal in memory. A batch's own is only for its rows.
        store = root.config.journal or (
            root.config.hosting.journal if root.state.configured.memory else None
        )
        return ToolContext(
            run_id=root.run_id,
            workdir=self.config.workdir or Path.cwd(),
            language=prompts.language,
            seconds=self._tool_seconds(open),
            deps=root.config.deps,
            _access=RunAccess(
                memories=store and store.memories(root.state.configured.memory or ""),
                start_child=running.request_child,
                render=prompts.render,
                question=self._loop.transcript.asked.question,
                is_small=self._loop.protocol.small,
                room=self._loop.transcript.room(self.state.compacted) // len(calls),
                store=root.config.journal.path if root.config.journal else None,
                created=set(root.state.created),
            ),
        )

    async def _run_child(
        self, root: RootRun, open: OpenCall, request: ChildRequest, number: int, span: Span
    ) -> str | ToolError | None:
        """Run a child, or go on with it from its records. None means that it is waiting for approval."""
        question, agent = well_formed(str(request.question)), request.agent
        if not question.strip() or len(question) > MAX_QUESTION:
            return ToolError(f"Give a task of 1 to {MAX_QUESTION:,} characters.")
        if agent and self.depth >= MAX_DEPTH:
            return ToolError(f"Sub-agents may nest only {MAX_DEPTH} deep.")

        name = f"{number}-{zlib.crc32(question.encode()):08x}"
        if agent:
            config = replace(agent, workdir=agent.workdir or self.config.workdir)
            traced = (span or agent.trace).agent(
                open.call.tool, agent.models[0], root.config.session
            )
        else:  # a plain prompt is part of its tool's call, so it is no step and passes no gate
            config = replace(self.config, protocol=Plain, tools=Toolbox(), small=False, output=None)
            config = replace(config, models=self._client.models)
            root, traced = replace(root, gate=nullcontext), nullcontext(span)

        async def emit(event: events.Event) -> None:
            await self.events.emit(events.Nested(open.call.tool, event, id=open.call.id))

        async def keep(record: Record, traffic: Traffic | None) -> None:
            await self.keep(InChild(name, bool(agent), record, open.position), traffic)

        state, left = open.children[name], partial(self._left_for_child, bool(agent))
        sender = EventSender(emit if agent else ignore, state)
        child = Runner(root, config, state, sender, keep, question, History(), left, self.depth + 1)
        self._sub_agents |= {child} if agent else set()
        try:
            await child.drive(traced)
        except ContextError:
            return ToolError("That was too long for the model. Give it less at a time.")
        finally:
            self._sub_agents.discard(child)
        if state.ended and state.ended.answer is None:
            return ToolError(f"The model behind this tool gave up ({state.ended.reason}).")
        return state.ended.answer if state.ended else None

    def _left_for_child(self, is_agent: bool) -> Budget:
        left = self._loop.left()
        if not is_agent:
            return replace(left, steps=Budget().steps)
        # Sub-agents side by side must not all take the last step.
        unclaimed = self.config.limits.steps - self.state.steps - self._steps_under_way()
        return replace(left, steps=min(left.steps, unclaimed))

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
