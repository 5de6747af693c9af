"""A tool call, running beside the driver so that the driver can stop waiting for it."""

import contextlib
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass
from typing import Any

from react_agent.drivers.driver import Cancel, Driver
from react_agent.errors import ToolError
from react_agent.run.limits import MAX_RESULT
from react_agent.run.records import Observed
from react_agent.support.threads import in_thread
from react_agent.toolkit.tool import as_text

_ERROR_CHARACTERS = 1000


@dataclass(frozen=True, slots=True)
class Delegation:
    """The tool wants a child run, and is waiting for its answer."""

    question: str
    config: Any  # a sub-agent's, or None for a plain prompt
    future: Future[str]

    def settle(self, outcome: str | Exception) -> None:
        with contextlib.suppress(InvalidStateError):  # the tool may have stopped waiting
            if isinstance(outcome, str):
                self.future.set_result(outcome)
            else:
                self.future.set_exception(outcome)


class Job:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._mailbox = driver.mailbox()
        self._cancel: Cancel | None = None
        self._delegations: list[Delegation] = []
        self._closed = False

    def start(self, work: Callable[[], object], *, is_async: bool) -> None:
        if is_async:
            self._call(work)  # this only makes the coroutine
        else:
            in_thread(self._call, work)

    def delegate(self, question: str, config: Any) -> Future[str]:
        """Called by the tool, from its own thread or task."""
        delegation = Delegation(question, config, Future())
        self._delegations.append(delegation)
        self._mailbox.post(delegation)
        if self._closed:
            self._refuse_delegations()
        return delegation.future

    async def next(self, seconds: float) -> Observed | Delegation | None:
        """What the tool does next, or None if it has done nothing that needs the driver."""
        item = await self._mailbox.take(seconds)
        if isinstance(item, KeyboardInterrupt):
            raise item
        if inspect.isawaitable(item):
            self._cancel = self._driver.spawn(self._await(item))
        return item if isinstance(item, Observed | Delegation) else None

    async def close(self) -> None:
        """Cancel an async tool. A thread cannot be stopped, and is left to finish."""
        self._closed = True
        try:
            if self._cancel:
                await self._cancel()
        finally:
            self._refuse_delegations()

    def _refuse_delegations(self) -> None:
        for delegation in self._delegations:
            delegation.settle(ToolError("The run is no longer waiting for this tool."))

    def _call(self, work: Callable[[], object]) -> None:
        try:
            value = work()
            self._mailbox.post(value if inspect.isawaitable(value) else _success(value))
        except BaseException as error:
            self._mailbox.post(_failure(error))

    async def _await(self, work: Awaitable[object]) -> None:
        try:
            self._mailbox.post(_success(await work))
        except BaseException as error:
            self._mailbox.post(_failure(error))


def _success(value: object) -> Observed:
    text = as_text(value)
    return Observed("ok", text[:MAX_RESULT], omitted=max(0, len(text) - MAX_RESULT))


def _failure(error: BaseException) -> Observed | KeyboardInterrupt:
    if isinstance(error, KeyboardInterrupt):
        return error
    message = as_text(error)
    if isinstance(error, ToolError):
        return Observed("error", message[:MAX_RESULT])
    # Errors from subprocesses and remote calls often quote a traceback, whose last line is the point.
    before, quoted, traceback = message.partition("Traceback (most recent call last)")
    if quoted:
        message = before + traceback.strip().rpartition("\n")[2]
    return Observed("error", f"{type(error).__name__}: {message}".rstrip(": ")[:_ERROR_CHARACTERS])
