"""The gateway's routes. The client's tools go to the model as text, and real calls come back."""

import asyncio
import time
from dataclasses import replace
from functools import partial

from fastapi import APIRouter, Request, Response

from react_agent.agent import Agent
from react_agent.drivers.background import LoopThread
from react_agent.drivers.config import Hosting
from react_agent.events import Event
from react_agent.server.errors import JsonObject
from react_agent.server.exact_route import ExactRoute
from react_agent.server.gateway import decision, plain_chat
from react_agent.server.gateway.answer_text import TextSender
from react_agent.server.gateway.anthropic_messages import MessagesRequest, MessagesResponse
from react_agent.server.gateway.chat import ChatRequest, ChatResponse, Reply
from react_agent.server.gateway.chat_completions import CompletionRequest, CompletionResponse
from react_agent.server.gateway.openai_responses import ResponsesRequest, ResponsesResponse
from react_agent.server.guard import SMALL_BODY
from react_agent.server.models import ServedModels
from react_agent.server.responses import RunningTasks, json_response

_idle: list[LoopThread] = []  # They are kept for their open connections to the model.


def router(agent: Agent, models: ServedModels, tasks: RunningTasks) -> APIRouter:
    routes, created = (
        APIRouter(prefix="/v1", tags=["gateway"], route_class=ExactRoute),
        int(time.time()),
    )

    def listed(name: str) -> JsonObject:
        return {"id": name, "object": "model", "created": created, "owned_by": "react-agent"}

    async def respond(kind: type[ChatResponse], body: ChatRequest, request: Request) -> Response:
        name = models.find(body.model, param="model", lenient=True)
        reply_to = _reply_on_own_loop if len(await request.body()) > SMALL_BODY else _reply_to
        hosting = Hosting(model=models.listed[name], temperature=body.temperature)
        return kind(partial(reply_to, agent, body), hosting, tasks, bool(body.stream), name, body)

    @routes.get("/models")
    async def list_models() -> Response:
        """List the operator's models, with the default first."""
        return json_response({"object": "list", "data": list(map(listed, models.names))})

    @routes.get("/models/{name:path}")
    async def read_model(name: str) -> Response:
        return json_response(listed(models.find(name, param="model", lenient=True)))

    @routes.post("/chat/completions")
    async def chat_completions(body: CompletionRequest, request: Request) -> Response:
        """Give function calling to any model. With no tools it is plain chat. Nothing is kept."""
        return await respond(CompletionResponse, body, request)

    @routes.post("/responses")
    async def responses(body: ResponsesRequest, request: Request) -> Response:
        """The same, in OpenAI's Responses format."""
        return await respond(ResponsesResponse, body, request)

    @routes.post("/messages")
    async def messages(body: MessagesRequest, request: Request) -> Response:
        """The same, in Anthropic's Messages format, which its errors have too."""
        return await respond(MessagesResponse, body, request)

    return routes


async def _reply_on_own_loop(agent: Agent, request: ChatRequest, *, hosting: Hosting) -> Reply:
    """A large request's prompt can take seconds to build. Its events are still handled on this loop."""
    here = asyncio.get_running_loop()

    async def send_here(event: Event) -> None:
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(hosting.on_event(event), here))

    try:
        there = _idle.pop()
    except IndexError:
        there = LoopThread()
    work = _reply_to(agent, request, hosting=replace(hosting, on_event=send_here))
    try:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, there.loop))
    finally:
        _idle.append(there)


async def _reply_to(agent: Agent, request: ChatRequest, *, hosting: Hosting) -> Reply:
    """A decision if the request has to do with tools, or else plain chat."""
    config = agent._config
    chat = request.chat(config.prompts[config.language or "en"])
    # A stop word would leave a typed result unfinished.
    sender = TextSender(hosting.on_event, chat.stop if chat.output is None else ())
    hosting = replace(hosting, max_tokens=chat.max_tokens, on_event=sender.on_event)
    if chat.toolbox or chat.conversation.has_calls or chat.output is not None:
        reply = await decision.reply_to(agent, chat, hosting)
    else:
        reply = await plain_chat.reply_to(agent, chat, hosting)
    return await sender.finish(reply)
