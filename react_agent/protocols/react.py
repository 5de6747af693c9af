"""Thought / Action / Action Input / Observation / Final Answer."""

import re
from collections.abc import Sequence

from react_agent.protocols.base import Protocol
from react_agent.protocols.grammar import react_grammar
from react_agent.protocols.parser import ReactReader
from react_agent.protocols.quoting import quote
from react_agent.run.reading import Call, Reading
from react_agent.toolkit.roles import Role, role_of
from react_agent.toolkit.schema import Schema
from react_agent.toolkit.tool import Tool


class React(Protocol):
    name = "react"
    reader_class = ReactReader
    # "Question:" and Chinese labels are no stop words: real answers hold them, and would be cut.
    stop = ("\nObservation:", "\nObservation：")

    def grammar(self, tools: Sequence[Tool], *, may_answer: bool, output: Schema | None) -> str:
        return react_grammar(tools, may_answer=may_answer, thinks=not self.small, output=output)

    def reply(self, reading: Reading) -> str:
        thought = "" if self.small and self.takes_grammar else quote(reading.thought)
        if not reading.calls:
            answer = quote(reading.answer or "")
            return self.render("step", thought=thought, tool=None, args=None, answer=answer)
        steps = []
        for call in reading.calls:
            step = self.render(
                "step",
                thought=thought,
                tool=call.tool,
                args=call.args,
                block=self._block(call),
                answer="",
            )
            steps.append(step)
            thought = ""  # Only the first call has it.
        return "\n".join(steps)

    def _block(self, call: Call) -> str:
        """A program's code in a fence that is longer than any within it. Other calls have none."""
        code = call.args.get("code")
        if role_of(self.tools.names.get(call.tool)) is not Role.PROGRAM or not code:
            return ""
        fence = max(["``", *re.findall("`+", str(code))], key=len) + "`"
        return quote(f"{fence}python\n{code}\n{fence}")
