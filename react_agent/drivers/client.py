"""The model client: gets one whole reply out of an unreliable service."""

import random
import time
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from react_agent import events
from react_agent.drivers.driver import Driver
from react_agent.drivers.reply import Reply
from react_agent.drivers.speaker import Speaker
from react_agent.errors import RateLimitError, ServiceError, UnavailableError
from react_agent.loop.loop import Ask
from react_agent.protocols.base import Protocol
from react_agent.providers.backend import Backend, ParameterRefusedError, Request
from react_agent.run.records import Discarded, Replied, Usage

if TYPE_CHECKING:
    from react_agent.drivers.throttle import Throttle


@dataclass
class Client:
    """Serves one `Ask`, however many requests that takes."""

    driver: Driver
    speaker: Speaker
    protocol: Protocol
    backend: Backend
    retries: int
    throttle: "Throttle | None" = None
    usage: Usage = field(default_factory=Usage)
    deadline: float = field(init=False)  # a wait for the throttle puts it back, and so costs no time budget
    # The latest attempt.
    request: Request = field(init=False)
    reply: Reply = field(init=False)

    async def ask(self, ask: Ask) -> Replied | Discarded:
        self.deadline = time.monotonic() + ask.seconds
        whole = await self._persist(ask)
        seconds = max(0, ask.seconds - (self.deadline - time.monotonic()))
        if not whole:
            return Discarded("time", self.usage, max(ask.seconds, seconds))
        reading = self.reply.read()
        if self.request.stop and self.reply.left_open and self.reply.finish == "stop":
            return Discarded("stop_word", self.usage, seconds)
        return Replied(reading, self.usage, seconds)

    async def _persist(self, ask: Ask) -> bool:
        """Try until a reply is whole. False means that the time ran out."""
        failures = 0
        while True:
            # A stop word inside reasoning would end the whole reply.
            can_stop = self.backend.takes_stop and not self.backend.thinks
            self.request = ask.request if can_stop else replace(ask.request, stop=())
            self.reply = Reply(self.protocol, thinks=self.backend.thinks)
            if not await self._wait_for_turn(self.deadline):
                return False
            try:
                await self._throttled(ask)
                return True
            except ServiceError as error:
                await self.speaker.withdraw()
                if isinstance(error, ParameterRefusedError):
                    await self.speaker.emit(events.Retry(str(error)))
                    ask = replace(ask, request=error.corrected)
                    continue
                if not isinstance(error, UnavailableError):
                    raise
                if time.monotonic() >= self.deadline:
                    return False
                delay = _delay(error, failures)
                failures += 1
                if failures > self.retries or time.monotonic() + delay >= self.deadline:
                    raise
                if isinstance(error, RateLimitError):  # every run on this model holds off
                    self.backend.paused_until = max(self.backend.paused_until, time.monotonic() + delay)
                await self.speaker.emit(events.Retry(str(error), delay))
                await self.driver.sleep(delay)

    async def _wait_for_turn(self, deadline: float) -> bool:
        while (now := time.monotonic()) < min(self.backend.paused_until, deadline):
            # The jitter keeps the runs that waited from all coming back at once.
            wait = (self.backend.paused_until - now) * random.uniform(1, 1.25)
            await self.driver.sleep(min(wait, deadline - now))
        return now < deadline

    async def _throttled(self, ask: Ask) -> None:
        if not self.throttle:
            return await self._attempt(ask, self.deadline)
        booking, before = await self.throttle.book(ask.tokens), self.usage.total_tokens
        self.deadline += booking.waited
        try:
            return await self._attempt(ask, self.deadline)
        finally:
            self.throttle.settle(booking, self.usage.total_tokens - before)

    async def _attempt(self, ask: Ask, deadline: float) -> None:
        backend, reply = self.backend, self.reply
        stream = self.driver.stream(backend, self.request, deadline)
        heard, length = time.monotonic(), 0
        try:
            async for chunk in stream:
                if (text := reply.add(chunk)) and ask.shown:
                    await self.speaker.show(text, reply.reader.thought)
                if reply.enough:
                    return
                now = time.monotonic()
                if reply.length > length:
                    heard, length = now, reply.length
                if now >= deadline or now - heard > backend.timeout:  # pings alone are no reply
                    break
        finally:
            await stream.aclose()
            self.usage += reply.usage(ask.tokens)
            backend.thinks = backend.thinks or reply.reasoned
        if not reply.finish:
            raise UnavailableError(
                "The model's reply stalled or ended before it was finished. Try again later; if this server "
                "never marks the end of a reply, use Model(..., accept_bare_end=True)."
            )


def _delay(error: UnavailableError, failures: int) -> float:
    if error.retry_after is not None:
        return error.retry_after + random.uniform(0, 0.1)
    # Rate quotas refill by the minute, so those waits must add up to more than that.
    first, longest = (0.5, 30) if isinstance(error, RateLimitError) else (0.25, 8)
    return float(min(first * 2 ** min(failures, 10), longest)) * random.uniform(0.5, 1)
