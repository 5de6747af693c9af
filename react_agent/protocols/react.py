"""Thought / Action / Action Input / Observation / Final Answer."""

from collections.abc import Sequence

from react_agent.protocols.base import Protocol
from react_agent.protocols.grammar import react_grammar
from react_agent.protocols.parser import ReactReader
from react_agent.protocols.quoting import quote
from react_agent.run.reading import Reading
from react_agent.toolkit.schema import Schema
from react_agent.toolkit.tool import Tool


class React(Protocol):
    name = "react"
    reader_class = ReactReader
    # No stop word for "Question:" or for Chinese labels: real answers hold those, and would be cut unseen.
    stop = ("\nObservation:", "\nObservation：")

    def grammar(self, tools: Sequence[Tool], *, may_answer: bool, output: Schema | None) -> str:
        return react_grammar(tools, may_answer=may_answer, thinks=not self.small, output=output)

    def reply(self, reading: Reading) -> str:
        thought = "" if self.small and self.takes_grammar else quote(reading.thought)
        answer = quote(reading.answer or "")
        steps: list[tuple[str | None, object]] = [(call.tool, call.args) for call in reading.calls]
        return "\n".join(
            self.render("step", thought="" if n else thought, tool=tool, args=args, answer=answer)
            for n, (tool, args) in enumerate(steps or [(None, None)])
        )
