"""What a tool may know about the run that called it."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic

from typing_extensions import TypeVar

from react_agent.errors import UsageError
from react_agent.support.checking import check
from react_agent.support.source import Source
from react_agent.support.written_file import WrittenFile

Deps = TypeVar("Deps", default=Any, covariant=True)


@dataclass(frozen=True, kw_only=True)
class RunAccess:
    """What the built-in tools need of a run beyond its public context. `access_of` gives it."""

    # Starts a child run from a question and a sub-agent's config, or from a plain prompt and None.
    start_child: Callable[[str, Any], Future[str]]
    render: Callable[..., str]  # a prompt template, by its name and variables
    room: int  # the estimated tokens of a result that the model is shown whole
    question: str = ""
    store: Path | None = None  # the journal's file, which no tool may touch
    memories: Any = None  # the run's `Memories`, or None if it has no store
    created: set[str] = field(default_factory=set)  # the run's own files; a tool adds to these
    written: list[WrittenFile] = field(default_factory=list)  # by this call, which adds to these
    results: Sequence[Any] = ()  # the `CallResult` of each of the conversation's calls so far
    program: Any = None  # a `ProgramAccess`, for the tool that runs a program
    protocol: Any = None  # the run's `Protocol`, for the tool that finds tools
    user_reply: str | None = None  # for the tool that asks the user


@dataclass(frozen=True, kw_only=True)
class ToolContext(Generic[Deps]):
    """What a tool knows about the run that called it.

    Give a tool a parameter of this type, and the agent fills it in. The model never sees that
    parameter. In a test, make one with `react_agent.testing.tool_context`.

    Attributes:
        run_id: The run's id.
        workdir: The folder that the file tools stay in.
        language: The language of the prompts: "en" or "zh".
        seconds: How long this call may take.
        deps: The object that the caller gave as `deps`, or None. Write `ToolContext[YourType]` to
            tell a type checker what it is.
        sources: The sources that this call has cited so far.
    """

    run_id: str
    workdir: Path
    language: str
    seconds: float
    deps: Deps = field(repr=False)
    sources: list[Source] = field(default_factory=list, repr=False)
    _access: RunAccess = field(repr=False)

    def cite(self, source: Source) -> None:
        """Say where the tool's result came from.

        Args:
            source: It is added to `result.sources` if the call succeeds.
        """
        check("source", source, Source)
        self.sources.append(source)

    def ask(self, prompt: str) -> str:
        """Send a prompt to the agent's model, with no tools, and return the reply.

        Args:
            prompt: The whole prompt. The request counts against the run's tokens and seconds.

        Raises:
            UsageError: It was called from an async tool, which must use `aask`.
        """
        if _is_on_event_loop():
            raise UsageError(
                "context.ask would block the event loop. Use `await context.aask(...)`."
            )
        return self._access.start_child(prompt, None).result()

    async def aask(self, prompt: str) -> str:
        """The async form of `ask`."""
        return await asyncio.wrap_future(self._access.start_child(prompt, None))


def access_of(context: ToolContext) -> RunAccess:
    return context._access


def _is_on_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
