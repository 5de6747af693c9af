"""Limits on requests and tokens a minute, shared by the runs on one event loop."""

import asyncio
import math
import time

from react_agent.support.arguments import expect


class Throttle:
    """Spaces requests evenly, since vendors that quote a limit by the minute also enforce it by the second.

    A rate-limiting library would not serve, because a request's tokens are known only once it is over.
    """

    def __init__(self, rpm: float | None, tpm: float | None) -> None:
        self._per_request, self._per_token = _spacing("rpm", rpm), _spacing("tpm", tpm)
        self._requests_free = self._tokens_free = 0.0  # `time.monotonic()` values
        self._extra = 0.0  # how many more tokens than their prompts' estimates recent requests took
        self._queue = asyncio.Lock()

    async def book(self, prompt: int) -> float:
        """Wait for the turn of a request whose prompt has about so many tokens. Returns those booked."""
        async with self._queue:
            while (wait := max(self._requests_free, self._tokens_free) - time.monotonic()) > 0:
                await asyncio.sleep(min(wait, 0.25))  # `record_usage` may bring the turn forward
            now, tokens = time.monotonic(), max(0, prompt + self._extra)
            self._requests_free = now + self._per_request
            self._tokens_free = now + tokens * self._per_token
        return tokens

    def record_usage(self, prompt: int, booked: float, tokens: int) -> None:
        """Correct a booking by the tokens that its request really took."""
        self._tokens_free += (tokens - booked) * self._per_token
        if tokens:
            self._extra += (tokens - prompt - self._extra) / 4


def throttle_for(rpm: float | None, tpm: float | None) -> Throttle | None:
    return None if rpm is None and tpm is None else Throttle(rpm, tpm)


def _spacing(name: str, rate: float | None) -> float:
    if rate is None:
        return 0
    expect(type(rate) in (int, float) and 0 < rate < math.inf, name, "a number above 0", rate)
    return 60 / rate
