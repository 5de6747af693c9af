"""How fast a batch or a worker goes: its runs at once, and its requests and tokens a minute."""

import asyncio
import math
import time
from dataclasses import dataclass

from react_agent.support.checking import Count, Positive, Seconds, checks_arguments


@checks_arguments()
@dataclass(frozen=True)
class Pace:
    concurrency: Count
    rpm: Positive | None
    tpm: Positive | None
    grace: Seconds  # in which running work may finish, on stopping

    def throttle(self) -> "Throttle | None":
        """A new one, for the runs on one event loop to share."""
        return Throttle(self.rpm, self.tpm) if self.rpm or self.tpm else None


class Throttle:
    """Spaces requests evenly, since a limit by the minute is also enforced by the second.

    A rate-limiting library would not serve: a request's tokens are known only once it is over.
    """

    def __init__(self, rpm: float | None, tpm: float | None) -> None:
        self._per_request = 60 / (rpm or math.inf)  # seconds
        self._per_token = 60 / (tpm or math.inf)
        self._requests_free = self._tokens_free = 0.0  # `time.monotonic()` values
        self._extra = 0.0  # how many more tokens than their prompts' estimates recent requests took
        self._queue = asyncio.Lock()

    async def book(self, prompt: int) -> float:
        """Wait for the turn of a request whose prompt has about so many tokens.

        Returns those booked.
        """
        async with self._queue:
            while (wait := max(self._requests_free, self._tokens_free) - time.monotonic()) > 0:
                await asyncio.sleep(min(wait, 0.25))  # `record_usage` may bring the turn forward
            now = time.monotonic()
            tokens = max(0, prompt + self._extra)
            self._requests_free = now + self._per_request
            self._tokens_free = now + tokens * self._per_token
        return tokens

    def record_usage(self, prompt: int, booked: float, tokens: int) -> None:
        """Correct a booking by the tokens that its request really took."""
        self._tokens_free += (tokens - booked) * self._per_token
        if tokens:
            self._extra += (tokens - prompt - self._extra) / 4
