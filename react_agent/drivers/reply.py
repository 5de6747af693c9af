"""One reply, as it streams in."""

from dataclasses import replace
from typing import Any

from react_agent.drivers.native_calls import NativeCalls
from react_agent.protocols.base import Protocol
from react_agent.protocols.parser.restoring import Restorer
from react_agent.providers.backend import Chunk, Tokens
from react_agent.run.limits import MAX_REPLY
from react_agent.run.reading import Problem, Reader, Reading
from react_agent.support.text import estimate_tokens, well_formed
from react_agent.toolkit.patterns import sharing_time_limit
from react_agent.usage import Usage


class IncomingReply:
    def __init__(self, protocol: Protocol, restorer: Restorer, *, thinks: bool) -> None:
        self._protocol = protocol
        self._restorer = restorer
        self._thinks = thinks
        self.reader: Reader = protocol.reader(thinks=thinks, restorer=restorer)
        self.finish: str | None = None
        self._text: list[str] = []
        self.reasoning: list[str] = []  # that the server has sent in a field of its own
        self._calls = NativeCalls(protocol.tools, restorer)
        self._tokens: Tokens | None = None
        self.length = 0

    @property
    def left_open(self) -> bool:
        """Whether a stop word may have ended it: inside a value, or inside its reasoning."""
        return self.reader.left_open or (
            bool(self.reasoning) and not self._text and not self._calls
        )

    @property
    def should_hang_up(self) -> bool:
        """Once the server has finished, reading on costs nothing and brings the true usage."""
        return self.length > MAX_REPLY or (self._ran_on and not self.finish)

    @property
    def _ran_on(self) -> bool:
        """A native call that has begun is whole only when the reply is, whatever the text does."""
        return self.reader.ran_on and not self._calls

    def add(self, chunk: Chunk) -> str:
        """Take a chunk, and return any answer text that can be shown."""
        self.finish = chunk.finish or self.finish
        self._tokens = chunk.tokens or self._tokens
        self.length += len(chunk.text) + len(chunk.reasoning)
        for piece in chunk.calls:
            self._calls.add(piece)
            self.length += len(piece.name) + len(piece.arguments) + 1
        if chunk.reasoning:
            if (
                self._thinks and not self._text
            ):  # the server sets reasoning apart, so the text has none
                self._thinks = False
                self.reader = self._protocol.reader(thinks=False, restorer=self._restorer)
            self.reasoning.append(chunk.reasoning)
        if not chunk.text or self.reader.ran_on:
            return ""
        self._text.append(chunk.text)
        return self.reader.feed(well_formed(chunk.text))

    def read(self, *, keeps_cut_answer: bool) -> Reading:
        if not self._ran_on and (self.finish == "length" or self.length > MAX_REPLY):
            if keeps_cut_answer:
                return Reading(answer=self.reader.cut_answer(), is_cut=True)
            return Reading(problem=Problem("too_long", self._tool_being_called()))
        reading = self.reader.finish()
        if self._calls:
            # What stands in reasoning, or past the decision, is no argument.
            has_more = self.reader.saw_reasoning or self.reader.ran_on
            text = reading.said if has_more else well_formed("".join(self._text))
            with sharing_time_limit():
                reading = self._calls.read(reading, text)
        if reading.calls and self._protocol.is_native:
            return replace(
                reading, reasoning=self._restorer.text(well_formed("".join(self.reasoning)))
            )
        return reading

    def _tool_being_called(self) -> str:
        """The tool in whose arguments a reply was cut off, if it was."""
        if self._calls:
            return self._calls.raw()[-1]["name"]
        problem = self.reader.finish().problem if self.length <= MAX_REPLY else None
        return problem.tool if problem else ""

    def usage(self, prompt_estimate: int) -> Usage:
        if self._tokens and self.finish:
            prompt, completion, cached = self._tokens
            return Usage(
                requests=1, prompt_tokens=prompt, completion_tokens=completion, cached_tokens=cached
            )
        if not self.length and not self.finish:  # the request was refused, and so was not billed
            return Usage(requests=1)
        arguments = (call["arguments"] for call in self._calls.raw())
        written = estimate_tokens("".join([*self._text, *self.reasoning, *arguments]))
        return Usage(
            requests=1, prompt_tokens=prompt_estimate, completion_tokens=written, estimated=True
        )

    def raw(self) -> dict[str, Any]:
        return {
            "text": "".join(self._text),
            "reasoning": "".join(self.reasoning),
            "calls": self._calls.raw(),
            "finish": self.finish,
        }
