"""What a tool may know about the run that called it."""

import sys
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic

from typing_extensions import TypeVar

from react_agent.errors import UsageError
from react_agent.support.source import Source

Deps = TypeVar("Deps", default=Any, covariant=True)


@dataclass(frozen=True, kw_only=True)
class ToolContext(Generic[Deps]):
    """Give a tool a parameter of this type, and it is filled in. The model never sees it."""

    run_id: str
    workdir: Path
    language: str  # of the prompts: "en" or "zh"
    seconds: float  # how long this call may take
    deps: Deps = field(repr=False)  # what the caller gave as `deps`, or None

    # Starts a child run from a question and a sub-agent's config, or from a plain prompt and None.
    _start_child: Callable[[str, Any], Future[str]] = field(repr=False)
    _render: Callable[..., str] = field(repr=False)  # a prompt template, by name and variables
    _question: str = field(repr=False)
    _is_small: bool = field(repr=False)  # whether the run has the small profile
    _room: int = field(repr=False)  # the estimated tokens of a result that the model is shown whole
    _store: Path | None = field(repr=False)
    _memories: Any = field(repr=False)  # the run's `Memories`, or None if it has no store
    _created: set[str] = field(
        repr=False
    )  # files that the run has made; what a tool adds is journalled
    _sources: list[Source] = field(
        default_factory=list, repr=False
    )  # a tool adds those of its result

    def ask(self, prompt: str) -> str:
        """Put a plain prompt to the agent's own model, on the run's budget, and return its reply."""
        if (asyncio := sys.modules.get("asyncio")) and asyncio._get_running_loop():
            raise UsageError(
                "context.ask would block the event loop. Use `await context.aask(...)`."
            )
        return self._start_child(prompt, None).result()

    async def aask(self, prompt: str) -> str:
        """The form of `ask` for async tools."""
        import asyncio

        return await asyncio.wrap_future(self._start_child(prompt, None))
