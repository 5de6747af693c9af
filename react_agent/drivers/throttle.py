"""Limits on requests and tokens a minute, shared by the runs on one event loop."""

import asyncio
import math
import time
from dataclasses import dataclass

from react_agent.errors import UsageError


@dataclass(frozen=True, slots=True)
class Booking:
    waited: float  # seconds
    prompt: int  # tokens, as estimated
    tokens: float  # expected for the prompt and the reply


class Throttle:
    """Spaces requests evenly, since vendors that quote a limit by the minute also enforce it by the second.

    A rate-limiting library would not serve, because a request's tokens are known only once it is over.
    """

    def __init__(self, rpm: float | None, tpm: float | None) -> None:
        self._per_request, self._per_token = _spacing("rpm", rpm), _spacing("tpm", tpm)
        self._requests_free = self._tokens_free = 0.0  # `time.monotonic()` values
        self._extra = 0.0  # how many more tokens than their prompts' estimates recent requests took
        self._queue = asyncio.Lock()

    async def book(self, prompt: int) -> Booking:
        """Wait for the turn of a request whose prompt has about so many tokens."""
        start = time.monotonic()
        async with self._queue:
            while (wait := max(self._requests_free, self._tokens_free) - time.monotonic()) > 0:
                await asyncio.sleep(min(wait, 0.25))  # `record_usage` may bring the turn forward
            now, tokens = time.monotonic(), max(0, prompt + self._extra)
            self._requests_free = now + self._per_request
            self._tokens_free = now + tokens * self._per_token
        return Booking(now - start, prompt, tokens)

    def record_usage(self, booking: Booking, tokens: int) -> None:
        """Correct a booking by the tokens that its request really took."""
        self._tokens_free += (tokens - booking.tokens) * self._per_token
        if tokens:
            self._extra += (tokens - booking.prompt - self._extra) / 4


def throttle_for(rpm: float | None, tpm: float | None) -> Throttle | None:
    return None if rpm is None and tpm is None else Throttle(rpm, tpm)


def _spacing(name: str, per_minute: float | None) -> float:
    if per_minute is None:
        return 0
    if type(per_minute) not in (int, float) or not 0 < per_minute < math.inf:
        raise UsageError(f"{name} must be a number above 0, not {per_minute!r:.80}.")
    return 60 / per_minute
