"""Answers a chat that has tools, past calls or a typed result, with one decision of the agent's."""

from dataclasses import replace

from react_agent.agent import Agent
from react_agent.drivers.config import Hosting
from react_agent.run.records import Reason
from react_agent.server.errors import ApiError
from react_agent.server.gateway.chat import Chat, Reply

# In characters. The small profile's checks read no more of a result, and are slow on a long conversation.
_LONGEST_CHECKED = 50_000
_NO_DECISION = {
    Reason.UNREADABLE: "The model gave no usable reply in three tries: each was malformed, or did not fit "
    "its schema or tool_choice.",
    Reason.UNSUPPORTED: "The model's answer did not come from the conversation or a tool's result.",
}


async def reply_to(agent: Agent, chat: Chat, hosting: Hosting) -> Reply:
    messages = chat.conversation.messages
    if (
        not chat.conversation.history.exchanges
    ):  # Some programs put the whole task in a system message.
        messages = [*messages[:-1], messages[-1] | {"role": "user"}]
    elif not any(message["role"] == "user" for message in messages):
        messages = [{"role": "user", "content": ""}, *messages]
    decision = await agent.adecide(
        history=messages,
        tools=chat.toolbox,
        tool_choice=chat.tool_choice if chat.toolbox else None,
        output=chat.output,
        instructions="",  # The operator's are about the operator's tools.
        hosting=replace(
            hosting, whole_results=True, checks_replies=len(str(messages)) <= _LONGEST_CHECKED
        ),
    )
    # Clients read the prompt's count as the size of their context, so retries must not add to it.
    usage = replace(decision._last_usage, completion_tokens=decision.usage.completion_tokens)
    if decision._cut_answer is not None:
        return Reply(decision._cut_answer, usage, hit_token_cap=True)
    if reason := decision.reason:
        message = _NO_DECISION.get(reason, f"The request ended with no reply to give: {reason}.")
        raise ApiError(504 if reason is Reason.TIME_LIMIT else 502, reason, message)
    calls = decision.calls[:1] if chat.one_call else decision.calls
    return Reply(
        decision.answer, usage, calls=[(chat.tools.client_name(call), call) for call in calls]
    )
