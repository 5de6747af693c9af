"""The model client: gets one whole reply out of an unreliable service."""

import logging
import random
import time
from collections.abc import Sequence
from dataclasses import replace

from react_agent import events
from react_agent.drivers.driver import Driver
from react_agent.drivers.event_sender import EventSender
from react_agent.drivers.reply import IncomingReply
from react_agent.drivers.throttle import Throttle
from react_agent.errors import (
    ContextError,
    QuotaError,
    RateLimitError,
    RequestError,
    ServiceError,
    UnavailableError,
)
from react_agent.loop.requests import Ask
from react_agent.protocols.base import Protocol
from react_agent.providers.backend import ParameterRefusedError, Request
from react_agent.providers.model import Model, backend_of
from react_agent.run.records import Discarded, Replied
from react_agent.support.language import phrase
from react_agent.usage import Usage

_log = logging.getLogger("react_agent.steps")
_SECONDS_BETWEEN_NOTICES = 60


class ModelClient:
    """Asks the first of its models, and leaves time for the others.

    An `Ask` may take many tries.
    """

    # The latest request and its reply. They are set as soon as `ask` is called.
    request: Request
    reply: IncomingReply

    def __init__(
        self,
        *,
        driver: Driver,
        events: EventSender,
        protocol: Protocol,
        models: Sequence[Model],
        throttle: Throttle | None,
    ) -> None:
        self._driver = driver
        self._events = events
        self._protocol = protocol
        self._model = models[0]
        self._backend = backend_of(models[0])
        self._has_stand_in = len(models) > 1
        self._throttle = throttle
        # Any answer can hold a reasoning tag by chance, so what tags suggest is kept to this run.
        self._saw_reasoning_tags = False

        # These describe the latest `Ask`.
        self.usage = Usage()
        self.latest_usage = Usage()  # of its last request alone
        self.seconds = 0.0
        self._deadline = 0.0

    async def ask(self, ask: Ask) -> Replied | Discarded:
        self.usage = Usage()
        self._deadline = time.monotonic() + ask.seconds
        try:
            is_whole = await self._with_retries(ask)
        finally:
            self.seconds = max(0, ask.seconds - (self._deadline - time.monotonic()))
        name = self._model.name
        if not is_whole:
            return Discarded("time", self.usage, max(ask.seconds, self.seconds), model=name)
        reading = self.reply.read(keeps_cut_answer=ask.keeps_cut_answer)
        self._saw_reasoning_tags |= self.reply.reader.saw_reasoning
        if self.request.stop and self.reply.left_open and self.reply.finish == "stop":
            return Discarded("stop_word", self.usage, self.seconds, model=name)
        return Replied(reading, self.usage, self.seconds, model=name)

    async def _with_retries(self, ask: Ask) -> bool:
        """Try until a reply is whole. False means that the time ran out."""
        failures = 0
        reserve = ask.seconds / 2 if self._has_stand_in else 0  # seconds kept for the next model
        while True:
            self._make_request(ask)
            if reserve and self._backend.paused_until >= self._deadline - reserve:
                raise RateLimitError("The model is holding off after a rate limit.")
            if not await self._wait_for_rate_limit():
                return False
            try:
                await self._send(ask)
                return True
            except UnavailableError as error:
                await self._events.withdraw_answer()
                if time.monotonic() >= self._deadline:
                    return False
                await self._back_off(error, failures, reserve)
                failures += 1
            except ServiceError as error:
                await self._events.withdraw_answer()
                ask = replace(ask, request=await self._corrected(ask.request, error))

    async def _back_off(self, error: UnavailableError, failures: int, reserve: float) -> None:
        """Wait before the next try, or raise the error if there is to be none."""
        delay = _delay(error, failures)
        next_try = time.monotonic() + delay
        if failures >= self._model.retries or next_try >= self._deadline - reserve:
            raise error
        if isinstance(error, RateLimitError):  # Every run on this model holds off.
            self._backend.paused_until = max(self._backend.paused_until, next_try)
        self._log_retry(error, delay)
        self._announce_retries(error)
        await self._events.emit(events.Retry(str(error), delay))
        await self._driver.sleep(delay)

    async def _corrected(self, request: Request, error: ServiceError) -> Request:
        """A request that the server may take after this refusal. With none, the error is raised."""
        if isinstance(error, ParameterRefusedError):
            self._log_retry(error, 0)
            await self._events.emit(events.Retry(str(error)))
            return error.corrected
        # Many servers count the cap against the context. Without it, the reply gets what is left.
        if isinstance(error, ContextError) and request.max_tokens:
            self._log_retry(error, 0)
            return replace(request, max_tokens=None)
        raise error

    def _make_request(self, ask: Ask) -> None:
        backend = self._backend
        thinks = backend.thinks or self._saw_reasoning_tags
        request = ask.request
        if request.max_tokens and backend.context:
            # Our estimate errs high, so whether a smaller cap fits is left to the server.
            room = max(backend.context - ask.tokens, backend.context // 2)
            request = replace(request, max_tokens=min(request.max_tokens, room))
        # A stop word inside reasoning would end the reply, and a grammar leaves no room to reason.
        if thinks:
            request = replace(request, stop=(), grammar=None, thinks=True)
        elif not backend.takes_stop:
            request = replace(request, stop=())
        self.request = request
        self.reply = IncomingReply(self._protocol, ask.restorer, thinks=thinks)

    async def _wait_for_rate_limit(self) -> bool:
        """Wait while the model's runs are holding off. False means that the time ran out."""
        while True:
            now = time.monotonic()
            if now >= min(self._backend.paused_until, self._deadline):
                return now < self._deadline
            # The jitter keeps the runs that waited from all coming back at once.
            wait = (self._backend.paused_until - now) * random.uniform(1, 1.25)
            await self._driver.sleep(min(wait, self._deadline - now))

    async def _send(self, ask: Ask) -> None:
        self._refuse_hidden_overflow(ask)
        start = time.monotonic()
        if self._throttle:
            booked = await self._throttle.book(ask.tokens)
            self._deadline += time.monotonic() - start  # Our own throttle costs the run no time.
            start = time.monotonic()
        try:
            is_whole = await self._read_stream(ask)
        finally:
            self._count(self.reply.usage(ask.tokens), time.monotonic() - start)
            if self._throttle:
                self._throttle.record_usage(ask.tokens, booked, self.latest_usage.total_tokens)
            if self.reply.reasoning:  # The server itself says that this model thinks.
                self._backend.thinks = True
        if not is_whole:
            raise UnavailableError(
                "The model's reply stalled or ended before it was finished. Try again later; if "
                "this server never marks the end of a reply, use Model(..., accept_bare_end=True)."
            )

    async def _read_stream(self, ask: Ask) -> bool:
        """Read the reply until it ends, runs on or stalls. False means that it is not whole."""
        reply = self.reply
        stream = self._driver.stream(self._backend, self.request, self._deadline)
        last_text_at = time.monotonic()
        try:
            async for chunk in stream:
                length_before = reply.length
                text = reply.add(chunk)
                if text and ask.shown:
                    await self._events.answer_text(text, reply.reader.thought)
                if reply.should_hang_up:
                    return True
                now = time.monotonic()
                if reply.length > length_before:
                    last_text_at = now
                # A stream that sends nothing but pings has stalled too.
                if now >= self._deadline or now - last_text_at > self._backend.timeout:
                    break
        finally:
            await stream.aclose()
        return bool(reply.finish)

    def _refuse_hidden_overflow(self, ask: Ask) -> None:
        context = self._backend.context
        if self._backend.hides_overflow and context and ask.tokens > context:
            raise ContextError(
                phrase(
                    "The prompt has about {:,} tokens, and {} is taken to have a context of "
                    "{:,}. Its server would silently drop a part, so nothing was sent. "
                    "Shorten the input. Or raise the server's context "
                    "(OLLAMA_CONTEXT_LENGTH), and give that number as Model(context=...) or "
                    "--model-option context=N.",
                    ask.tokens,
                    self._model.name,
                    context,
                )
            )

    def _count(self, usage: Usage, seconds: float) -> None:
        self.latest_usage = usage
        self.usage += self.latest_usage
        _log.info(
            "Request to %s: %.3f s, %d prompt and %d completion tokens.",
            self._model.name,
            seconds,
            usage.prompt_tokens,
            usage.completion_tokens,
        )

    def _log_retry(self, error: ServiceError, delay: float) -> None:
        # A server's message may quote the prompt, so only the kind of error is logged.
        _log.info("Retry of %s in %.3f s, after %s.", self._model.name, delay, type(error).__name__)

    def _announce_retries(self, error: UnavailableError) -> None:
        """Explain the wait to a batch or a server, whose events nobody sees. Runs share a line."""
        now = time.monotonic()
        if now < self._backend.next_retry_notice:
            return
        self._backend.next_retry_notice = now + _SECONDS_BETWEEN_NOTICES
        log = logging.getLogger("react_agent")
        if isinstance(error, RateLimitError):
            log.info("%s has hit a rate limit. Retrying.", self._model.name)
        else:
            log.info("%s is failing or cannot be reached. Retrying.", self._model.name)


def falls_back(error: ServiceError, left: Sequence[Model]) -> bool:
    """Whether to try the next model: this one is down, out of quota or retired.

    Any other failure is for the user to put right, and another model would only hide it.
    """
    is_retired = isinstance(error, RequestError) and error.model_is_retired
    return len(left) > 1 and (is_retired or isinstance(error, UnavailableError | QuotaError))


def fallback_notice(error: ServiceError, left: Sequence[Model]) -> events.Fallback:
    """The event. It is also logged, for a batch or a worker, whose events nobody sees."""
    event = events.Fallback(left[1].name, left[0].name, str(error))
    logging.getLogger("react_agent").info(
        "Falling back from %s to %s: %s.", event.failed, event.model, type(error).__name__
    )
    return event


def _delay(error: UnavailableError, failures: int) -> float:
    if error.retry_after is not None:
        return error.retry_after + random.uniform(0, 0.1)
    # Rate quotas refill by the minute, so those waits must add up to more than that.
    first, longest = (0.5, 30) if isinstance(error, RateLimitError) else (0.25, 8)
    return float(min(first * 2 ** min(failures, 10), longest)) * random.uniform(0.5, 1)
