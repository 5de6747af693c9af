"""Gets the reply to a request of any format: a decision if it has to do with tools, or else plain chat."""

from collections.abc import Sequence
from dataclasses import replace

from react_agent.agent import Agent
from react_agent.drivers.config import Hosting
from react_agent.errors import UsageError
from react_agent.protocols.base import choice_of
from react_agent.run.records import Reason
from react_agent.server.errors import ApiError, invalid_request
from react_agent.server.gateway import plain_chat
from react_agent.server.gateway.chat import Chat, ChatRequest, Reply
from react_agent.server.json_body import JsonObject
from react_agent.toolkit.tool import Tool
from react_agent.toolkit.toolbox import Toolbox

# In characters. The small profile's checks read no more of a result, and are slow on a long conversation.
_LONGEST_CHECKED = 50_000
_NO_DECISION = {
    Reason.UNREADABLE: "The model gave no usable reply in three tries: each was malformed, did not fit "
    "its schema or tool_choice, or was cut off at max_tokens.",
    Reason.UNSUPPORTED: "The model's answer did not come from the conversation or a tool's result.",
}


async def reply_to(agent: Agent, request: ChatRequest, *, hosting: Hosting) -> Reply:
    chat = request.chat()
    tools, hosting = _toolbox(chat.tools, chat.tools_name), replace(hosting, max_tokens=chat.max_tokens)
    try:
        choice_of(chat.tool_choice, tools)
    except UsageError as error:
        raise invalid_request(str(error), chat.choice_name) from None
    if tools or chat.conversation.has_calls or chat.output is not None:
        return await _decide(agent, chat, tools, hosting)
    return await plain_chat.reply_to(agent, chat, hosting)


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
