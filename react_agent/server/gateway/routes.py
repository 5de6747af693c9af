"""The gateway's routes, one for each format."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from react_agent.agent import Agent
from react_agent.drivers.background import LoopThread
from react_agent.drivers.driver import Emit
from react_agent.events import Event
from react_agent.server.encoding import json_response
from react_agent.server.errors import JsonObject
from react_agent.server.exact_route import ExactRoute
from react_agent.server.gateway.anthropic_messages import MessagesRequest, MessagesResponse
from react_agent.server.gateway.chat import ChatRequest, ChatResponse, Completion
from react_agent.server.gateway.chat_completions import CompletionRequest, CompletionResponse
from react_agent.server.gateway.completing import complete
from react_agent.server.gateway.openai_responses import ResponsesRequest, ResponsesResponse
from react_agent.server.guard import SMALL_BODY
from react_agent.server.models import ServedModels
from react_agent.server.tasks import RunningTasks

_idle: list[LoopThread] = []  # They are kept for their open connections to the model.


def router(agent: Agent, models: ServedModels, tasks: RunningTasks) -> APIRouter:
    routes = APIRouter(prefix="/v1", tags=["gateway"], route_class=ExactRoute)
    created = int(time.time())

    def listed(name: str) -> JsonObject:
        return {"id": name, "object": "model", "created": created, "owned_by": "react-agent"}

    async def respond(kind: type[ChatResponse], body: ChatRequest, request: Request) -> Response:
        name = models.find(body.model, param="model", lenient=True)
        call = partial(complete, agent, models.with_fallbacks(name), body)
        if len(await request.body()) > SMALL_BODY:
            call = partial(_on_own_loop, call)
        return kind(call, tasks, bool(body.stream), name, body)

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


async def _on_own_loop(
    call: Callable[[Emit], Coroutine[Any, Any, Completion]], emit: Emit
) -> Completion:
    """A large request's prompt can take seconds to build. Its events are still handled here."""
    here = asyncio.get_running_loop()

    async def emit_here(event: Event) -> None:
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(emit(event), here))

    try:
        there = _idle.pop()
    except IndexError:
        there = LoopThread()
    try:
        return await asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(call(emit_here), there.loop)
        )
    finally:
        _idle.append(there)
