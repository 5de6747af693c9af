"""An agent's checked configuration, and what one run changes of it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from react_agent.drivers.approval import Refuse, Verdict
from react_agent.drivers.driver import Emit, ignore
from react_agent.drivers.span import Span
from react_agent.loop.loop import Work
from react_agent.prompts import Language, Prompts, language_of
from react_agent.protocols.base import Protocol
from react_agent.providers.model import Model
from react_agent.run.history import Exchange, History
from react_agent.run.limits import Limits
from react_agent.run.records import Configured, Record
from react_agent.run.result import ToolCall
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.output import Output
from react_agent.toolkit.tool import function_of
from react_agent.toolkit.toolbox import Toolbox

if TYPE_CHECKING:
    from react_agent.drivers.throttle import Throttle
    from react_agent.store.journal import Journal

Approver = Callable[[ToolCall], Verdict | Awaitable[Verdict | None] | None]
Gate = Callable[[Work], AbstractContextManager[object]]

_SHORT_FOLLOW_UP = 12  # characters


@dataclass(frozen=True, kw_only=True)
class Hosting:
    """What the server, a batch or a worker asks of one run. It is not part of the public surface."""

    model: Model | None = None  # in place of the agent's first
    temperature: float | None = None
    max_tokens: int | None = None
    whole_results: bool = False  # nothing is cut from the prompt: an overflow is a `ContextError`
    checks_replies: bool = True  # whether the small profile does
    approve: bool | None = None  # one verdict for every call, in place of the agent's `approve`
    journal: "Journal | None" = None  # records the run, in place of the agent's store
    run_id: str | None = None  # if the journal has this run already, it goes on from its records
    on_record: Callable[[Record], None] | None = (
        None  # is given each record, in place of any journal
    )
    memory: str | None = None  # the owner of its memories, in place of its session
    refuses_late_verdicts: bool = False  # a verdict on a call that is decided already is an error
    # The rest are only for async runs.
    on_event: Emit = ignore
    throttle: "Throttle | None" = None
    gate: Gate = (
        nullcontext  # surrounds each request and tool call, and may raise to stop the run there
    )


@dataclass(frozen=True, kw_only=True)
class Config:
    models: Sequence[Model]  # each stands in for those before it
    tools: Toolbox
    protocol: type[Protocol]
    limits: Limits = field(default_factory=Limits)
    instructions: str = ""
    language: Language | None
    prompts: Mapping[Language, Prompts]
    small: bool | None
    examples: Sequence[Exchange]
    approve: Approver | bool | Refuse | None
    workdir: Path | None
    journal: "Journal | None"
    trace: Span
    # The rest are what the caller chose for this run alone.
    output: Output | None = None
    deps: Any = field(default=None, repr=False)
    session: str | None = None
    per_run: Configured = field(default_factory=Configured)  # the part of that which is recorded
    hosting: Hosting = field(default_factory=Hosting)

    def choosing(self, chosen: Configured, **changes: Any) -> "Config":
        instructions = self.instructions if chosen.instructions is None else chosen.instructions
        limits = chosen.limits or self.limits
        return replace(self, per_run=chosen, instructions=instructions, limits=limits, **changes)

    def language_for(self, question: str, history: History) -> Language:
        language = self.language or language_of(question)
        # A follow-up such as "and 12?" or "ok" says little about the language of the chat.
        if (
            not self.language
            and language == "en"
            and len(question) <= _SHORT_FOLLOW_UP
            and history.exchanges
        ):
            return language_of(history.exchanges[-1].question)
        return language


@dataclass(frozen=True)
class SubAgent:
    """The function of a tool that hands its task to another agent."""

    config: Config

    def __call__(self, task: str, context: ToolContext) -> str:
        return access_of(context).start_child(task, self.config).result()


def tools_behind(tools: Toolbox, name: str) -> Toolbox:
    """The tools of the sub-agent that has this name, or none if it is not one."""
    agent = function_of(tools.names[name]) if name in tools.names else None
    return agent.config.tools if isinstance(agent, SubAgent) else Toolbox()
