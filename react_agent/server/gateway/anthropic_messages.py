"""Anthropic's Messages format."""

from collections.abc import Iterator
from secrets import token_hex
from typing import Any, Literal

from pydantic import BaseModel, Field

from react_agent.prompts import Prompts
from react_agent.run.history import Message
from react_agent.server.encoding import Frame
from react_agent.server.errors import ApiError, JsonObject
from react_agent.server.gateway.chat import (
    Chat,
    ChatRequest,
    ChatResponse,
    Completion,
    Messages,
    StopWords,
    TokenCap,
    schema_in,
)
from react_agent.server.gateway.conversation import Conversation
from react_agent.server.gateway.parts import image, other, text
from react_agent.server.gateway.tools import ClientTools
from react_agent.support import exact_json
from react_agent.support.content import Part
from react_agent.usage import Usage


class MessagesToolChoice(BaseModel):
    type: Literal["auto", "any", "tool", "none"]
    name: str | None = None
    disable_parallel_tool_use: bool | None = None


class MessagesRequest(ChatRequest):
    messages: Messages = Field(examples=[[{"role": "user", "content": "Hello!"}]])
    system: Any = Field(None, description="Text, or a list of text blocks.")
    max_tokens: TokenCap | None = None
    tool_choice: MessagesToolChoice | None = None
    stop_sequences: StopWords | None = None
    output_config: JsonObject | None = None
    output_format: JsonObject | None = Field(None, description="The legacy `output_config.format`.")
    thread: Any = Field(None, description="Refused, as are the next three.")
    compaction: Any = None
    container: Any = None
    mcp_servers: Any = None

    def chat(self, prompts: Prompts) -> Chat:
        self.refuse("thread", "compaction", "container", "mcp_servers")
        conversation = Conversation("messages", self.messages, _messages, prompts)
        conversation.instruct("system", self.system)
        choice = self.tool_choice or MessagesToolChoice(type="auto")
        choices: JsonObject = {"any": "required", "tool": {"name": choice.name}}
        # Here "custom" means an ordinary function.
        listed = [
            tool | {"type": "function"} if tool.get("type") == "custom" else tool
            for tool in self.tools or ()
        ]
        tools = ClientTools(listed, "tools", prompts)
        toolbox, tool_choice = tools.offer(choices.get(choice.type, choice.type), "tool_choice")
        form = (self.output_config or {}).get("format") or self.output_format
        return Chat(
            conversation=conversation,
            tools=tools,
            toolbox=toolbox,
            tool_choice=tool_choice,
            one_call=bool(choice.disable_parallel_tool_use),
            max_tokens=self.max_tokens,
            output=schema_in(form, "output_config.format"),
            stop=self.stop_sequences or (),
            names_stop_word=True,
        )


def _messages(message: JsonObject) -> Iterator[Message]:
    """The results that a message holds, and then the rest of it."""
    parts = []
    calls = []
    for block in _blocks(message["content"]):
        if block["type"] == "tool_use":
            function = {"name": block["name"], "arguments": exact_json.dumps(block["input"])}
            calls.append({"id": block["id"], "function": function})
        elif block["type"] == "tool_result":
            result = _parts(block.get("content") or [])
            yield {
                "role": "tool",
                "tool_call_id": block["tool_use_id"],
                "content": result,
                "is_error": bool(block.get("is_error")),
            }
        elif block["type"] not in ("thinking", "redacted_thinking"):
            parts += _parts([block])
    if parts or calls:
        yield {"role": message["role"], "content": parts, "tool_calls": calls}


def _blocks(content: Any) -> Any:
    return [text(content)] if isinstance(content, str) else content


def _parts(content: Any) -> list[Part]:
    return [part for block in _blocks(content) for part in _parts_of(block)]


def _parts_of(block: Part) -> list[Part]:
    kind = block["type"]
    labels = [block.get("title"), block.get("context")]
    match block:
        case {"type": "text"}:
            return [text(block["text"])]
        case {"type": "image", "source": {"url": url}}:
            return [image(url)]
        case {"type": "image", "source": {"media_type": media_type, "data": data}}:
            return [image(f"data:{media_type};base64,{data}")]
        case {"source": {"type": "text", "data": words}}:
            return [other(kind, *labels, words=""), text(words)]
        case {"source": {"type": "content", "content": content}}:
            return [other(kind, *labels, words=""), *_parts(content)]
        case {"type": "search_result"}:
            return [other(kind, *labels, block.get("source"), words=""), *_parts(block["content"])]
        case {"type": "tool_reference"}:
            return [other(kind, block["tool_name"], words="")]
        case {"source": {"url": url}}:
            return [other(kind, *labels, url)]
    return [other(kind, *labels, block.get("name"))]


class MessagesResponse(ChatResponse[MessagesRequest]):
    names_events = True
    overflow_wording = "prompt is too long:"

    def whole(self, completion: Completion) -> JsonObject:
        calls = [
            {
                "type": "tool_use",
                "id": f"toolu_{token_hex(12)}",
                "name": tool.name,
                "input": call.args,
            }
            for tool, call in completion.calls
        ]
        message = self._message(calls or [text(completion.text or "")], completion.usage)
        return message | {
            "stop_reason": _stop_reason(completion),
            "stop_sequence": completion.stop_word,
        }

    def text_frames(self, piece: str) -> list[Frame]:
        opening = []
        if not self.has_begun:
            opening = [self._start(), _block("start", 0, content_block=text(""))]
        return [*opening, _block("delta", 0, delta={"type": "text_delta", "text": piece})]

    def last_frames(self, completion: Completion) -> list[Frame]:
        frames = [] if self.has_begun else [self._start()]
        message = self.whole(completion)
        for index, block in enumerate(message["content"]):
            if completion.calls:
                arguments = exact_json.dumps(block["input"])
                frames.append(_block("start", index, content_block=block | {"input": {}}))
                delta = {"type": "input_json_delta", "partial_json": arguments}
                frames.append(_block("delta", index, delta=delta))
            frames.append(_block("stop", index))
        delta = {"stop_reason": message["stop_reason"], "stop_sequence": message["stop_sequence"]}
        return [
            *frames,
            {"type": "message_delta", "delta": delta, "usage": message["usage"]},
            {"type": "message_stop"},
        ]

    def error_body(self, error: ApiError) -> JsonObject:
        return self.worded(error).anthropic_body()

    def _start(self) -> Frame:
        return {"type": "message_start", "message": self._message([], Usage())}

    def _message(self, content: list[Part], usage: Usage) -> JsonObject:
        return {
            "id": f"msg_{self.id}",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": content,
            "stop_reason": None,
            "stop_sequence": None,
            "usage": {
                "input_tokens": usage.prompt_tokens - usage.cached_tokens,
                "cache_read_input_tokens": usage.cached_tokens,
                "output_tokens": usage.completion_tokens,
            },
        }


def _stop_reason(completion: Completion) -> str:
    if completion.calls:
        return "tool_use"
    if completion.hit_token_cap:
        return "max_tokens"
    return "stop_sequence" if completion.stop_word else "end_turn"


def _block(stage: str, index: int, **fields: Any) -> Frame:
    return {"type": f"content_block_{stage}", "index": index, **fields}
