"""OpenAI's chat routes. The client's tools go to the model as text, and come back as real tool calls."""

import time
from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field, field_validator

from react_agent.agent import Agent
from react_agent.drivers.config import Hosting
from react_agent.errors import UsageError
from react_agent.protocols.base import ToolChoice, choice_of
from react_agent.run.history import Message, read_history
from react_agent.run.records import Reason
from react_agent.server import plain_chat
from react_agent.server.completion import Completion, CompletionWork
from react_agent.server.failures import Failure, invalid
from react_agent.server.live import AgentCall, Capacity, Live
from react_agent.server.menu import Menu
from react_agent.server.wire import Data, json_response
from react_agent.toolkit.tool import Tool
from react_agent.toolkit.toolbox import Toolbox

_NO_DECISION = {
    Reason.UNREADABLE: "The model gave no usable reply in three tries: each was malformed, did not fit "
    "the tool's schema or tool_choice, or was cut off at max_tokens.",
    Reason.UNSUPPORTED: "The model's answer did not come from the conversation or a tool's result.",
}


class StreamOptions(BaseModel):
    include_usage: bool | None = False


class ChatCompletion(BaseModel):
    model: str | None = None
    messages: list[dict[str, Any]] = Field(min_length=1, examples=[[{"role": "user", "content": "Hello!"}]])
    tools: list[dict[str, Any]] | None = None
    tool_choice: Any = Field(None, description='"auto", "none", "required", or one function.')
    functions: list[dict[str, Any]] | None = Field(None, description="The legacy `tools`.")
    function_call: Any = Field(None, description="The legacy `tool_choice`.")
    stream: bool | None = False
    stream_options: StreamOptions | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    stop: list[str] | None = Field(None, max_length=16, description="Only in plain chat.")
    response_format: dict[str, Any] | None = Field(None, description="Only in plain chat.")
    n: Literal[1] | None = 1

    @field_validator("stop", mode="before")
    @classmethod
    def _as_list(cls, stop: Any) -> Any:
        return [stop] if isinstance(stop, str) else stop

    @field_validator("response_format")
    @classmethod
    def _unless_text(cls, wanted: Data | None) -> Data | None:
        return None if wanted == {"type": "text"} else wanted


def router(agent: Agent, menu: Menu, capacity: Capacity) -> APIRouter:
    routes, created = APIRouter(prefix="/v1", tags=["gateway"]), int(time.time())

    def listed(name: str) -> Data:
        return {"id": name, "object": "model", "created": created, "owned_by": "react-agent"}

    @routes.get("/models")
    async def list_models() -> Response:
        """The models that the operator listed, with the default first."""
        return json_response({"object": "list", "data": list(map(listed, menu.names))})

    @routes.get("/models/{name:path}")
    async def read_model(name: str) -> Response:
        return json_response(listed(menu.find(name, param="model", or_only=True)))

    @routes.post("/chat/completions")
    async def chat_completions(body: ChatCompletion) -> Response:
        """Function calling for a model that has none. With no tools it is plain chat. Nothing is kept."""
        name = menu.find(body.model, param="model", or_only=True)
        most = body.max_completion_tokens or body.max_tokens
        work = CompletionWork(
            _call(agent, body),
            Hosting(model=menu[name], temperature=body.temperature, max_tokens=most),
            model=name,
            stream=bool(body.stream),
            with_usage=bool(body.stream_options and body.stream_options.include_usage),
            legacy=bool(body.functions and not body.tools),
        )
        return Live(work, capacity)

    return routes


def _tools(body: ChatCompletion) -> Toolbox:
    param = "tools" if body.tools else "functions"
    tools = []
    for index, schema in enumerate(body.tools or body.functions or ()):
        try:
            if schema.get("type", "function") != "function":
                raise UsageError('Only tools of the type "function" can be served.')
            tools.append(Tool.from_schema(schema))
        except UsageError as error:
            raise invalid(f"{param}[{index}]: {error}", param) from None
    if len({tool.name for tool in tools}) < len(tools):
        raise invalid(f"Two of the {param} have the same name. Rename one.", param)
    return Toolbox(tools)


def _call(agent: Agent, body: ChatCompletion) -> AgentCall[Completion]:
    tools, messages = _tools(body), body.messages
    history = read_history(messages, "messages")
    choice = _choice(body, tools)
    has_calls = any(turn.reading.calls for exchange in history.exchanges for turn in exchange.turns)
    if not (tools or has_calls):
        return partial(plain_chat.chat, agent, messages, body.stop or [], body.response_format)
    if body.response_format:
        advice = (
            "To get JSON in a given shape, make it a tool's parameters and name that tool in tool_choice."
        )
        raise invalid(f"response_format cannot be used with tools. {advice}", "response_format")
    if not history.exchanges:  # some programs put the whole task in a system message
        messages = [*messages[:-1], messages[-1] | {"role": "user"}]
    elif not any(message["role"] == "user" for message in messages):
        messages = [{"role": "user", "content": ""}, *messages]
    return partial(_decide, agent, messages, tools, choice if tools else None)


def _choice(body: ChatCompletion, tools: Toolbox) -> ToolChoice:
    choice: ToolChoice = body.tool_choice or body.function_call
    try:
        choice_of(choice, tools)
    except UsageError as error:
        raise invalid(str(error), "tool_choice" if body.tool_choice else "function_call") from None
    return choice


async def _decide(
    agent: Agent, messages: list[Message], tools: Toolbox, choice: ToolChoice, *, hosting: Hosting
) -> Completion:
    # The operator's instructions are about the operator's tools, so they are left out.
    decision = await agent.adecide(
        history=messages, tools=tools, tool_choice=choice, instructions="", hosting=hosting
    )
    if reason := decision.reason:
        message = _NO_DECISION.get(reason, f"The request ended with no reply to give: {reason}.")
        raise Failure(504 if reason is Reason.TIME_LIMIT else 502, reason, message)
    return Completion(decision.answer, decision.calls, decision.usage)
