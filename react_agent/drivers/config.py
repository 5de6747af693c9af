"""An agent's checked configuration, and the loop that it makes for a run."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from react_agent.loop.loop import Loop
from react_agent.loop.transcript import Transcript
from react_agent.prompts import Language, Prompts, language_of
from react_agent.protocols.base import Protocol
from react_agent.providers.model import Model, backend_of
from react_agent.run.history import History
from react_agent.run.limits import Budget, Limits
from react_agent.run.result import ToolCall
from react_agent.run.state import State
from react_agent.toolkit.toolbox import Toolbox

if TYPE_CHECKING:
    from react_agent.drivers.throttle import Throttle
    from react_agent.store.journal import Journal

Approver = Callable[[ToolCall], bool | Awaitable[bool]]


@dataclass(frozen=True, kw_only=True)
class Config:
    model: Model
    tools: Toolbox
    protocol: type[Protocol]
    limits: Limits
    instructions: str
    language: Language | None
    prompts: Mapping[Language, Prompts]
    small: bool | None
    approve: Approver | bool | None
    workdir: Path | None
    journal: "Journal | None"
    # A server's caller may choose these.
    temperature: float | None = None
    max_tokens: int | None = None
    throttle: "Throttle | None" = None  # a batch's or a worker's

    def loop(
        self, state: State, question: str, history: History, within: Budget | None, *, runs_tools: bool = True
    ) -> Loop:
        """`within` is what a parent run has left. The model must have been prepared."""
        backend, limits = backend_of(self.model), self.limits
        # A follow-up such as "and 12?" or "ok" says little about the language of the chat.
        spoken = question if len(question) > 12 or not history.exchanges else history.exchanges[-1].question
        language = self.language or ("zh" if language_of(question) == "zh" else language_of(spoken))
        protocol = self.protocol(
            self.prompts[language],
            self.tools,
            small=backend.small if self.small is None else self.small,
            takes_grammar=backend.takes_grammar,
        )
        # On resuming, the parent's remainder has this run's own spending taken off already.
        outer = within or Budget()
        budget = Budget(
            min(limits.steps, outer.steps + state.steps),
            min(limits.seconds, outer.seconds + state.seconds),
            min(limits.tokens or Budget().tokens, outer.tokens + state.usage.total_tokens),
        )
        coach = None
        if protocol.small and self.tools:
            from react_agent.loop.coach import Coach  # other runs start sooner without it

            coach = Coach(
                self.tools,
                protocol.schemas(),
                question,
                f"{self.instructions}\n{history.text()}",
                runs_tools=runs_tools,
            )
        transcript = Transcript(protocol, self.instructions, history, question, backend.context, coach)
        return Loop(state, protocol, transcript, coach, budget, wants_best_effort=within is None)
