"""Answers a chat that has no tools. The messages go out as they are, and the reply is not parsed."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from react_agent.agent import Agent, models_of
from react_agent.drivers import aio
from react_agent.drivers.client import ModelClient, fallback_notice, falls_back
from react_agent.drivers.config import Hosting
from react_agent.drivers.driver import Driver
from react_agent.drivers.event_sender import EventSender
from react_agent.drivers.runner import prepare
from react_agent.errors import ServiceError
from react_agent.loop.loop import Ask
from react_agent.prompts import load_prompts
from react_agent.protocols.base import Plain
from react_agent.protocols.parser.restoring import Restorer
from react_agent.protocols.quoting import defuse_tokens, with_marks
from react_agent.providers.backend import ImageRefusedError, Request
from react_agent.providers.model import Model
from react_agent.run.history import content_of
from react_agent.run.reading import Problem, Reader, Reading
from react_agent.run.records import Discarded, Ended, Reason, Replied
from react_agent.run.state import State
from react_agent.server.errors import ApiError
from react_agent.server.gateway.chat import Chat, Reply
from react_agent.support.content import has_images, rewritten, tokens_in
from react_agent.toolkit.toolbox import Toolbox


async def reply_to(agent: Agent, chat: Chat, hosting: Hosting) -> Reply:
    plain = [
        {
            "role": each["role"].replace("developer", "system"),
            "content": rewritten(content_of(each), defuse_tokens),
        }
        for each in chat.conversation.messages
    ]
    request = Request(
        plain,
        stop=[stop for stop in chat.stop if stop],
        temperature=hosting.temperature,
        max_tokens=hosting.max_tokens,
        response_format=chat.response_format,
    )
    size = sum(tokens_in(each["content"]) for each in request.messages)
    ask = Ask(*with_marks(request), size, agent.limits.seconds, shown=True)
    return await aio.run(partial(_falling_back, models_of(agent, hosting), ask), hosting.on_event)


async def _falling_back(models: Sequence[Model], ask: Ask, driver: Driver) -> Reply:
    deadline = time.monotonic() + ask.seconds
    try:
        return await _complete(models, ask, driver)
    except ServiceError as error:
        if not falls_back(error, models):
            raise
        await driver.emit(fallback_notice(error, models))
    return await _falling_back(models[1:], replace(ask, seconds=deadline - time.monotonic()), driver)


async def _complete(models: Sequence[Model], ask: Ask, driver: Driver) -> Reply:
    await prepare(driver, models[0])
    prompts = load_prompts(None)["en"]
    protocol = _PlainWithStops(prompts, Toolbox(), small=False, takes_grammar=False, stops=ask.request.stop)
    sender = EventSender(driver.emit, State())
    client = ModelClient(driver, sender, protocol, models)
    try:
        outcome = await client.ask(ask)
    except ImageRefusedError:
        messages = ask.request.messages
        latest = max((n for n, each in enumerate(messages) if each["role"] == "user"), default=0)
        if not has_images(messages[:latest]):
            raise
        old = [each | {"content": protocol.without_images(each["content"])} for each in messages[:latest]]
        request = replace(ask.request, messages=[*old, *messages[latest:]])
        outcome = await client.ask(replace(ask, request=request, seconds=client.deadline - time.monotonic()))
    if isinstance(outcome, Discarded) and outcome.why == "time":
        raise ApiError(504, Reason.TIME_LIMIT, "The model did not finish within the server's time limit.")
    text = client.reply.reader.finish().answer or ""
    await sender.withdraw_unless_start_of(text)
    await sender.recorded(Ended(text))
    hit_token_cap = isinstance(outcome, Replied) and outcome.reading.problem == Problem("too_long")
    return Reply(text, (), outcome.usage, hit_token_cap)


@dataclass
class _PlainWithStops(Plain):
    stops: Sequence[str]

    def reader(self, *, thinks: bool, restorer: Restorer) -> Reader:
        return _UpToStop(super().reader(thinks=thinks, restorer=restorer), self.stops)


class _UpToStop(Reader):
    """Obeys the client's stop words, since many servers do not."""

    def __init__(self, reader: Reader, stops: Sequence[str]) -> None:
        self._reader, self._stops = reader, stops
        self._overlap = max(map(len, stops), default=1) - 1  # A tail this long may begin a stop word.
        self._held = ""

    def feed(self, text: str) -> str:
        text = self._held + self._reader.feed(text)
        kept = self._cut(text)
        self.saw_reasoning = self._reader.saw_reasoning
        self.ran_on = self._reader.ran_on or len(kept) < len(text)
        safe = min(len(kept), max(len(text) - self._overlap, 0))
        self._held = text[safe:]
        return text[:safe]

    def finish(self) -> Reading:
        return Reading(answer=self._cut(self._reader.finish().answer or ""))

    def _cut(self, text: str) -> str:
        return text[: min((at for stop in self._stops if (at := text.find(stop)) >= 0), default=None)]
