"""The gateway's routes. The client's tools go to the model as text, and real calls come back."""

import time
from functools import partial

from fastapi import APIRouter, Request, Response

from react_agent.agent import Agent
from react_agent.drivers.config import Hosting
from react_agent.server.gateway.answering import reply_to
from react_agent.server.gateway.anthropic_messages import MessagesRequest, MessagesResponse
from react_agent.server.gateway.chat import ChatRequest, ChatResponse, Reply
from react_agent.server.gateway.chat_completions import CompletionRequest, CompletionResponse
from react_agent.server.gateway.openai_responses import ResponsesRequest, ResponsesResponse
from react_agent.server.json_body import SMALL_BODY, JsonObject, json_response
from react_agent.server.models import ServedModels
from react_agent.server.own_loop import on_own_loop
from react_agent.server.responses import AgentCall, RunningTasks


def router(agent: Agent, models: ServedModels, tasks: RunningTasks) -> APIRouter:
    routes, created = APIRouter(prefix="/v1", tags=["gateway"]), int(time.time())

    def listed(name: str) -> JsonObject:
        return {"id": name, "object": "model", "created": created, "owned_by": "react-agent"}

    async def respond(kind: type[ChatResponse], body: ChatRequest, request: Request) -> Response:
        name = models.find(body.model, param="model", lenient=True)
        call: AgentCall[Reply] = partial(reply_to, agent, body)
        if len(await request.body()) > SMALL_BODY:
            call = partial(on_own_loop, call)
        hosting = Hosting(model=models[name], temperature=body.temperature)
        return kind(call, hosting, tasks, bool(body.stream), name, body)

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
