"""Answers a client's request with one decision of the model's, with tools or as plain chat."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from react_agent.agent import Agent, config_of
from react_agent.drivers import aio
from react_agent.drivers.deciding import Decided, decide_with
from react_agent.drivers.driver import Emit
from react_agent.drivers.host import Host
from react_agent.drivers.loops import loop_for
from react_agent.drivers.options import RunOptions, config_for
from react_agent.protocols.choice import choice_of
from react_agent.providers.model import Model
from react_agent.run.history import History, plain_messages, read_history
from react_agent.run.records import Reason
from react_agent.server.errors import ApiError
from react_agent.server.gateway import plain_chat
from react_agent.server.gateway.answer_text import TextSender
from react_agent.server.gateway.chat import Chat, ChatRequest, Completion

_NO_DECISION = {
    Reason.UNREADABLE: "The model gave no usable reply in three tries: each was empty or "
    "malformed, did not fit its schema or tool_choice, or was refused by the operator.",
    Reason.UNSUPPORTED: "The model's answer did not come from the conversation or a tool's result.",
    Reason.TIME_LIMIT: "The model did not finish within the server's time limit.",
    Reason.STOPPED: "The server's operator does not allow this request.",
}
_STATUSES = {Reason.TIME_LIMIT: 504, Reason.STOPPED: 403}


async def complete(
    agent: Agent, models: Sequence[Model], request: ChatRequest, emit: Emit
) -> Completion:
    config = config_of(agent)
    chat = request.chat(config.prompts[config.language or "en"])
    # The operator's instructions are about the operator's tools.
    options: RunOptions = {
        "model": models,
        "tools": chat.toolbox,
        "output": chat.output,
        "instructions": "",
    }
    config = replace(
        config_for(config, options),
        host=Host(temperature=request.temperature),
        max_tokens=chat.max_tokens,
    )
    # A stop word would leave a typed result unfinished.
    sender = TextSender(emit, chat.stop if chat.output is None else ())
    make_loop = partial(loop_for, is_relayed=True)
    on_event: Emit = sender.on_event
    if not (chat.toolbox or chat.conversation.has_calls or chat.output is not None):
        make_loop = partial(plain_chat.loop_for, chat)
        on_event = plain_chat.naming_late_reasoning(on_event)
    choice = choice_of(chat.tool_choice if chat.toolbox else None, config.tools)
    decided = await aio.run(
        partial(decide_with, make_loop, config, _history(chat), choice), on_event
    )
    return await sender.finish(_completion(chat, decided))


def _history(chat: Chat) -> History:
    """The conversation, with a user's message in it for the model to reply to."""
    messages = plain_messages(chat.conversation.messages)
    if not chat.conversation.history.exchanges:  # The whole task may be in a system message.
        messages[-1]["role"] = "user"
    return read_history(messages)


def _completion(chat: Chat, decided: Decided) -> Completion:
    decision = decided.decision
    if reason := decision.reason:
        message = _NO_DECISION.get(reason, f"The request ended with no reply to give: {reason}.")
        raise ApiError(_STATUSES.get(reason, 502), reason, message)
    # Clients read the prompt's count as the size of their context, so retries must not add to it.
    usage = replace(decided.latest_usage, completion_tokens=decision.usage.completion_tokens)
    calls = decision.calls[:1] if chat.one_call else decision.calls
    named = [(chat.tools.client_name(call), call) for call in calls]
    return Completion(decision.answer, usage, calls=named, hit_token_cap=decided.is_cut)
