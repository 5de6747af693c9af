"""What to do when the Temporal server fails a call."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from temporalio.service import RPCError, RPCStatusCode

from react_agent.errors import AgentError, AuthError, RequestError, UnavailableError, UsageError

T = TypeVar("T")

_MAX_OUTAGE = 600  # seconds
_TEMPORARY = {
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.ABORTED,
    RPCStatusCode.INTERNAL,
    RPCStatusCode.UNKNOWN,
    RPCStatusCode.RESOURCE_EXHAUSTED,
}
_log = logging.getLogger("react_agent")


def explained(error: RPCError, namespace: str) -> AgentError:
    if error.status in (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED):
        return AuthError(f"Temporal refused us. Check TEMPORAL_API_KEY, and that it may use {namespace!r}.")
    if error.status is RPCStatusCode.NOT_FOUND:
        return UsageError(
            f"Temporal says: {error.message.rstrip('.')}. Check --namespace, now {namespace!r}."
        )
    if error.status in _TEMPORARY:
        return UnavailableError(f"Temporal is not answering ({error.message}). Try again later.")
    return RequestError(f"Temporal refused a request: {error.message}")


class OutageRetrier:
    """Waits out a restart of the server, which the SDK's own few seconds of retries do not."""

    def __init__(self, namespace: str) -> None:
        self._namespace = namespace
        self._down_since: float | None = None

    async def __call__(self, call: Callable[[], Awaitable[T]]) -> T:
        """Make a call until the server answers. The call must be safe to repeat."""
        while True:
            try:
                result = await call()
            except RPCError as error:
                if error.status not in _TEMPORARY or self._down_for() > _MAX_OUTAGE:
                    raise explained(error, self._namespace) from None
                await asyncio.sleep(1)
            else:
                self._down_since = None
                return result

    def _down_for(self) -> float:
        if self._down_since is None:
            self._down_since = time.monotonic()
            _log.warning(f"Temporal is not answering. Trying for {_MAX_OUTAGE // 60} minutes.")
        return time.monotonic() - self._down_since
