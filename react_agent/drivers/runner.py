"""Carries out the loop's requests for one run, and for the child runs that its tools start."""

import copy
import inspect
import itertools
import time
import zlib
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from react_agent import events
from react_agent.drivers.client import Client
from react_agent.drivers.config import Config
from react_agent.drivers.driver import Driver, Emit, ignore
from react_agent.drivers.job import Delegation, Job
from react_agent.drivers.speaker import Speaker
from react_agent.errors import ContextError, ServiceError, ToolError
from react_agent.loop.loop import Approve, Ask, Execute, Loop, Steps
from react_agent.protocols.plain import Plain
from react_agent.providers.backend import Request
from react_agent.providers.model import backend_of
from react_agent.run.history import History
from react_agent.run.limits import MAX_DEPTH, MAX_QUESTION, Budget
from react_agent.run.records import Discarded, Nested, Observed, Record, Replied
from react_agent.run.state import State
from react_agent.support.text import well_formed
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.tool import asks_approval, invoke, is_async
from react_agent.toolkit.toolbox import Toolbox

# A request as it was sent, and the raw reply. The journal keeps them for debugging.
Wire = tuple[Request, dict[str, Any]]
Keep = Callable[[Record, Wire | None], Awaitable[None]]
# Surrounds each request and tool call of an agent, at any depth. It may raise, to stop the run there.
Gate = Callable[[Ask | Execute], AbstractContextManager[object]]


@dataclass(frozen=True, slots=True)
class Root:
    """What a run shares with all the runs below it."""

    driver: Driver
    config: Config
    run_id: str
    state: State
    gate: Gate = nullcontext


class Runner:
    def __init__(
        self, root: Root, config: Config, loop: Loop, emit: Emit, keep: Keep, depth: int = 0
    ) -> None:
        self._root = root
        self._driver = root.driver
        self._config = config
        self._loop = loop
        self._state = loop.state
        self._speaker = Speaker(emit, loop.state)
        self._store = keep
        self._depth = depth
        self._wire: Wire | None = None

    async def drive(self, steps: Steps) -> None:
        if (backend := backend_of(self._config.model)).needs_warm_up:
            await self._driver.block(backend.warm_up, self._loop.transcript.opening)
        await self._speaker.announce()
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
                    wire, self._wire, outcome = self._wire, None, None
                    await self._keep(record, wire)
                    await self._speaker.tell(record)

    async def _keep(self, record: Record, wire: Wire | None) -> None:
        await self._store(record, wire)
        self._state.apply(record)

    async def _ask(self, ask: Ask) -> Replied | Discarded | ServiceError:
        config, model = self._config, self._config.model
        request = replace(ask.request, temperature=config.temperature, max_tokens=config.max_tokens)
        backend, throttle = backend_of(model), self._root.config.throttle
        client = Client(self._driver, self._speaker, self._loop.protocol, backend, model.retries, throttle)
        try:
            outcome = await client.ask(replace(ask, request=request))
        except ServiceError as error:
            # An outage costs no time budget, or there might be none left to resume with.
            wire = client.request, client.reply.raw() | {"error": str(error)}
            await self._keep(Discarded("error", client.usage, 0), wire)
            return error
        self._wire = client.request, client.reply.raw()
        return outcome

    async def _approve(self, step: Approve) -> bool | None:
        args = copy.deepcopy(step.call.args)
        context = self._context(Job(self._driver))
        if not await self._driver.block(asks_approval, step.tool, args, context):
            return True
        approve = self._root.config.approve
        if not callable(approve):
            return approve
        verdict = await self._driver.block(approve, events.ToolCall(step.call.tool, args))
        return bool(await self._driver.wait(verdict) if inspect.isawaitable(verdict) else verdict)

    async def _execute(self, step: Execute) -> Observed | None:
        job = Job(self._driver)
        context = self._context(job)
        numbers = itertools.count()
        spent = 0.0  # by the tool itself: its child runs count their own time
        try:
            job.start(partial(invoke, step.tool, step.call.args, context), is_async=is_async(step.tool))
            while (allowed := self._tool_seconds() - spent) > 0:
                start = time.monotonic()
                item = await job.next(allowed)
                spent += time.monotonic() - start
                if isinstance(item, Observed):
                    created = tuple(sorted(context._created - self._root.state.created))
                    return replace(item, seconds=spent, created=created)
                if item:
                    await self._delegate(step.call.tool, item, next(numbers))
                    if self._state.pending:
                        return None
            return Observed("timeout", seconds=spent)
        finally:
            await job.close()

    def _tool_seconds(self) -> float:
        return min(self._config.limits.tool_seconds, self._loop.left().seconds)

    def _context(self, job: Job) -> ToolContext:
        root, prompts = self._root, self._loop.protocol.prompts
        return ToolContext(
            run_id=root.run_id,
            workdir=self._config.workdir or Path.cwd(),
            language=prompts.language,
            seconds=self._tool_seconds(),
            _delegate=job.delegate,
            _render=prompts.render,
            _room=self._loop.transcript.room(self._state.compacted)
            // len(self._state.turns[-1].reading.calls),
            _store=root.config.journal.path if root.config.journal else None,
            _created=set(root.state.created),
        )

    async def _delegate(self, tool: str, delegation: Delegation, number: int) -> None:
        """Run a child, or go on with it from its records if this call has been made before."""
        question, agent = well_formed(str(delegation.question)), delegation.config
        if not question.strip() or len(question) > MAX_QUESTION:
            return delegation.settle(ToolError(f"Give a task of 1 to {MAX_QUESTION:,} characters."))
        if agent and self._depth >= MAX_DEPTH:
            return delegation.settle(ToolError(f"Sub-agents may nest only {MAX_DEPTH} deep."))

        name = f"{number}-{zlib.crc32(question.encode()):08x}"
        state, left = State(self._state.children.get(name, ())), self._loop.left()
        if agent:
            config = replace(agent, workdir=agent.workdir or self._config.workdir)
        else:
            config = replace(self._config, protocol=Plain, tools=Toolbox(), small=False)
            left = replace(left, steps=Budget().steps)

        async def emit(event: events.Event) -> None:
            await self._speaker.emit(events.Nested(tool, event))

        async def keep(record: Record, wire: Wire | None) -> None:
            await self._keep(Nested(name, bool(agent), record), wire)

        await prepare(self._driver, config)
        loop = config.loop(state, question, History(), left)
        root = self._root if agent else replace(self._root, gate=nullcontext)
        child = Runner(root, config, loop, emit if agent else ignore, keep, self._depth + 1)
        try:
            await child.drive(loop.run())
        except ContextError:
            return delegation.settle(ToolError("That was too long for the model. Give it less at a time."))
        if ended := state.ended:
            gave_up = ToolError(f"The model behind this tool gave up ({ended.reason}).")
            delegation.settle(gave_up if ended.answer is None else ended.answer)
        return None


async def prepare(driver: Driver, config: Config) -> None:
    if not (backend := backend_of(config.model)).ready:
        await driver.block(backend.prepare)
