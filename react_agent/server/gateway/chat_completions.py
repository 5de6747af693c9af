"""OpenAI's Chat Completions format."""

from collections.abc import Iterator
from secrets import token_hex
from typing import Any, Literal

from pydantic import BaseModel, Field

from react_agent.prompts import Prompts
from react_agent.run.history import Message
from react_agent.server.encoding import Frame
from react_agent.server.errors import JsonObject
from react_agent.server.gateway import parts
from react_agent.server.gateway.chat import (
    Chat,
    ChatRequest,
    ChatResponse,
    Completion,
    Messages,
    StopWords,
    TokenCap,
    Tools,
    schema_in,
)
from react_agent.server.gateway.conversation import Conversation
from react_agent.server.gateway.tools import ClientTools
from react_agent.support.content import Part


class StreamOptions(BaseModel):
    include_usage: bool | None = False


class CompletionRequest(ChatRequest):
    messages: Messages = Field(examples=[[{"role": "user", "content": "Hello!"}]])
    tool_choice: Any = Field(None, description='"auto", "none", "required", or one function.')
    parallel_tool_calls: bool | None = Field(
        None, description="If false, only the first call is given."
    )
    functions: Tools | None = Field(None, description="The legacy `tools`.")
    function_call: Any = Field(None, description="The legacy `tool_choice`.")
    stream_options: StreamOptions | None = None
    max_tokens: TokenCap | None = None
    max_completion_tokens: TokenCap | None = None
    stop: StopWords | None = None
    response_format: JsonObject | None = None
    n: Literal[1] | None = 1

    def chat(self, prompts: Prompts) -> Chat:
        conversation = Conversation("messages", self.messages, _messages, prompts)
        tools_param = "tools" if self.tools else "functions"
        tools = ClientTools(self.tools or self.functions or (), tools_param, prompts)
        if self.function_call and not self.tool_choice:
            toolbox, choice = tools.offer(self.function_call, "function_call")
        else:
            toolbox, choice = tools.offer(self.tool_choice, "tool_choice")
        form = self.response_format or None
        # In plain chat the format goes to the model's server, which may know more kinds than we do.
        is_typed = toolbox or conversation.has_calls
        return Chat(
            conversation=conversation,
            tools=tools,
            toolbox=toolbox,
            tool_choice=choice,
            one_call=self.parallel_tool_calls is False,
            max_tokens=self.max_completion_tokens or self.max_tokens,
            output=schema_in(form, "response_format") if is_typed else None,
            stop=self.stop or (),
            response_format=None if form == {"type": "text"} else form,
        )


def _messages(message: JsonObject) -> Iterator[Message]:
    if isinstance(message.get("content"), list):
        message = message | {"content": list(map(_part, message["content"]))}
    if message.get("tool_calls"):
        message = message | {"tool_calls": list(map(_as_function_call, message["tool_calls"]))}
    yield message


def _part(part: Part) -> Part:
    match part["type"]:
        case "text" | "image_url":
            return part
        case "refusal":
            return parts.text(part["refusal"])
        case "file":
            return parts.file("file", part["file"])
    return parts.other(part["type"])


def _as_function_call(call: JsonObject) -> JsonObject:
    if call.get("type") != "custom":
        return call
    function = {"name": call["custom"]["name"], "arguments": {"input": call["custom"]["input"]}}
    return {"id": call.get("id"), "function": function}


class CompletionResponse(ChatResponse[CompletionRequest]):
    overflow_wording = (
        "This model's maximum context length is exceeded. Reduce the length of the messages."
    )

    def whole(self, completion: Completion) -> JsonObject:
        calls, finish = self._ending(completion)
        message = {"role": "assistant", "content": completion.text} | calls
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return self._envelope([choice]) | _usage(completion)

    def text_frames(self, text: str) -> list[Frame]:
        opening = {} if self.has_begun else {"role": "assistant"}
        return [self._chunk(opening | {"content": text})]

    def last_frames(self, completion: Completion) -> list[Frame]:
        calls, finish = self._ending(completion)
        frames: list[Frame] = [self._chunk({"role": "assistant"} | calls)] if calls else []
        frames.append(self._chunk({}, finish))
        options = self.request.stream_options
        if options and options.include_usage:
            frames.append(self._envelope([]) | _usage(completion))
        return [*frames, b"[DONE]"]

    def _ending(self, completion: Completion) -> tuple[JsonObject, str]:
        """The field that holds the calls, and the finish reason."""
        listed = []
        for index, (tool, call) in enumerate(completion.calls):
            kind = "custom" if tool.is_custom else "function"
            input_field = "input" if tool.is_custom else "arguments"
            called = {"name": tool.name, input_field: tool.input_of(call)}
            if not self.request.tools:  # The client sent the legacy `functions`.
                return {"function_call": called}, "function_call"
            entry: JsonObject = {"id": f"call_{token_hex(12)}", "type": kind, kind: called}
            listed.append({"index": index} | entry if self.stream else entry)
        if listed:
            return {"tool_calls": listed}, "tool_calls"
        return {}, "length" if completion.hit_token_cap else "stop"

    def _chunk(self, delta: JsonObject, finish: str | None = None) -> JsonObject:
        return self._envelope([{"index": 0, "delta": delta, "finish_reason": finish}])

    def _envelope(self, choices: list[JsonObject]) -> JsonObject:
        return {
            "id": f"chatcmpl-{self.id}",
            "object": "chat.completion.chunk" if self.stream else "chat.completion",
            "created": self.created,
            "model": self.model,
            "choices": choices,
        }


def _usage(completion: Completion) -> JsonObject:
    usage = completion.usage
    counts: JsonObject = {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.total_tokens,
    }
    if usage.cached_tokens:  # Without the field, the client knows it to be unknown.
        counts["prompt_tokens_details"] = {"cached_tokens": usage.cached_tokens}
    return {"usage": counts}
