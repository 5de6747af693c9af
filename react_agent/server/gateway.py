"""These are OpenAI's chat routes. The client's tools go to the model as text, and real calls come back."""

import time
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, BeforeValidator, Field

from react_agent.agent import Agent
from react_agent.drivers.config import Hosting
from react_agent.errors import UsageError
from react_agent.protocols.base import ToolChoice, choice_of
from react_agent.run.history import Message, read_history
from react_agent.run.records import Reason
from react_agent.server import plain_chat
from react_agent.server.completion import Completion, CompletionResponse
from react_agent.server.errors import ApiError, invalid_request
from react_agent.server.json_body import JsonObject, json_response
from react_agent.server.models import ServedModels
from react_agent.server.responses import AgentCall, RunningTasks
from react_agent.toolkit.tool import Tool
from react_agent.toolkit.toolbox import Toolbox

_NO_DECISION = {
    Reason.UNREADABLE: "The model gave no usable reply in three tries: each was malformed, did not fit "
    "the tool's schema or tool_choice, or was cut off at max_tokens.",
    Reason.UNSUPPORTED: "The model's answer did not come from the conversation or a tool's result.",
}
_StopWords = Annotated[list[str] | None, BeforeValidator(lambda s: [s] if isinstance(s, str) else s)]


class StreamOptions(BaseModel):
    include_usage: bool | None = False


class CompletionRequest(BaseModel):
    model: str | None = None
    messages: list[dict[str, Any]] = Field(min_length=1, examples=[[{"role": "user", "content": "Hello!"}]])
    tools: list[dict[str, Any]] | None = None
    tool_choice: Any = Field(None, description='"auto", "none", "required", or one function.')
    parallel_tool_calls: bool | None = Field(None, description="If false, only the first call is given.")
    functions: list[dict[str, Any]] | None = Field(None, description="The legacy `tools`.")
    function_call: Any = Field(None, description="The legacy `tool_choice`.")
    stream: bool | None = False
    stream_options: StreamOptions | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    stop: _StopWords = Field(None, max_length=16, description="Only in plain chat.")
    response_format: dict[str, Any] | None = Field(None, description="Only in plain chat.")
    n: Literal[1] | None = 1


def router(agent: Agent, models: ServedModels, tasks: RunningTasks) -> APIRouter:
    routes, created = APIRouter(prefix="/v1", tags=["gateway"]), int(time.time())

    def listed(name: str) -> JsonObject:
        return {"id": name, "object": "model", "created": created, "owned_by": "react-agent"}

    @routes.get("/models")
    async def list_models() -> Response:
        """List the operator's models, with the default first."""
        return json_response({"object": "list", "data": list(map(listed, models.names))})

    @routes.get("/models/{name:path}")
    async def read_model(name: str) -> Response:
        return json_response(listed(models.find(name, param="model", lenient=True)))

    @routes.post("/chat/completions")
    async def chat_completions(body: CompletionRequest) -> Response:
        """Give function calling to any model. With no tools it is plain chat. Nothing is kept."""
        name = models.find(body.model, param="model", lenient=True)
        max_tokens = body.max_completion_tokens or body.max_tokens
        return CompletionResponse(
            _agent_call(agent, body),
            Hosting(model=models[name], temperature=body.temperature, max_tokens=max_tokens),
            tasks,
            model=name,
            stream=bool(body.stream),
            with_usage=bool(body.stream_options and body.stream_options.include_usage),
            legacy=bool(body.functions and not body.tools),
            most_calls=1 if body.parallel_tool_calls is False else None,
        )

    return routes


def _tools(body: CompletionRequest) -> Toolbox:
    param = "tools" if body.tools else "functions"
    tools = []
    for index, schema in enumerate(body.tools or body.functions or ()):
        try:
            if schema.get("type", "function") != "function":
                raise UsageError('Only tools of the type "function" can be served.')
            tools.append(Tool.from_schema(schema))
        except UsageError as error:
            raise invalid_request(f"{param}[{index}]: {error}", param) from None
    if len({tool.name for tool in tools}) < len(tools):
        raise invalid_request(f"Two of the {param} have the same name. Rename one.", param)
    return Toolbox(tools)


def _agent_call(agent: Agent, body: CompletionRequest) -> AgentCall[Completion]:
    tools, messages = _tools(body), body.messages
    history = read_history(messages, "messages")
    choice: ToolChoice = body.tool_choice or body.function_call
    try:
        choice_of(choice, tools)
    except UsageError as error:
        raise invalid_request(str(error), "tool_choice" if body.tool_choice else "function_call") from None
    has_calls = any(turn.reading.calls for exchange in history.exchanges for turn in exchange.turns)
    response_format = None if body.response_format == {"type": "text"} else body.response_format
    if not (tools or has_calls):
        return partial(plain_chat.chat, agent, messages, body.stop or [], response_format)
    if response_format:
        advice = "To get JSON of a given shape, make it a tool's parameters and name the tool in tool_choice."
        raise invalid_request(f"response_format cannot be used with tools. {advice}", "response_format")
    if not history.exchanges:  # Some programs put the whole task in a system message.
        messages = [*messages[:-1], messages[-1] | {"role": "user"}]
    elif not any(message["role"] == "user" for message in messages):
        messages = [{"role": "user", "content": ""}, *messages]
    return partial(_decide, agent, messages, tools, choice if tools else None)


async def _decide(
    agent: Agent, messages: list[Message], tools: Toolbox, choice: ToolChoice, *, hosting: Hosting
) -> Completion:
    # The operator's instructions are about the operator's tools, so they are left out.
    decision = await agent.adecide(
        history=messages, tools=tools, tool_choice=choice, instructions="", hosting=hosting
    )
    if reason := decision.reason:
        message = _NO_DECISION.get(reason, f"The request ended with no reply to give: {reason}.")
        raise ApiError(504 if reason is Reason.TIME_LIMIT else 502, reason, message)
    return Completion(decision.answer, decision.calls, decision.usage)
