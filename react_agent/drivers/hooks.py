"""`Hook`: the user's own code, at the four points where a run can be watched or changed."""

from collections.abc import Awaitable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from react_agent.drivers.approval import Edit, Refuse
from react_agent.run.history import Message
from react_agent.run.result import ToolCall

T = TypeVar("T")
SyncOrAsync: TypeAlias = T | Awaitable[T | None] | None


class Stop(Exception):
    """Raise this in a hook to end the run as `gave_up`, with the reason `stopped`."""


@dataclass(frozen=True, kw_only=True)
class HookContext:
    """The run in which a hook is called."""

    run_id: str
    session: str | None
    agent: str | None  # in a sub-agent, the name of its tool
    workdir: Path
    language: str  # of the prompts: "en" or "zh"
    deps: Any = field(repr=False)


class Hook:
    """Override any of these methods, as sync or async. Returning None changes nothing."""

    def before_request(
        self, messages: list[Message], context: HookContext
    ) -> SyncOrAsync[list[Message]]:
        """May return other messages, which are used for this request only."""
        return None

    def before_call(self, call: ToolCall, context: HookContext) -> SyncOrAsync[Refuse | Edit]:
        """May refuse or edit a call. It comes before approval, and never stands for it."""
        return None

    def after_call(self, call: ToolCall, text: str, context: HookContext) -> SyncOrAsync[str]:
        """May return other text for a result or an error, which is what is recorded and shown."""
        return None

    def before_answer(self, text: str, context: HookContext) -> SyncOrAsync[str | Refuse]:
        """May return other text, or refuse the answer so that the model is asked for another."""
        return None
