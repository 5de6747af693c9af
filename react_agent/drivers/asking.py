"""Handles the loop's `Ask`: the hooks, the span, and what a failed request leaves on record."""

from collections.abc import Sequence
from dataclasses import replace

from react_agent.drivers.active_run import ActiveRun, Traffic
from react_agent.drivers.client import ModelClient, falls_back
from react_agent.drivers.span import Span
from react_agent.errors import ContentFilterError, ServiceError
from react_agent.events import Shortened
from react_agent.loop.requests import Ask
from react_agent.protocols.base import Protocol
from react_agent.protocols.messages import size_of
from react_agent.providers.model import Model
from react_agent.run.records import Discarded, Replied


class Asker:
    def __init__(self, run: ActiveRun, protocol: Protocol, models: Sequence[Model]) -> None:
        self.models = models
        self._run = run
        self._client = ModelClient(
            driver=run.driver,
            events=run.events,
            protocol=protocol,
            models=models,
            throttle=run.outermost.config.host.throttle,
        )
        self._traffic: Traffic | None = None

    async def ask(self, ask: Ask, within: Span) -> Replied | Discarded | ServiceError:
        """An error is returned if the loop may be able to mend it, and raised to fall back."""
        self._run.is_asking = True
        await self._run.events.shortened(ask.left_out)
        ask = await self._as_sent(ask)
        with within.chat(self.models[0], ask.request) as span:
            try:
                outcome = await self._client.ask(ask)
            except ServiceError as error:
                await self._record_failure(error)
                if falls_back(error, self.models):
                    raise
                span.ended_with(error)
                return error
            span.ended_with(outcome)
        self._traffic = self._latest_traffic()
        if isinstance(outcome, Replied) and ask.left_out != Shortened():
            return replace(outcome, was_shortened=True)
        return outcome

    def take_traffic(self) -> Traffic | None:
        """That of the latest request, once: it is stored with the next record."""
        traffic = self._traffic
        self._traffic = None
        return traffic

    async def _as_sent(self, ask: Ask) -> Ask:
        run = self._run
        request = ask.request
        if run.config.host.temperature is not None:
            request = replace(request, temperature=run.config.host.temperature)
        if run.config.max_tokens:
            request = replace(request, max_tokens=run.config.max_tokens)
        tokens = ask.tokens
        if run.hooks.has("before_request"):
            messages = await run.hooks.before_request(request.messages)
            tokens += size_of(messages) - size_of(request.messages)
            request = replace(request, messages=messages)
        shown = ask.shown and not run.hooks.has("before_answer")
        return replace(ask, request=request, tokens=tokens, shown=shown)

    async def _record_failure(self, error: ServiceError) -> None:
        traffic = self._latest_traffic()
        traffic.reply["error"] = str(error)
        # An outage that ends the run costs no time budget, or none might be left to resume with.
        seconds = self._client.seconds if falls_back(error, self.models) else 0
        moderated = isinstance(error, ContentFilterError)
        failed = Discarded("error", self._client.usage, seconds, moderated, self.models[0].name)
        await self._run.record(failed, traffic)

    def _latest_traffic(self) -> Traffic:
        client = self._client
        return Traffic(client.request, client.reply.raw(), client.latest_usage)
