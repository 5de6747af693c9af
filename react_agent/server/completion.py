"""Sends a reply in OpenAI's shape, whole or as chunks."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from secrets import token_hex

from react_agent import events
from react_agent.run.records import Usage
from react_agent.run.result import ToolCall
from react_agent.server.json_body import JsonObject
from react_agent.server.responses import AgentResponse, Frame

_USAGE_FIELDS = ("prompt_tokens", "completion_tokens", "total_tokens")


@dataclass(frozen=True)
class Completion:
    text: str | None
    calls: Sequence[ToolCall]
    usage: Usage
    hit_token_cap: bool = False


@dataclass(eq=False)
class CompletionResponse(AgentResponse[Completion]):
    model: str
    with_usage: bool
    legacy: bool  # The client sent `functions`, and expects a `function_call`.
    most_calls: int | None
    _id: str = field(default_factory=lambda: f"chatcmpl-{token_hex(12)}")
    _created: int = field(default_factory=lambda: int(time.time()))
    _sent_role: bool = False

    def frame_for(self, event: events.Event) -> Frame | None:
        return self._chunk({"content": event.text}) if isinstance(event, events.AnswerText) else None

    def closing_frames(self, outcome: Completion) -> list[Frame]:
        calls = self._call_fields(outcome.calls[: self.most_calls])
        # After a call, the finish reason is the name of the field that holds it.
        finish = next(iter(calls), "length" if outcome.hit_token_cap else "stop")
        usage = {name: getattr(outcome.usage, name) for name in _USAGE_FIELDS}
        if cached := outcome.usage.cached_tokens:  # Without the field, the client knows it to be unknown.
            usage["prompt_tokens_details"] = {"cached_tokens": cached}
        if not self.stream:
            message = {"role": "assistant", "content": outcome.text} | calls
            choice = {"index": 0, "message": message, "finish_reason": finish}
            return [self._envelope([choice]) | {"usage": usage}]
        frames: list[Frame] = [self._chunk(calls)] if calls else []
        frames.append(self._chunk({}, finish))
        if self.with_usage:
            frames.append(self._envelope([]) | {"usage": usage})
        return [*frames, b"[DONE]"]

    def _call_fields(self, calls: Sequence[ToolCall]) -> JsonObject:
        listed = []
        for index, call in enumerate(calls):
            function = {"name": call.tool, "arguments": json.dumps(call.args, ensure_ascii=False)}
            if self.legacy:
                return {"function_call": function}
            entry: JsonObject = {"id": f"call_{token_hex(12)}", "type": "function", "function": function}
            listed.append({"index": index} | entry if self.stream else entry)
        return {"tool_calls": listed} if listed else {}

    def _chunk(self, delta: JsonObject, finish: str | None = None) -> JsonObject:
        role, self._sent_role = {} if self._sent_role else {"role": "assistant"}, True
        return self._envelope([{"index": 0, "delta": role | delta, "finish_reason": finish}])

    def _envelope(self, choices: list[JsonObject]) -> JsonObject:
        return {
            "id": self._id,
            "object": "chat.completion.chunk" if self.stream else "chat.completion",
            "created": self._created,
            "model": self.model,
            "choices": choices,
        }
