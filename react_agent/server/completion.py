"""A reply in OpenAI's shape, whole or as chunks."""

import json
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from react_agent import events
from react_agent.drivers.config import Hosting
from react_agent.run.records import Usage
from react_agent.run.result import ToolCall
from react_agent.server.live import AgentCall, Frame, SendFrame, Work
from react_agent.server.wire import Data


@dataclass(frozen=True)
class Completion:
    text: str | None
    calls: Sequence[ToolCall]
    usage: Usage
    cut: bool = False  # at the token cap


@dataclass
class CompletionWork(Work):
    call: AgentCall[Completion]
    hosting: Hosting
    model: str
    stream: bool
    with_usage: bool
    legacy: bool  # the client sent `functions`, and expects a `function_call`
    _id: str = field(default_factory=lambda: f"chatcmpl-{secrets.token_hex(12)}")
    _created: int = field(default_factory=lambda: int(time.time()))
    _begun: bool = False

    async def do(self, send: SendFrame) -> list[Frame]:
        async def emit(event: events.Event) -> None:
            if self.stream and isinstance(event, events.AnswerText):
                await send(self._chunk({"content": event.text}))

        made = await self.drive(self.call, self.hosting, emit)
        calls = self._calls(made.calls)
        finish = next(iter(calls), "length" if made.cut else "stop")  # a call's field is also its reason
        usage = {
            "prompt_tokens": made.usage.prompt_tokens,
            "completion_tokens": made.usage.completion_tokens,
            "total_tokens": made.usage.total_tokens,
        }
        if not self.stream:
            message = {"role": "assistant", "content": made.text} | calls
            return [
                self._envelope([{"index": 0, "message": message, "finish_reason": finish}]) | {"usage": usage}
            ]
        frames: list[Frame] = [self._chunk(calls)] if calls else []
        frames.append(self._chunk({}, finish))
        if self.with_usage:
            frames.append(self._envelope([]) | {"usage": usage})
        return [*frames, b"[DONE]"]

    def _calls(self, calls: Sequence[ToolCall]) -> Data:
        functions = [
            {"name": call.tool, "arguments": json.dumps(call.args, ensure_ascii=False)} for call in calls
        ]
        if not functions:
            return {}
        if self.legacy:
            return {"function_call": functions[0]}
        listed = [
            {"id": f"call_{secrets.token_hex(12)}", "type": "function", "function": f} for f in functions
        ]
        return {
            "tool_calls": [{"index": n} | call for n, call in enumerate(listed)] if self.stream else listed
        }

    def _chunk(self, delta: Data, finish: str | None = None) -> Data:
        role, self._begun = {} if self._begun else {"role": "assistant"}, True
        return self._envelope([{"index": 0, "delta": role | delta, "finish_reason": finish}])

    def _envelope(self, choices: list[Data]) -> Data:
        kind = "chat.completion.chunk" if self.stream else "chat.completion"
        return {
            "id": self._id,
            "object": kind,
            "created": self._created,
            "model": self.model,
            "choices": choices,
        }
