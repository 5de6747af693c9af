"""One call of a web tool: its language, its time limit, and its requests."""

import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from react_agent.errors import ToolError
from react_agent.toolkit.context import ToolContext
from react_agent.tools.web.service import Service
from react_agent.tools.web.values import Record, line

if TYPE_CHECKING:
    from httpx import AsyncClient

_SECONDS = 20


class Call:
    def __init__(self, context: ToolContext | None) -> None:
        self._chinese = context is not None and context.language == "zh"
        # A little short of the run's own limit, so that the model hears which service was slow.
        self.seconds = min(_SECONDS, 0.9 * context.seconds) if context else _SECONDS
        self._deadline = time.monotonic() + self.seconds

    def say(self, english: str, chinese: str) -> str:
        return chinese if self._chinese else english

    def error(self, english: str, chinese: str) -> ToolError:
        return ToolError(self.say(english, chinese).strip())

    def unexpected(self, service: Service) -> ToolError:
        return self.error(
            f"{service.name} sent a reply without the expected data. "
            f"Try again later, or have the user check {service.url_variable}.",
            f"{service.name} 的回复中没有预期的数据。请稍后再试，或请用户检查 {service.url_variable}。",
        )

    def refused(self, service: Service, reason: object, advice: str = "") -> ToolError:
        reason = line(service.redact(str(reason)), 240).rstrip(".。")
        return self.error(
            f"{service.name} refused the request: {reason}. {advice}",
            f"{service.name} 拒绝了请求：{reason}。{advice}",
        )

    def get(
        self,
        service: Service,
        path: str,
        query: Mapping[str, str | float],
        headers: Mapping[str, str] | None = None,
    ) -> Record:
        return self._json(service, lambda client: client.get(path, params=query, headers=headers))

    def post(self, service: Service, path: str, body: Record) -> Record:
        return self._json(service, lambda client: client.post(path, json=body))

    def use(self, service: Service, work: Callable[["AsyncClient"], Awaitable[Any]]) -> Any:
        """Run `work` with a client for the service, in the time that is left.

        httpx times each read alone, so only cancelling a task can end a trickle. The task gets a thread
        of its own, because the caller's may already be running an event loop.
        """
        import asyncio

        from react_agent.tools.web.client import connect

        outcome: Future[Any] = Future()

        async def attempt() -> None:
            try:
                async with connect(self, service, self._deadline - time.monotonic()) as client:
                    result = await work(client)
                outcome.set_result(result)
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=asyncio.run, args=(attempt(),), name="react-agent-web", daemon=True).start()
        return outcome.result()

    def _json(self, service: Service, request: Callable[["AsyncClient"], Awaitable[Any]]) -> Record:
        data: Record = self.use(service, request).json()
        return data
