"""Carries out the loop's requests for one run, and for the child runs that its tools start."""

import copy
import inspect
import itertools
import time
import zlib
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from react_agent import events
from react_agent.drivers.client import ModelClient
from react_agent.drivers.config import Config, Gate
from react_agent.drivers.driver import Driver, Emit, ignore
from react_agent.drivers.event_sender import EventSender
from react_agent.drivers.running_tool import ChildRequest, RunningTool
from react_agent.errors import ContextError, ServiceError, UsageError
from react_agent.loop.loop import Approve, Ask, Execute, Loop, Steps
from react_agent.protocols.plain import Plain
from react_agent.providers.backend import Request
from react_agent.providers.model import Model, backend_of
from react_agent.run.history import History
from react_agent.run.limits import MAX_DEPTH, MAX_QUESTION, Budget
from react_agent.run.records import Discarded, InChild, Observed, Paused, Record, Replied
from react_agent.run.state import State
from react_agent.support.text import well_formed
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.tool import asks_approval, invoke, is_async
from react_agent.toolkit.toolbox import Toolbox

# A request as it was sent, and the raw reply. The journal keeps them for debugging.
Traffic = tuple[Request, dict[str, Any]]
Keep = Callable[[Record, Traffic | None], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class RootRun:
    """What the outermost run shares with all the runs below it."""

    driver: Driver
    config: Config
    run_id: str
    state: State
    gate: Gate


class Runner:
    def __init__(
        self, root: RootRun, config: Config, loop: Loop, emit: Emit, keep: Keep, depth: int = 0
    ) -> None:
        self._root = root
        self._driver = root.driver
        self._config = config
        self._loop = loop
        self._state = loop.state
        self._events = EventSender(emit, loop.state)
        self._client = ModelClient(
            root.driver, self._events, loop.protocol, config.model, root.config.hosting.throttle
        )
        self._store = keep
        self._depth = depth
        self._traffic: Traffic | None = None  # of the latest request, until its record is stored

    async def drive(self, steps: Steps) -> None:
        if (backend := backend_of(self._config.model)).needs_warm_up:
            await self._driver.block(backend.warm_up, self._loop.transcript.opening)
        await self._events.next_call()
        outcome: object = None
        while True:
            try:
                step = steps.throw(outcome) if isinstance(outcome, ServiceError) else steps.send(outcome)
            except StopIteration:
                return
            match step:
                case Ask():
                    with self._root.gate(step):
                        outcome = await self._ask(step)
                case Approve():
                    outcome = await self._approve(step)
                case Execute():
                    with self._root.gate(step):
                        outcome = await self._execute(step)
                case record:
                    traffic, self._traffic, outcome = self._traffic, None, None
                    await self._keep(record, traffic)
                    await self._events.recorded(record)

    async def _keep(self, record: Record, traffic: Traffic | None) -> None:
        await self._store(record, traffic)
        self._state.apply(record)

    async def _ask(self, ask: Ask) -> Replied | Discarded | ServiceError:
        client, hosting = self._client, self._config.hosting
        request = replace(ask.request, temperature=hosting.temperature, max_tokens=hosting.max_tokens)
        try:
            outcome = await client.ask(replace(ask, request=request))
        except ServiceError as error:
            # An outage costs no time budget, or there might be none left to resume with.
            traffic = client.request, client.reply.raw() | {"error": str(error)}
            await self._keep(Discarded("error", client.usage, 0), traffic)
            return error
        self._traffic = client.request, client.reply.raw()
        return outcome

    async def _approve(self, step: Approve) -> bool | None:
        args = copy.deepcopy(step.call.args)
        context = self._context(RunningTool(self._driver, step.call.tool))
        if not await self._driver.block(asks_approval, step.tool, args, context):
            return True
        approve = self._root.config.approve
        if not callable(approve):
            return approve
        try:
            verdict = await self._driver.block(approve, events.ToolCall(step.call.tool, args))
            return _is_granted(await self._driver.wait(verdict) if inspect.isawaitable(verdict) else verdict)
        except Exception:
            await self._keep(Paused(step.call), None)  # so that `resume` can be given the verdict
            raise

    async def _execute(self, step: Execute) -> Observed | None:
        running = RunningTool(self._driver, step.call.tool)
        context = self._context(running)
        child_numbers = itertools.count()
        spent = 0.0  # by the tool itself, since its child runs count their own time
        try:
            running.start(partial(invoke, step.tool, step.call.args, context), is_async=is_async(step.tool))
            while (allowed := self._tool_seconds() - spent) > 0:
                start = time.monotonic()
                item = await running.next(allowed)
                spent += time.monotonic() - start
                if isinstance(item, Observed):
                    created = tuple(sorted(context._created - self._root.state.created))
                    return replace(item, seconds=spent, created=created)
                if item:
                    await self._run_child(step.call.tool, item, next(child_numbers))
                    if self._state.pending:
                        return None
            return Observed("timeout", seconds=spent)
        finally:
            await running.close()

    def _tool_seconds(self) -> float:
        return min(self._config.limits.tool_seconds, self._loop.left().seconds)

    def _context(self, running: RunningTool) -> ToolContext:
        root, prompts = self._root, self._loop.protocol.prompts
        calls = self._state.turns[-1].reading.calls
        return ToolContext(
            run_id=root.run_id,
            workdir=self._config.workdir or Path.cwd(),
            language=prompts.language,
            seconds=self._tool_seconds(),
            _start_child=running.request_child,
            _render=prompts.render,
            _room=self._loop.transcript.room(self._state.compacted) // len(calls),
            _store=root.config.journal.path if root.config.journal else None,
            _created=set(root.state.created),
        )

    async def _run_child(self, tool: str, request: ChildRequest, number: int) -> None:
        """Run a child, or go on with it from its records if this call has been made before."""
        question, agent = well_formed(str(request.question)), request.agent
        if not question.strip() or len(question) > MAX_QUESTION:
            return request.fail(f"Give a task of 1 to {MAX_QUESTION:,} characters.")
        if agent and self._depth >= MAX_DEPTH:
            return request.fail(f"Sub-agents may nest only {MAX_DEPTH} deep.")

        name = f"{number}-{zlib.crc32(question.encode()):08x}"
        state, left, root = State(self._state.children.get(name, ())), self._loop.left(), self._root
        if agent:
            config = replace(agent, workdir=agent.workdir or self._config.workdir)
        else:  # a plain prompt is part of its tool's call, so it is no step and passes no gate
            config = replace(self._config, protocol=Plain, tools=Toolbox(), small=False)
            left, root = replace(left, steps=Budget().steps), replace(root, gate=nullcontext)

        async def emit(event: events.Event) -> None:
            await self._events.emit(events.Nested(tool, event))

        async def keep(record: Record, traffic: Traffic | None) -> None:
            await self._keep(InChild(name, bool(agent), record), traffic)

        await prepare(self._driver, config.model)
        loop = config.loop(state, question, History(), left)
        try:
            await Runner(root, config, loop, emit if agent else ignore, keep, self._depth + 1).drive(
                loop.run()
            )
        except ContextError:
            return request.fail("That was too long for the model. Give it less at a time.")
        if state.ended and state.ended.answer is not None:
            request.answer(state.ended.answer)
        elif state.ended:
            request.fail(f"The model behind this tool gave up ({state.ended.reason}).")
        return None


async def prepare(driver: Driver, model: Model) -> None:
    if not (backend := backend_of(model)).ready:
        await driver.block(backend.prepare)


def _is_granted(verdict: object) -> bool:
    """Only a real yes approves. Text such as "no" is true in Python, and must not run the call."""
    if verdict not in (True, False, None):
        raise UsageError(
            f"The approve function must return True or False, not {verdict!r:.80}. The call has not run. "
            "Correct the function, or give the verdict to `resume`."
        )
    return bool(verdict)
