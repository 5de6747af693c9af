"""A model that replies from a script."""

import asyncio
import copy
import threading
from collections.abc import AsyncGenerator, Callable, Generator, Iterable
from dataclasses import replace

from react_agent.errors import UsageError
from react_agent.providers.backend import Backend, Chunk, Message, Request
from react_agent.providers.model import Model
from react_agent.providers.options import ModelOptions
from react_agent.providers.wire.decoder import Decoder
from react_agent.support.checking import Count, check

ScriptedReply = str | BaseException | Message
Script = ScriptedReply | Iterable[ScriptedReply] | Callable[[list[Message]], ScriptedReply]


class FakeModel(Model):
    """A model for tests, which replies from a script. It ignores stop words, as some real ones do.

    Args:
        replies: A list of replies, or a function from the messages to a reply. A reply is a string,
            an exception to raise, or an OpenAI-shaped assistant message. A run that needs more
            replies than the list has raises `UsageError`.
        chunk_size: The number of characters in each streamed piece.
        context: The size of the context window, in tokens.

    Attributes:
        requests: The requests that the model was sent, oldest first. Each has `.messages`.
    """

    def __init__(
        self, replies: Script, *, chunk_size: int = 16, context: int | None = None
    ) -> None:
        check("chunk_size", chunk_size, Count)
        self._options = ModelOptions(context=context)
        self.name = "fake:scripted"
        self.retries = self._options.retries
        self.requests: list[Request] = []
        self._backend = _ScriptedBackend(replies, chunk_size, self.requests)
        self._backend.context = context


class _ScriptedBackend(Backend):
    def __init__(self, script: Script, chunk_size: int, requests: list[Request]) -> None:
        self._script = script if callable(script) else _listed(script)
        self._chunk_size = chunk_size
        self._requests = requests
        self._lock = threading.Lock()

    def stream(self, request: Request, deadline: float) -> Generator[Chunk, None, None]:
        reply = self._reply_to(request)
        if isinstance(reply, BaseException):
            raise reply
        whole = Chunk(reply) if isinstance(reply, str) else Decoder().read_message(reply)
        if whole.reasoning:
            yield Chunk(reasoning=whole.reasoning)
        for start in range(0, len(whole.text), self._chunk_size):
            yield Chunk(whole.text[start : start + self._chunk_size])
        yield Chunk(calls=whole.calls, finish="stop")

    async def astream(self, request: Request, deadline: float) -> AsyncGenerator[Chunk, None]:
        await asyncio.sleep(0)  # Other tasks get to run, as they do with a real model.
        for chunk in self.stream(request, deadline):
            yield chunk

    def _reply_to(self, request: Request) -> ScriptedReply:
        messages = copy.deepcopy(list(request.messages))
        with self._lock:
            self._requests.append(replace(request, messages=messages))
            number = len(self._requests)
        if callable(self._script):
            return _checked(self._script(messages))
        if number > len(self._script):
            raise UsageError(
                f"FakeModel has run out of replies: it was given {len(self._script)}, and this is "
                f"request {number}. Add a reply, or look at its `requests` to see why it was asked "
                "again."
            )
        return self._script[number - 1]


def _listed(script: object) -> list[ScriptedReply]:
    if isinstance(script, Iterable) and not isinstance(script, str | dict):
        return [_checked(reply) for reply in script]
    return [_checked(script)]


def _checked(reply: object) -> ScriptedReply:
    if isinstance(reply, str | BaseException | dict):
        return reply
    kind = type(reply).__name__
    raise UsageError(
        f"A FakeModel's reply is a string, an exception or a message dict, not {kind}."
    )
