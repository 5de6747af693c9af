"""Turns the JSON frames of an OpenAI-shaped response into chunks."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

from react_agent.providers.backend import CallPiece, Chunk, Tokens
from react_agent.providers.wire.failures import ReportedFailure, failure_in, is_error
from react_agent.providers.wire.frames import DONE, FrameSplitter, JsonFrame

_SURROGATE = re.compile("[\ud800-\udfff]")
_FILTERED = re.compile(r"filter|sensitive|safety|moderat|refusal")
_CUT_OFF = re.compile(r"length|max_|context|limit|truncat")
_ABNORMAL = re.compile(r"error|abort|cancel|time_?out|resource|fail|interrupt|repetition")
_ERNIE_ENDS_CHAT = (2, 3, 4)  # ERNIE's flag 1 means low risk, and the reply stands.


class Decoder:
    """Reads one reply, however its bytes are split. Raises `ReportedFailure` for a failure."""

    def __init__(self) -> None:
        self.finish: Literal["stop", "length"] | None = None
        self.done = False  # Whether `[DONE]` has come.
        self.marks_its_end = False  # Whether the stream has had a finish reason or an `is_end`.
        self._frames = FrameSplitter()
        self._saw_delta = False
        self._high_surrogates: dict[str, str] = {}

    def feed(self, data: bytes | None) -> Iterator[Chunk]:
        """Read the next bytes of the body. None stands for its end."""
        if self.done:
            return
        # Line breaks close whatever line and event are still open at the end.
        for frame in self._frames.feed(b"\n\n\n" if data is None else data, is_last=data is None):
            if frame is DONE:
                self.done = True
                yield Chunk()
                return
            yield self._read(frame)

    def _read(self, frame: JsonFrame) -> Chunk:
        if is_error(frame):
            raise failure_in(frame, self._frames.status)
        if isinstance(frame.get("output"), dict):  # DashScope's native API nests its reply.
            frame = frame | frame["output"]
        if not self._frames.streamed and frame.keys().isdisjoint(("choices", "result", "usage")):
            raise ReportedFailure(json.dumps(frame, ensure_ascii=False), unreadable=True)
        choices = frame.get("choices")
        choice = _object(choices[0]) if choices and isinstance(choices, list) else {}
        flag = choice.get("flag", frame.get("flag"))
        if flag in _ERNIE_ENDS_CHAT or frame.get("need_clear_history"):
            raise _moderated("flagged")

        # `result` and `is_end` are from Qianfan v1, which some gateways still speak.
        if choice:
            chunk = self._read_choice(choice)
        else:
            chunk = Chunk(self._text("text", frame.get("result")))
        self.marks_its_end |= "is_end" in frame
        is_whole_result = "result" in frame and not self._frames.streamed
        if frame.get("is_end", is_whole_result):
            reason = "length" if frame.get("is_truncated") else frame.get("finish_reason") or "stop"
            chunk.finish = self._finish(reason) or chunk.finish

        usage = frame.get("usage") or choice.get("usage")  # Moonshot puts it in the choice.
        if usage:
            chunk.tokens = _tokens(_object(usage), _object(frame.get("timings")))
        return chunk

    def _read_choice(self, choice: JsonFrame) -> Chunk:
        reason = choice.get("finish_reason")
        delta = choice.get("delta")
        if isinstance(delta, dict):
            self._saw_delta = True
        elif self._saw_delta:  # A whole message after deltas only repeats them.
            delta = {}
        else:
            delta = _object(choice.get("message"))
            reason = reason or (None if self._frames.streamed else "stop")
        chunk = self.read_message(delta)
        if reason:
            chunk.finish = self._finish(reason)
        return chunk

    def read_message(self, message: JsonFrame) -> Chunk:
        """Read an assistant message, or a delta of one."""
        chunk = Chunk(self._text("text", message.get("content")))
        reasoning = (
            message.get("reasoning_content")
            or message.get("reasoning")
            or message.get("reasoning_details")
        )
        if reasoning:
            chunk.reasoning = self._text("reasoning", reasoning)
        calls = message.get("tool_calls")
        if calls and isinstance(calls, list):
            # The calls of a whole message often have no index, and are told apart by their place.
            chunk.calls = [
                self._read_call(_object(call), place if len(calls) > 1 else None)
                for place, call in enumerate(calls)
            ]
        elif message.get("function_call"):
            chunk.calls = [self._read_call({"function": message["function_call"]}, 0)]
        return chunk

    def _read_call(self, call: JsonFrame, place: int | None) -> CallPiece:
        index = call.get("index", place)
        if not isinstance(index, int):
            index = None
        function = _object(call.get("function"))
        arguments = function.get("arguments")
        if not isinstance(arguments, str | None):
            arguments = json.dumps(arguments, ensure_ascii=False)
        return CallPiece(
            index=index,
            id=self._text("id", call.get("id")),
            name=self._text("name", function.get("name")),
            arguments=self._text(f"arguments {index}", arguments),
        )

    def _finish(self, reason: object) -> Literal["stop", "length"] | None:
        """Note a finish reason. Return what it means, unless it adds nothing to an earlier one."""
        reason = str(reason).lower()
        if reason in ("null", "none"):
            return None
        self.marks_its_end = self._frames.streamed
        if _FILTERED.search(reason):
            raise _moderated(f"finish reason {reason}")
        if _ABNORMAL.search(reason):
            raise ReportedFailure(f"the reply ended early, with finish reason {reason}")
        if _CUT_OFF.search(reason):
            self.finish = "length"
        elif self.finish:
            return None
        else:
            self.finish = "stop"
        return self.finish

    def _text(self, field: str, value: object) -> str:
        """A field's text, with surrogate pairs joined across frames and lone halves replaced."""
        if isinstance(value, list):
            texts = [_object(part).get("text") for part in value]
            value = "".join(text for text in texts if isinstance(text, str))
        if not isinstance(value, str):
            return ""
        if not self._high_surrogates and not _SURROGATE.search(value):
            return value
        value = self._high_surrogates.pop(field, "") + value
        if "\ud800" <= value[-1:] <= "\udbff":  # The pair's second half may be in the next frame.
            self._high_surrogates[field] = value[-1]
            value = value[:-1]
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _moderated(how: str) -> ReportedFailure:
    return ReportedFailure(f"the reply was withheld ({how})", codes=("content_filter",))


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _tokens(usage: JsonFrame, timings: JsonFrame) -> Tokens | None:
    read = _count(usage.get("prompt_tokens", usage.get("input_tokens")))
    written = _count(usage.get("completion_tokens", usage.get("output_tokens")))
    if read is None or written is None or not read + written:
        return None
    cached = (
        _object(usage.get("prompt_tokens_details")).get("cached_tokens")
        or usage.get("cached_tokens")  # Kimi
        or usage.get("prompt_cache_hit_tokens")  # DeepSeek
        or timings.get("cache_n")  # llama.cpp
    )
    return Tokens(prompt=read, completion=written, cached=min(_count(cached) or 0, read))


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and value >= 0 else None
