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
    """Raise this in a hook to end the run as `gave_up`, with the reason `stopped`.

    Its message becomes `result.stopped_because`.
    """


@dataclass(frozen=True, kw_only=True)
class HookContext:
    """What a hook knows about the run in which it is called.

    Attributes:
        run_id: The run's id.
        session: The session's name, or None.
        agent: In a sub-agent, the name of its tool. Otherwise, None.
        workdir: The folder that the file tools stay in.
        language: The language of the prompts: "en" or "zh".
        deps: The object that the caller gave as `deps`, or None.
    """

    run_id: str
    session: str | None
    agent: str | None
    workdir: Path
    language: str
    deps: Any = field(repr=False)


class Hook:
    """The base class for your own code that watches or changes a run.

    Override any of the methods, as sync or async. Returning None changes nothing. Raising `Stop`
    ends the run, and any other exception reaches the run's caller.
    """

    def before_request(
        self, messages: list[Message], context: HookContext
    ) -> SyncOrAsync[list[Message]]:
        """Called before each request to the model.

        Args:
            messages: The OpenAI-shaped messages that are about to be sent.
            context: The run.

        Returns:
            Other messages, which are used for this request only, or None.
        """
        return None

    def before_call(self, call: ToolCall, context: HookContext) -> SyncOrAsync[Refuse | Edit]:
        """Called before a tool call is approved, and again if a person edits the call.

        Args:
            call: The call that is about to run.
            context: The run.

        Returns:
            A `Refuse`, an `Edit` or None. A call that needs approval still needs it afterwards.
        """
        return None

    def after_call(self, call: ToolCall, text: str, context: HookContext) -> SyncOrAsync[str]:
        """Called when a tool call has run.

        Args:
            call: The call that ran.
            text: Its result, or its error.
            context: The run.

        Returns:
            Other text, which is recorded and shown in place of the original, or None.
        """
        return None

    def before_answer(self, text: str, context: HookContext) -> SyncOrAsync[str | Refuse]:
        """Called before an answer, or a `best_effort`, is given to the caller.

        Args:
            text: The answer.
            context: The run.

        Returns:
            Other text, None, or a `Refuse`, which has the model asked for another answer.
        """
        return None
