"""The model client: gets one whole reply out of an unreliable service."""

import logging
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from react_agent import events
from react_agent.drivers.driver import Driver
from react_agent.drivers.event_sender import EventSender
from react_agent.drivers.reply import IncomingReply
from react_agent.errors import (
    ContextError,
    QuotaError,
    RateLimitError,
    RequestError,
    ServiceError,
    UnavailableError,
)
from react_agent.loop.loop import Ask
from react_agent.protocols.base import Protocol
from react_agent.providers.backend import Backend, ParameterRefusedError, Request
from react_agent.providers.model import Model, backend_of
from react_agent.run.records import Discarded, Replied, Usage

if TYPE_CHECKING:
    from react_agent.drivers.throttle import Throttle

_log = logging.getLogger("react_agent")


@dataclass
class ModelClient:
    """Asks the model for one run. Each `Ask` takes as many requests as it needs."""

    driver: Driver
    events: EventSender
    protocol: Protocol
    models: Sequence[Model]  # it asks the first, and leaves time for any others
    throttle: "Throttle | None" = None
    # Any answer can hold a reasoning tag by chance, so what the tags suggest is kept to this run.
    saw_reasoning_tags: bool = field(default=False, init=False)
    # These describe the latest `Ask`, and its latest request.
    usage: Usage = field(init=False)
    seconds: float = field(init=False)
    deadline: float = field(init=False)
    request: Request = field(init=False)
    reply: IncomingReply = field(init=False)

    @property
    def backend(self) -> Backend:
        return backend_of(self.models[0])

    async def ask(self, ask: Ask) -> Replied | Discarded:
        self.usage, self.deadline = Usage(), time.monotonic() + ask.seconds
        try:
            whole = await self._with_retries(ask)
        finally:
            seconds = self.seconds = max(0, ask.seconds - (self.deadline - time.monotonic()))
        if not whole:
            return Discarded("time", self.usage, max(ask.seconds, seconds))
        reading = self.reply.read()
        self.saw_reasoning_tags |= self.reply.reader.saw_reasoning
        if self.request.stop and self.reply.left_open and self.reply.finish == "stop":
            return Discarded("stop_word", self.usage, seconds)
        return Replied(reading, self.usage, seconds)

    async def _with_retries(self, ask: Ask) -> bool:
        """Try until a reply is whole. False means that the time ran out."""
        failures, reserve = 0, ask.seconds / 2 if len(self.models) > 1 else 0
        while True:
            self._make_request(ask)
            if reserve and self.backend.paused_until >= self.deadline - reserve:
                raise RateLimitError("The model is holding off after a rate limit.")
            if not await self._wait_for_rate_limit():
                return False
            try:
                await self._send(ask)
                return True
            except ServiceError as error:
                await self.events.withdraw_answer()
                if isinstance(error, ParameterRefusedError):
                    await self.events.emit(events.Retry(str(error)))
                    ask = replace(ask, request=error.corrected)
                    continue
                # Many servers count the cap against the context. Without it, the reply gets what is left.
                if isinstance(error, ContextError) and ask.request.max_tokens:
                    ask = replace(ask, request=replace(ask.request, max_tokens=None))
                    continue
                if not isinstance(error, UnavailableError):
                    raise
                if time.monotonic() >= self.deadline:
                    return False
                delay = _delay(error, failures)
                failures += 1
                if (
                    failures > self.models[0].retries
                    or time.monotonic() + delay >= self.deadline - reserve
                ):
                    raise
                if isinstance(error, RateLimitError):  # every run on this model holds off
                    self.backend.paused_until = max(
                        self.backend.paused_until, time.monotonic() + delay
                    )
                await self.events.emit(events.Retry(str(error), delay))
                await self.driver.sleep(delay)

    def _make_request(self, ask: Ask) -> None:
        thinks = self.backend.thinks or self.saw_reasoning_tags
        self.request, self.reply = (
            ask.request,
            IncomingReply(self.protocol, ask.restorer, thinks=thinks),
        )
        if (cap := ask.request.max_tokens) and (window := self.backend.context):
            # Our estimate errs high, so whether a smaller cap fits is left to the server.
            self.request = replace(
                self.request, max_tokens=min(cap, max(window - ask.tokens, window // 2))
            )
        # A stop word inside reasoning would end the whole reply, and a grammar leaves no room to reason.
        if thinks:
            self.request = replace(self.request, stop=(), grammar=None, thinks=True)
        elif not self.backend.takes_stop:
            self.request = replace(self.request, stop=())

    async def _wait_for_rate_limit(self) -> bool:
        """Wait while the model's runs are holding off. False means that the time ran out."""
        while (now := time.monotonic()) < min(self.backend.paused_until, self.deadline):
            # The jitter keeps the runs that waited from all coming back at once.
            wait = (self.backend.paused_until - now) * random.uniform(1, 1.25)
            await self.driver.sleep(min(wait, self.deadline - now))
        return now < self.deadline

    async def _send(self, ask: Ask) -> None:
        backend, reply, start = self.backend, self.reply, time.monotonic()
        if backend.hides_overflow and backend.context and ask.tokens > backend.context:
            raise ContextError(
                f"The prompt has about {ask.tokens:,} tokens, and {self.models[0].name} is taken to have a "
                f"context of {backend.context:,}. Its server would silently drop a part, so nothing was "
                "sent. Shorten the input. Or raise the server's context (OLLAMA_CONTEXT_LENGTH), and give "
                "that number as Model(context=...) or --context."
            )
        if self.throttle:
            booked = await self.throttle.book(ask.tokens)
            self.deadline += (
                time.monotonic() - start
            )  # our own throttle costs the run none of its time
        stream = self.driver.stream(backend, self.request, self.deadline)
        last_text_at, length = time.monotonic(), 0
        try:
            async for chunk in stream:
                if (text := reply.add(chunk)) and ask.shown:
                    await self.events.answer_text(text, reply.reader.thought)
                if reply.should_hang_up:
                    return
                now = time.monotonic()
                if reply.length > length:
                    last_text_at, length = now, reply.length
                # A stream that sends nothing but pings has stalled too.
                if now >= self.deadline or now - last_text_at > backend.timeout:
                    break
        finally:
            await stream.aclose()
            self.usage += (used := reply.usage(ask.tokens))
            if self.throttle:
                self.throttle.record_usage(ask.tokens, booked, used.total_tokens)
            if reply.reasoning:  # the server itself says that this model thinks
                backend.thinks = True
        if not reply.finish:
            raise UnavailableError(
                "The model's reply stalled or ended before it was finished. Try again later; if this server "
                "never marks the end of a reply, use Model(..., accept_bare_end=True)."
            )


def falls_back(error: ServiceError, left: Sequence[Model]) -> bool:
    """Whether to try the next model: this one is down, out of quota or retired.

    Any other failure is for the user to put right, and another model would only hide it.
    """
    is_retired = isinstance(error, RequestError) and error.model_is_retired
    return len(left) > 1 and (is_retired or isinstance(error, UnavailableError | QuotaError))


def fallback_notice(error: ServiceError, left: Sequence[Model]) -> events.Fallback:
    """The event. It is also logged, for a batch or a worker, whose events nobody sees."""
    event = events.Fallback(left[1].name, left[0].name, str(error))
    _log.info(f"Falling back from {event.failed} to {event.model}: {event.reason}")
    return event


def _delay(error: UnavailableError, failures: int) -> float:
    if error.retry_after is not None:
        return error.retry_after + random.uniform(0, 0.1)
    # Rate quotas refill by the minute, so those waits must add up to more than that.
    first, longest = (0.5, 30) if isinstance(error, RateLimitError) else (0.25, 8)
    return float(min(first * 2 ** min(failures, 10), longest)) * random.uniform(0.5, 1)
