"""One reply, as it streams in."""

from dataclasses import replace
from typing import Any

from react_agent.protocols.base import Protocol
from react_agent.protocols.parser import read_call
from react_agent.providers.backend import Chunk
from react_agent.run.limits import MAX_REPLY
from react_agent.run.reading import Call, Problem, Reader, Reading
from react_agent.run.records import Usage
from react_agent.support.text import estimate_tokens, well_formed


class IncomingReply:
    def __init__(self, protocol: Protocol, *, thinks: bool) -> None:
        self._protocol = protocol
        self._thinks = thinks
        self.reader: Reader = protocol.reader(thinks=thinks)
        self.finish: str | None = None
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._calls: dict[int, tuple[list[str], list[str], list[str]]] = {}  # ids, names, arguments
        self._tokens: tuple[int, int] | None = None
        self.length = 0

    @property
    def has_separate_reasoning(self) -> bool:
        """Whether the server has sent reasoning in a field of its own."""
        return bool(self._reasoning)

    @property
    def left_open(self) -> bool:
        """Whether a stop word may have ended it: inside a value, or inside its reasoning."""
        return self.reader.left_open or (bool(self._reasoning) and not self._text and not self._calls)

    @property
    def should_hang_up(self) -> bool:
        """Once the server has finished, we read on: that costs nothing, and brings the true usage."""
        return self.length > MAX_REPLY or (self.reader.ran_on and not self.finish)

    def add(self, chunk: Chunk) -> str:
        """Take a chunk, and return any answer text that can be shown."""
        self.finish = chunk.finish or self.finish
        self._tokens = chunk.tokens or self._tokens
        self.length += len(chunk.text) + len(chunk.reasoning)
        for piece in chunk.calls:
            ids, names, arguments = self._calls.setdefault(piece.index, ([], [], []))
            ids.append(piece.id)
            # Some servers send the whole name again with each piece.
            if piece.name != "".join(names):
                names.append(piece.name)
            arguments.append(piece.arguments)
            self.length += len(piece.name) + len(piece.arguments) + 1
        if chunk.reasoning:
            if self._thinks and not self._text:  # the server sets reasoning apart, so the text has none
                self._thinks, self.reader = False, self._protocol.reader(thinks=False)
            self._reasoning.append(chunk.reasoning)
        if not chunk.text or self.reader.ran_on:
            return ""
        self._text.append(chunk.text)
        return self.reader.feed(well_formed(chunk.text))

    def read(self) -> Reading:
        if not self.reader.ran_on and (self.finish == "length" or self.length > MAX_REPLY):
            return Reading(problem=Problem("too_long"))
        reading = self.reader.finish()
        if not self._calls:
            return reading
        calls = tuple(self._call(**call) for call in self._native_calls())
        return Reading(calls=calls, thought=reading.thought or reading.answer or "")

    def usage(self, prompt_estimate: int) -> Usage:
        if self._tokens and self.finish:
            return Usage(requests=1, prompt_tokens=self._tokens[0], completion_tokens=self._tokens[1])
        if not self.length and not self.finish:  # the request was refused, and so was not billed
            return Usage(requests=1)
        arguments = (call["arguments"] for call in self._native_calls())
        written = estimate_tokens("".join([*self._text, *self._reasoning, *arguments]))
        return Usage(requests=1, prompt_tokens=prompt_estimate, completion_tokens=written, estimated=True)

    def raw(self) -> dict[str, Any]:
        return {
            "text": "".join(self._text),
            "reasoning": "".join(self._reasoning),
            "calls": self._native_calls(),
            "finish": self.finish,
        }

    def _native_calls(self) -> list[dict[str, str]]:
        return [
            {"id": next(filter(None, ids), ""), "name": "".join(names), "arguments": "".join(arguments)}
            for _, (ids, names, arguments) in sorted(self._calls.items())
        ]

    def _call(self, id: str, name: str, arguments: str) -> Call:
        call = read_call(self._protocol.tools, name, well_formed(arguments))
        return replace(call, id=id) if isinstance(call, Call) else Call(name or "unknown", {}, id, call)
