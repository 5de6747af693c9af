"""Helpers for testing code that uses an agent, and for testing a tool by itself."""

import os
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from react_agent.errors import UsageError
from react_agent.loop.transcript import FULL_RESULT
from react_agent.prompts import Language, load_prompts
from react_agent.providers.fake import FakeModel
from react_agent.toolkit.context import RunAccess, ToolContext

__all__ = ["FakeModel", "tool_context"]


def tool_context(
    *,
    deps: Any = None,
    workdir: str | os.PathLike[str] = ".",
    language: Language = "en",
    seconds: float = 60,
    run_id: str = "test",
    ask: Callable[[str], str] | None = None,
) -> ToolContext:
    """Make a context with which to call a tool outside any run.

    Args:
        deps: The value of `context.deps`.
        workdir: The value of `context.workdir`, which is made absolute.
        language: The value of `context.language`.
        seconds: The value of `context.seconds`. No time limit is enforced.
        run_id: The value of `context.run_id`.
        ask: A function from a prompt to a reply, which stands in for the model. Without it,
            `context.ask` raises `UsageError`.

    Returns:
        The context. After the call, `context.sources` holds what the tool cited.
    """

    def start_child(prompt: str, _agent: object) -> Future[str]:
        if ask is None:
            raise UsageError("This tool asks the model. Give tool_context(ask=lambda prompt: ...).")
        reply: Future[str] = Future()
        reply.set_result(ask(prompt))
        return reply

    render = load_prompts(None)[language].render
    return ToolContext(
        run_id=run_id,
        workdir=Path(workdir).expanduser().resolve(),
        language=language,
        seconds=seconds,
        deps=deps,
        _access=RunAccess(start_child=start_child, render=render, room=FULL_RESULT),
    )
