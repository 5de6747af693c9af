"""Answers a chat that has no tools. The messages go out as they are, and the reply is not parsed."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from react_agent import events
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
from react_agent.protocols.parser.restoring import Restorer
from react_agent.protocols.plain import Plain
from react_agent.protocols.quoting import defuse_tokens, with_marks
from react_agent.providers.backend import ImageRefusedError, Request
from react_agent.providers.model import Model
from react_agent.run.history import content_of
from react_agent.run.reading import Problem, Reader
from react_agent.run.records import Discarded, Reason, Replied
from react_agent.run.state import State
from react_agent.server.errors import ApiError
from react_agent.server.gateway.chat import Chat, Reply
from react_agent.server.gateway.plain_reader import PlainChatReader
from react_agent.support.content import as_text, has_images, rewritten, tokens_in
from react_agent.toolkit.toolbox import Toolbox

_TRIES = 3
_LATE_REASONING = "the text was the model's reasoning. The operator can serve it with --model-option thinking=true."


@dataclass
class _PlainChat(Plain):
    prompt: str  # the text of all the messages
    stops: Sequence[str]

    def reader(self, *, thinks: bool, restorer: Restorer) -> Reader:
        return PlainChatReader(self.prompt, self.stops, restorer, thinks=thinks)


async def reply_to(agent: Agent, chat: Chat, hosting: Hosting) -> Reply:
    messages = chat.conversation.messages
    contents = [content_of(message) for message in messages]
    defused = [
        {
            "role": message["role"].replace("developer", "system"),
            "content": rewritten(content, defuse_tokens),
        }
        for message, content in zip(messages, contents, strict=True)
    ]
    request, restorer = with_marks(
        Request(
            defused,
            stop=()
            if chat.names_stop_word
            else chat.stop,  # A server does not say which one it met.
            temperature=hosting.temperature,
            max_tokens=hosting.max_tokens,
            response_format=chat.response_format,
        )
    )
    ask = Ask(request, restorer, sum(map(tokens_in, contents)), agent.limits.seconds, shown=True)
    protocol = _PlainChat(
        load_prompts(None)["en"],
        Toolbox(),
        small=False,
        takes_grammar=False,
        prompt="\n".join(as_text(content, "") for content in contents),
        stops=chat.stop,
    )
    return await aio.run(
        partial(_falling_back, models_of(agent, hosting), protocol, ask), hosting.on_event
    )


async def _falling_back(
    models: Sequence[Model], protocol: _PlainChat, ask: Ask, driver: Driver
) -> Reply:
    deadline = time.monotonic() + ask.seconds
    try:
        await prepare(driver, models[0])
        return await _complete(
            ModelClient(driver, EventSender(driver.emit, State()), protocol, models), ask
        )
    except ServiceError as error:
        if not falls_back(error, models):
            raise
        await driver.emit(fallback_notice(error, models))
    ask = replace(ask, seconds=deadline - time.monotonic())
    return await _falling_back(models[1:], protocol, ask, driver)


async def _complete(client: ModelClient, ask: Ask) -> Reply:
    """Ask until a reply has some text, or a reason to have none."""
    written = 0  # tokens
    for _ in range(_TRIES):
        outcome = await _ask(client, ask)
        if isinstance(outcome, Discarded) and outcome.why == "time":
            raise ApiError(
                504, Reason.TIME_LIMIT, "The model did not finish within the server's time limit."
            )
        written += outcome.usage.completion_tokens
        is_cut = isinstance(outcome, Replied) and outcome.reading.problem == Problem("too_long")
        reader = client.reply.reader
        assert isinstance(reader, PlainChatReader)
        text = reader.answer(is_cut=is_cut)
        if not text.startswith(reader.shown):
            await client.events.withdraw_answer()
            await client.events.emit(events.Retry(_LATE_REASONING))
        if text.strip() or is_cut or reader.met_stop_word:
            # Clients read the prompt's count as the size of their context, so retries must not add to it.
            usage = replace(client.reply.usage(ask.tokens), completion_tokens=written)
            return Reply(text, usage, hit_token_cap=is_cut)
        # The server may have met a stop word in the reasoning. The reader obeys them anyway.
        request = replace(ask.request, stop=())
        ask = replace(ask, request=request, seconds=client.deadline - time.monotonic())
    raise ApiError(
        502, Reason.UNREADABLE, "The model gave no usable reply in three tries: each had no text."
    )


async def _ask(client: ModelClient, ask: Ask) -> Replied | Discarded:
    """If the model refuses images, those before the user's latest message become notes."""
    try:
        return await client.ask(ask)
    except ImageRefusedError:
        messages = ask.request.messages
        latest = max((n for n, each in enumerate(messages) if each["role"] == "user"), default=0)
        if not has_images(messages[:latest]):
            raise
    without_images = client.protocol.without_images
    old = [each | {"content": without_images(each["content"])} for each in messages[:latest]]
    request = replace(ask.request, messages=[*old, *messages[latest:]])
    return await client.ask(
        replace(ask, request=request, seconds=client.deadline - time.monotonic())
    )
