"""One call of a web tool: its language, its time limit, and its requests."""

import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from react_agent.errors import ToolError
from react_agent.support.secrets import hide
from react_agent.support.threads import in_thread
from react_agent.toolkit.context import ToolContext
from react_agent.tools.web.service import Service
from react_agent.tools.web.values import JsonObject, dig, line

if TYPE_CHECKING:
    from httpx import AsyncClient

_SECONDS = 20
# The places in a reply where services put the reason for an error.
_REASONS = (("detail", "error"), ("error", "message"), ("error", "info"), ("reason",), ("msg",), ("message",))


class WebCall:
    def __init__(self, context: ToolContext | None) -> None:
        self._chinese = context is not None and context.language == "zh"
        # This ends just before the run's own limit, so that the model is told which service was slow.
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
        reason = line(hide(str(reason), service.key_spellings), 240).rstrip(".。")
        return self.error(
            f"{service.name} refused the request: {reason}. {advice}",
            f"{service.name} 拒绝了请求：{reason}。{advice}",
        )

    def http_error(self, service: Service, status: int, data: object) -> ToolError:
        """The error for an HTTP status, with the service's own reason if it gave one."""
        reason = next((text for path in _REASONS if line(text := dig(data, *path))), "")
        return self.refused(service, f"HTTP {status} {reason}", self._advice(service, status))

    def _advice(self, service: Service, status: int) -> str:
        key, url = service.key_variable, service.url_variable
        if key and not service.key and 400 < status < 500:
            return self.say(f"Use without a key is limited. Have the user set {key}.", f"请用户设置 {key}。")
        if key and status in (401, 402, 403, 432, 433):
            return self.say(
                f"Do not retry. Have the user check {key} and its quota.",
                f"不要重试。请用户检查 {key} 及其额度。",
            )
        if status == 429:
            return self.say("There were too many requests. Try again later.", "请求过多，请稍后再试。")
        if status >= 500:
            return self.say("Try again later.", "请稍后再试。")
        if status in (400, 422):
            return self.say("Try different arguments.", "请换一组参数再试。")
        return self.say(f"Have the user check {url}.", f"请用户检查 {url}。")

    def request(self, service: Service, method: str, path: str, **options: Any) -> JsonObject:
        """Send one request, with httpx's options, and return the object that comes back."""
        return dict(self.use(service, lambda client: client.request(method, path, **options)).json())

    def use(self, service: Service, work: Callable[["AsyncClient"], Awaitable[Any]]) -> Any:
        """Run `work` with a client for the service, in the time that is left.

        httpx times each read alone, so only cancelling a task can end a reply that comes very slowly. The
        task gets a thread of its own, because the caller's may already be running an event loop.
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

        in_thread(asyncio.run, attempt())  # Waiting for the thread could mean waiting for a stuck DNS query.
        return outcome.result()
