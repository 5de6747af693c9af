"""An agent's checked configuration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from react_agent.drivers.approval import Approver, Refuse
from react_agent.drivers.hooks import Hook
from react_agent.drivers.host import Host
from react_agent.drivers.span import Span
from react_agent.prompts import Language, Prompts, language_of
from react_agent.protocols.base import Protocol
from react_agent.providers.model import Model
from react_agent.run.history import Exchange, History
from react_agent.run.limits import Limits
from react_agent.run.records import Configured, Dated
from react_agent.store.journal import Journal
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.output import Output
from react_agent.toolkit.roles import Role, role_of
from react_agent.toolkit.tool import function_of
from react_agent.toolkit.toolbox import Toolbox

_SHORT_FOLLOW_UP = 12  # characters


@dataclass(frozen=True, kw_only=True)
class Config:
    models: Sequence[Model]  # each stands in for those before it
    tools: Toolbox
    protocol: type[Protocol]
    limits: Limits
    instructions: str
    language: Language | None
    prompts: Mapping[Language, Prompts]
    small: bool | None
    examples: Sequence[Exchange]
    approve: Approver | bool | Refuse | None
    hooks: Sequence[Hook]
    workdir: Path | None
    journal: Journal | None
    trace: Span
    today: date | None  # None for the clock's
    tool_search: bool  # whether only some tools are listed, if there are too many
    host: Host = field(default_factory=Host)

    # The rest are what the caller chose for this run alone.
    output: Output | None = None
    deps: Any = field(default=None, repr=False)
    session: str | None = None
    max_tokens: int | None = None  # a gateway client's cap on the reply
    per_run: Configured = field(default_factory=Configured)  # the choices that are recorded

    @property
    def recorder(self) -> Journal | None:
        """The journal in which this run is recorded."""
        return None if self.host.on_record else self.host.journal or self.journal

    def dated(self) -> Dated:
        """The record of the day, for a run that starts now."""
        return Dated(date.isoformat(self.today or date.today()))

    def with_run_options(self, chosen: Configured) -> "Config":
        instructions = self.instructions if chosen.instructions is None else chosen.instructions
        limits = chosen.limits or self.limits
        return replace(self, per_run=chosen, instructions=instructions, limits=limits)

    def prompts_for(self, question: str, history: History) -> Prompts:
        language = self.language or language_of(question)
        # A follow-up such as "and 12?" or "ok" says little about the language of the chat.
        is_short_follow_up = history.exchanges and len(question) <= _SHORT_FOLLOW_UP
        if not self.language and language == "en" and is_short_follow_up:
            language = language_of(history.exchanges[-1].question)
        return self.prompts[language]


@dataclass(frozen=True)
class SubAgent:
    """The function of a tool that hands its task to another agent."""

    config: Config

    def __call__(self, task: str, context: ToolContext) -> str:
        return access_of(context).start_child(task, self.config).result()


def tools_behind(tools: Toolbox, name: str) -> Toolbox:
    """The tools of the sub-agent or the program that has this name, or none if it is neither."""
    if role_of(tools.names.get(name)) is Role.PROGRAM:
        return tools
    agent = function_of(tools.names[name]) if name in tools.names else None
    return agent.config.tools if isinstance(agent, SubAgent) else Toolbox()


def agents_along(config: Config, within: Sequence[str]) -> list[Config]:
    """The agent, then each sub-agent that `within` names. A program uses its agent's tools."""
    agents = [config]
    for name in within:
        tool = agents[-1].tools.names.get(name)
        function = function_of(tool) if tool else None
        if isinstance(function, SubAgent):
            agents.append(function.config)
    return agents
