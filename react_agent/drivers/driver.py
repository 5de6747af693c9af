"""The few things that differ between sync and async."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar

from react_agent.events import Event
from react_agent.providers.backend import Backend, Chunk, Request

T = TypeVar("T")

CLEANUP_SECONDS = 2.0  # how long a cancelled async tool may take to tidy up

Emit = Callable[[Event], Coroutine[Any, Any, None]]
Cancel = Callable[[], Awaitable[None]]


class Chunks(Protocol):
    """A model's reply as it arrives. Closing it hangs up."""

    def __aiter__(self) -> AsyncIterator[Chunk]: ...

    async def aclose(self) -> None: ...


class Driver(Protocol):
    @property
    def emit(self) -> Emit:
        """Hands an event to the caller, and waits until it wants the next."""

    async def sleep(self, seconds: float, /) -> None: ...

    async def sleep_until(self, future: Future[Any], seconds: float) -> None:
        """Wait until the future is done, or the time is up."""

    async def block(self, function: Callable[..., T], *args: Any) -> T:
        """Call a function that may block."""

    async def wait(self, awaitable: Awaitable[T]) -> T:
        """Await something that needs an event loop."""

    def spawn(self, work: Coroutine[Any, Any, None]) -> Cancel:
        """Start a task on an event loop."""

    async def together(self, works: Sequence[Coroutine[Any, Any, None]]) -> None:
        """Run these side by side, taking turns where they wait.

        An error is raised once all have ended.
        """

    def stream(self, backend: Backend, request: Request, deadline: float) -> Chunks: ...


# A piece of work that either driver can run, such as starting a run or asking for a decision.
Driven = Callable[[Driver], Coroutine[Any, Any, T]]


async def ignore(event: Event) -> None:
    """The `Emit` of a run that nobody watches."""


async def call_user_function(driver: Driver, function: Callable[..., Any], *args: object) -> Any:
    """Call a function that may be sync, and so may block, or may be async."""
    returned = await driver.block(function, *args)
    return await driver.wait(returned) if inspect.isawaitable(returned) else returned
