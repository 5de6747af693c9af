"""The two limits that httpx has no option for: a request's whole time, and a body's size."""

import asyncio
from collections.abc import Awaitable
from concurrent.futures import Future

import httpx

from react_agent.errors import ToolError
from react_agent.support.language import say, to_say
from react_agent.support.threads import T, in_thread
from react_agent.tools.web.call import WebCall


def run_in_time(call: WebCall, work: Awaitable[T], *, server: str, advice: str = "") -> T:
    """Await `work` in a thread of its own, since the caller's may be running an event loop.

    httpx times each read alone, so only cancelling a task can end a response that trickles in.
    """
    outcome: Future[T] = Future()

    async def attempt() -> None:
        try:
            outcome.set_result(await asyncio.wait_for(work, call.seconds_left))
        except BaseException as error:
            outcome.set_exception(error)

    # We wait for the outcome and not for the thread, which a stuck DNS query would keep alive.
    in_thread(asyncio.run, attempt())
    # Our errors neither quote nor link to httpx's, which holds the request and its key.
    failure = outcome.exception()
    if isinstance(failure, TimeoutError | httpx.TimeoutException):
        words = to_say("{} did not answer within {:.3g} seconds. Try again later. {}")
        raise ToolError(say(words, server, call.seconds, advice).strip())
    if isinstance(failure, httpx.HTTPError | OSError):
        words = to_say("{} could not be reached, or its reply broke off ({}). Try again later. {}")
        raise ToolError(say(words, server, type(failure).__name__, advice).strip())
    return outcome.result()


async def body_within(response: httpx.Response, megabytes: int) -> bytes | None:
    """The body of a streamed response, or None if it is larger than that, packed or unpacked."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if max(len(body), response.num_bytes_downloaded) > megabytes * 2**20:
            return None
    return bytes(body)
