"""The gateway's routes. The client's tools go to the model as text, and real calls come back."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from fastapi import APIRouter, Request, Response

from react_agent.agent import Agent
from react_agent.drivers.background import LoopThread
from react_agent.drivers.config import Hosting
from react_agent.errors import UsageError
from react_agent.events import AnswerText, Event
from react_agent.protocols.base import choice_of
from react_agent.run.records import Reason
from react_agent.server.errors import ApiError, JsonObject, invalid_request
from react_agent.server.gateway import plain_chat
from react_agent.server.gateway.anthropic_messages import MessagesRequest, MessagesResponse
from react_agent.server.gateway.chat import Chat, ChatRequest, ChatResponse, Reply
from react_agent.server.gateway.chat_completions import CompletionRequest, CompletionResponse
from react_agent.server.gateway.openai_responses import ResponsesRequest, ResponsesResponse
from react_agent.server.guard import SMALL_BODY
from react_agent.server.models import ServedModels
from react_agent.server.responses import RunningTasks, json_response
from react_agent.toolkit.tool import Tool
from react_agent.toolkit.toolbox import Toolbox

# In characters. The small profile's checks read no more of a result, and are slow on a long conversation.
_LONGEST_CHECKED = 50_000
_NO_DECISION = {
    Reason.UNREADABLE: "The model gave no usable reply in three tries: each was malformed, did not fit "
    "its schema or tool_choice, or was cut off at max_tokens.",
    Reason.UNSUPPORTED: "The model's answer did not come from the conversation or a tool's result.",
}
_idle: list[LoopThread] = []  # They are kept for their open connections to the model.


def router(agent: Agent, models: ServedModels, tasks: RunningTasks) -> APIRouter:
    routes, created = APIRouter(prefix="/v1", tags=["gateway"]), int(time.time())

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
    chat = request.chat()
    tools, hosting = _toolbox(chat.tools, chat.tools_name), replace(hosting, max_tokens=chat.max_tokens)
    try:
        choice_of(chat.tool_choice, tools)
    except UsageError as error:
        raise invalid_request(str(error), chat.choice_name) from None
    if tools or chat.conversation.has_calls or chat.output is not None:
        reply = await _decide(agent, chat, tools, hosting)
    else:
        reply = await plain_chat.reply_to(agent, chat, hosting)
    if not (reply.text or reply.calls):  # A stream must open its text even if that is empty.
        await hosting.on_event(AnswerText(""))
    return reply


def _toolbox(schemas: Sequence[JsonObject], param: str) -> Toolbox:
    tools = []
    for index, schema in enumerate(schemas):
        try:
            if (kind := schema.get("type") or "function") != "function":
                raise UsageError(f"A tool of the type {kind!r:.60} cannot be served. Offer only functions.")
            tools.append(Tool.from_schema(schema))
        except UsageError as error:
            raise invalid_request(f"{param}[{index}]: {error}", param) from None
    if len({tool.name for tool in tools}) < len(tools):
        raise invalid_request(f"Two of the {param} have the same name. Rename one.", param)
    return Toolbox(tools)


async def _decide(agent: Agent, chat: Chat, tools: Toolbox, hosting: Hosting) -> Reply:
    messages = chat.conversation.messages
    if not chat.conversation.history.exchanges:  # Some programs put the whole task in a system message.
        messages = [*messages[:-1], messages[-1] | {"role": "user"}]
    elif not any(message["role"] == "user" for message in messages):
        messages = [{"role": "user", "content": ""}, *messages]
    decision = await agent.adecide(
        history=messages,
        tools=tools,
        tool_choice=chat.tool_choice if tools else None,
        output=chat.output,
        instructions="",  # The operator's are about the operator's tools.
        hosting=replace(hosting, whole_results=True, checks_replies=len(str(messages)) <= _LONGEST_CHECKED),
    )
    if reason := decision.reason:
        message = _NO_DECISION.get(reason, f"The request ended with no reply to give: {reason}.")
        raise ApiError(504 if reason is Reason.TIME_LIMIT else 502, reason, message)
    return Reply(decision.answer, decision.calls[: 1 if chat.one_call else None], decision.usage)
