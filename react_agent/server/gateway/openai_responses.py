"""OpenAI's Responses format."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from secrets import token_hex
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from react_agent.errors import UsageError
from react_agent.prompts import Prompts
from react_agent.run.history import Message
from react_agent.run.result import ToolCall
from react_agent.server.encoding import Frame
from react_agent.server.errors import OVERFLOW, ApiError, JsonObject
from react_agent.server.gateway import parts
from react_agent.server.gateway.chat import (
    Chat,
    ChatRequest,
    ChatResponse,
    Completion,
    Messages,
    TokenCap,
    schema_in,
)
from react_agent.server.gateway.conversation import Conversation
from react_agent.server.gateway.tools import ClientName, ClientTools
from react_agent.support.content import Content, Part


def _as_items(given: Any) -> Any:
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


_Input = Annotated[Messages, BeforeValidator(_as_items)]


class ResponsesRequest(ChatRequest):
    input: _Input = Field(description="Text, or the whole conversation.", examples=["Hello!"])
    instructions: str | None = None
    tool_choice: Any = None
    parallel_tool_calls: bool | None = None
    max_output_tokens: TokenCap | None = None
    text: JsonObject | None = None
    previous_response_id: Any = Field(None, description="Refused, as are the next three.")
    conversation: Any = None
    prompt: Any = None
    background: Any = None

    def chat(self, prompts: Prompts) -> Chat:
        self.refuse("previous_response_id", "conversation", "prompt", "background")
        tools = ClientTools(self.tools or (), "tools", prompts)
        toolbox, choice = tools.offer(self.tool_choice, "tool_choice")
        conversation = Conversation("input", self.input, partial(_messages, tools), prompts)
        conversation.instruct("instructions", self.instructions)
        conversation.messages = _with_calls_joined(conversation.messages)
        return Chat(
            conversation=conversation,
            tools=tools,
            toolbox=toolbox,
            tool_choice=choice,
            one_call=self.parallel_tool_calls is False,
            max_tokens=self.max_output_tokens,
            output=schema_in((self.text or {}).get("format"), "text.format"),
        )


def _messages(tools: ClientTools, item: JsonObject) -> Iterator[Message]:
    kind = item.get("type") or "message"
    if kind == "message":
        yield {"role": item["role"], "content": _content(item["content"])}
    elif kind in ("function_call", "custom_tool_call"):
        function = {
            "name": tools.model_name(item["name"], item.get("namespace")),
            "arguments": item["arguments"] if kind == "function_call" else {"input": item["input"]},
        }
        yield {"role": "assistant", "tool_calls": [{"id": item["call_id"], "function": function}]}
    elif kind in ("function_call_output", "custom_tool_call_output"):
        yield {"role": "tool", "tool_call_id": item["call_id"], "content": _content(item["output"])}
    elif kind.endswith(("_call", "_output")) or kind.startswith("mcp_"):
        # This is a past use of a tool that the vendor hosts.
        yield {"role": "assistant", "content": [parts.other(kind, item.get("name"))]}
    elif kind != "reasoning":
        raise UsageError(
            f"is of the type {kind!r:.60}, which cannot be served: this server keeps no state. "
            "Send messages, calls and their outputs in full."
        )


def _content(given: Any) -> Content:
    return given if isinstance(given, str) else list(map(_part, given))


def _part(part: Part) -> Part:
    match part:
        case {"text": words} | {"refusal": words}:
            return parts.text(words)
        case {"type": "input_image", "image_url": str(url)}:
            return parts.image(url)
        case {"type": "input_file"}:
            return parts.file("input_file", part)
    return parts.other(part["type"])


def _with_calls_joined(messages: list[Message]) -> list[Message]:
    """Here the text and each call of one reply are separate items."""
    joined: list[Message] = []
    for message in messages:
        if "tool_calls" in message and joined and joined[-1]["role"] == "assistant":
            joined[-1].setdefault("tool_calls", []).extend(message["tool_calls"])
        else:
            joined.append(message)
    return joined


@dataclass(eq=False)
class ResponsesResponse(ChatResponse[ResponsesRequest]):
    names_events = True
    overflow_wording = "Your input exceeds the context window of this model."

    _numbers: Iterator[int] = field(default_factory=itertools.count)

    def whole(self, completion: Completion) -> JsonObject:
        status = "incomplete" if completion.hit_token_cap else "completed"
        details = {"reason": "max_output_tokens"} if completion.hit_token_cap else None
        usage = completion.usage
        calls = [_call_item(tool, call) for tool, call in completion.calls]
        return self._response(status) | {
            "output": calls or [self._message(status, [_output_text(completion.text or "")])],
            "incomplete_details": details,
            "usage": {
                "input_tokens": usage.prompt_tokens,
                "input_tokens_details": {
                    "cached_tokens": usage.cached_tokens,
                    "cache_write_tokens": 0,
                },
                "output_tokens": usage.completion_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": usage.total_tokens,
            },
        }

    def text_frames(self, text: str) -> list[Frame]:
        frames = []
        if not self.has_begun:
            frames = [
                *self._opening(),
                self._event(
                    "output_item.added", output_index=0, item=self._message("in_progress", [])
                ),
                self._text_event("content_part.added", part=_output_text("")),
            ]
        return [*frames, self._text_event("output_text.delta", delta=text, logprobs=[])]

    def last_frames(self, completion: Completion) -> list[Frame]:
        frames = [] if self.has_begun else self._opening()
        response = self.whole(completion)
        for index, item in enumerate(response["output"]):
            if completion.calls:
                frames += self._call_frames(index, item)
            else:
                frames += [
                    self._text_event("output_text.done", text=completion.text, logprobs=[]),
                    self._text_event("content_part.done", part=item["content"][0]),
                ]
            frames.append(self._event("output_item.done", output_index=index, item=item))
        return [*frames, self._event(response["status"], response=response)]

    def streams_error(self, error: ApiError) -> bool:
        """Codex knows a full context only from a `response.failed` event."""
        return error.code == OVERFLOW

    def error_frames(self, error: ApiError) -> list[Frame]:
        frames = [] if self.has_begun else self._opening()
        fields = self.error_body(error)["error"]
        # The event has the fields at its top, but the openai package raises only on `error`.
        frames.append(
            fields | {"type": "error", "sequence_number": next(self._numbers), "error": fields}
        )
        return [
            *frames,
            self._event("failed", response=self._response("failed") | {"error": fields}),
        ]

    def _call_frames(self, index: int, item: JsonObject) -> list[Frame]:
        input_field = "arguments" if item["type"] == "function_call" else "input"
        kind = f"{item['type']}_{input_field}"
        # Pydantic AI adds the deltas to the item as it was announced, so that has no arguments.
        empty = item | {input_field: "", "status": "in_progress"}
        place = {"output_index": index, "item_id": item["id"]}
        return [
            self._event("output_item.added", output_index=index, item=empty),
            self._event(f"{kind}.delta", **place, delta=item[input_field]),
            self._event(
                f"{kind}.done", **place, name=item["name"], **{input_field: item[input_field]}
            ),
        ]

    def _opening(self) -> list[Frame]:
        return [
            self._event(kind, response=self._response("in_progress"))
            for kind in ("created", "in_progress")
        ]

    def _event(self, kind: str, **fields: Any) -> Frame:
        return {"type": f"response.{kind}", "sequence_number": next(self._numbers), **fields}

    def _text_event(self, kind: str, **fields: Any) -> Frame:
        return self._event(
            kind, item_id=f"msg_{self.id}", output_index=0, content_index=0, **fields
        )

    def _message(self, status: str, content: list[Part]) -> JsonObject:
        return {
            "type": "message",
            "id": f"msg_{self.id}",
            "role": "assistant",
            "status": status,
            "content": content,
        }

    def _response(self, status: str) -> JsonObject:
        return {
            "id": f"resp_{self.id}",
            "object": "response",
            "created_at": self.created,
            "model": self.model,
            "status": status,
            "output": [],
            "error": None,
            "store": False,
            "tools": self.request.tools or [],
            "tool_choice": self.request.tool_choice or "auto",
            "parallel_tool_calls": self.request.parallel_tool_calls is not False,
        }


def _call_item(tool: ClientName, call: ToolCall) -> JsonObject:
    if tool.is_custom:
        item = {
            "type": "custom_tool_call",
            "id": f"ctc_{token_hex(12)}",
            "input": tool.input_of(call),
        }
    else:
        item = {
            "type": "function_call",
            "id": f"fc_{token_hex(12)}",
            "arguments": tool.input_of(call),
        }
    if tool.namespace:
        item["namespace"] = tool.namespace
    return item | {"call_id": f"call_{token_hex(12)}", "name": tool.name, "status": "completed"}


def _output_text(text: str) -> Part:
    return {"type": "output_text", "text": text, "annotations": []}
