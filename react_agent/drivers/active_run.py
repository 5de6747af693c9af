"""A run while it is being driven: the outermost one, or a child that one of its tools started."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from react_agent.drivers.config import Config
from react_agent.drivers.driver import Driver, T
from react_agent.drivers.event_sender import EventSender
from react_agent.drivers.hook_chain import HookChain
from react_agent.drivers.hooks import HookContext
from react_agent.prompts import Prompts
from react_agent.providers.backend import Request
from react_agent.run.history import History
from react_agent.run.limits import Budget
from react_agent.run.reading import Call
from react_agent.run.records import Record
from react_agent.run.state import State
from react_agent.usage import Usage


@dataclass(frozen=True, slots=True)
class Traffic:
    """The last request behind a record. The journal keeps it and its raw reply, for debugging."""

    request: Request
    reply: dict[str, Any]
    usage: Usage  # of that request alone, without the retries before it


@dataclass(eq=False, kw_only=True)
class ActiveRun:
    driver: Driver
    run_id: str  # A child run shares its parent's.
    config: Config
    question: str
    history: History = field(default_factory=History)
    state: State
    events: EventSender
    # Stores a record, and applies it to the outermost run's state, which holds its children's.
    append_record: Callable[[Record, Traffic | None], Awaitable[None]]

    parent: "ActiveRun | None" = None
    parent_left: Callable[[], Budget] | None = None
    agent_name: str | None = None  # the name of a sub-agent's tool
    is_plain_prompt: bool = False  # a tool's `context.ask`, whose reply is no answer and no step
    is_large: bool = False  # Its prompt takes so long to build that it would hold up other tasks.
    waiting_elsewhere: Sequence[Call] = ()  # for approval, in the session's other runs

    # Sub-agents side by side share the steps that are left, so each must see what is under way.
    is_asking: bool = False  # until the reply's record has been applied
    sub_agents: "set[ActiveRun]" = field(default_factory=set)  # those that are running

    @property
    def outermost(self) -> "ActiveRun":
        return self.parent.outermost if self.parent else self

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0

    @property
    def workdir(self) -> Path:
        return self.config.workdir or Path.cwd()

    @cached_property
    def prompts(self) -> Prompts:
        return self.config.prompts_for(self.question, self.history)

    @cached_property
    def hooks(self) -> HookChain:
        context = HookContext(
            run_id=self.run_id,
            session=self.outermost.config.session,
            agent=self.agent_name,
            workdir=self.workdir,
            language=self.prompts.language,
            deps=self.outermost.config.deps,
        )
        return HookChain(self.config.hooks, self.driver, context)

    def steps_under_way(self) -> int:
        return self.is_asking + sum(each.steps_under_way() for each in self.sub_agents)

    async def record(self, record: Record, traffic: Traffic | None = None) -> None:
        """Store a record, and then tell the caller of it."""
        await self.append_record(record, traffic)
        self.is_asking = False
        await self.events.recorded(record)

    async def compute(self, function: Callable[..., T], *args: Any) -> T:
        """Do some pure work, off the event loop if it is large."""
        return await self.driver.block(function, *args) if self.is_large else function(*args)
