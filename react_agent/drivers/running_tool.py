"""A tool call, running beside the driver so that the driver can stop waiting for it."""

import contextlib
import contextvars
import inspect
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass, replace
from typing import Any

from react_agent.drivers.config import Config
from react_agent.drivers.driver import Cancel, Driver
from react_agent.errors import SetupError, ToolError
from react_agent.run.limits import MAX_RESULT
from react_agent.run.records import Observed
from react_agent.support.threads import in_thread
from react_agent.toolkit.observation import as_text, describe_failure
from react_agent.toolkit.results import CallResult, ProgramCall, decimal_keys, kind_of


@dataclass(frozen=True, slots=True)
class ChildRequest:
    """The tool wants a child run, and is waiting for its answer."""

    question: str
    agent: Config | None  # None for a plain prompt to the run's own model
    future: Future[str]


@dataclass(frozen=True, slots=True)
class CallsRequest:
    """The tool is a program, and is waiting for the results of these calls."""

    calls: Sequence[ProgramCall]
    future: Future[Sequence[CallResult]]


ToolRequest = ChildRequest | CallsRequest


class RunningTool:
    def __init__(self, driver: Driver, *, is_for_program: bool) -> None:
        self._driver = driver
        self._is_for_program = is_for_program
        self.error: BaseException | None = None  # what the tool raised, unless it meant to
        self._context = contextvars.copy_context()
        self._items: deque[object] = deque()  # from the tool's thread or task
        self._arrival: Future[str] = Future()  # is settled when there is an item
        self._cancel: Cancel | None = None
        self._requests: list[ToolRequest] = []
        self.closed: Future[str] = Future()  # is settled when the driver stops waiting

    def start(self, work: Callable[[], object], *, is_async: bool) -> None:
        self._context = contextvars.copy_context()
        if is_async:
            self._call(work)  # this only makes the coroutine
        else:
            in_thread(self._call, work)

    def request_child(self, question: str, agent: Config | None) -> Future[str]:
        """The tool calls this, from its own thread or task."""
        request = ChildRequest(question, agent, Future())
        self._request(request)
        return request.future

    def request_calls(self, calls: Sequence[ProgramCall]) -> Future[Sequence[CallResult]]:
        request = CallsRequest(calls, Future())
        self._request(request)
        return request.future

    async def next(self, seconds: float) -> Observed | ToolRequest | None:
        """The tool's result or its next request. None means that there is neither yet."""
        self._arrival = Future()
        if self._items:
            settle(self._arrival)
        await self._driver.sleep_until(self._arrival, seconds)
        item = self._items.popleft() if self._items else None
        if isinstance(item, KeyboardInterrupt | SetupError):
            raise item
        if inspect.isawaitable(item):
            self._cancel = self._context.run(self._driver.spawn, self._await(item))
        return item if isinstance(item, Observed | ToolRequest) else None

    async def close(self) -> None:
        """Cancel an async tool. A thread cannot be stopped, and is left to finish."""
        settle(self.closed)
        try:
            if self._cancel:
                await self._cancel()
        finally:
            self._fail_requests()

    def _request(self, request: ToolRequest) -> None:
        self._requests.append(request)
        self._post(request)
        if self.closed.done():
            self._fail_requests()

    def _fail_requests(self) -> None:
        for request in self._requests:
            settle(request.future, ToolError("The run is no longer waiting for this tool."))

    def _post(self, item: object) -> None:
        self._items.append(item)
        settle(self._arrival)

    def _call(self, work: Callable[[], object]) -> None:
        try:
            value = work()
            self._post(value if inspect.isawaitable(value) else self._success(value))
        except BaseException as error:
            self._post(self._failure(error))

    async def _await(self, work: Awaitable[object]) -> None:
        try:
            self._post(self._success(await work))
        except BaseException as error:
            self._post(self._failure(error))

    def _success(self, value: object) -> Observed:
        text = as_text(value)
        result = Observed("ok", text[:MAX_RESULT], omitted=max(0, len(text) - MAX_RESULT))
        if not self._is_for_program:
            return result
        return replace(result, returned=kind_of(value), decimals=decimal_keys(value))

    def _failure(self, error: BaseException) -> Observed | KeyboardInterrupt | SetupError:
        if isinstance(error, KeyboardInterrupt | SetupError):
            return error
        if isinstance(error, ToolError):
            return Observed("error", as_text(error)[:MAX_RESULT])
        is_our_cancelling = self.closed.done() and not isinstance(error, Exception)
        if not is_our_cancelling:
            self.error = error
        return Observed("error", describe_failure(error))


def settle(future: Future[Any], outcome: object = "") -> None:
    with contextlib.suppress(InvalidStateError):  # the other side may have stopped waiting
        if isinstance(outcome, ToolError):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)
