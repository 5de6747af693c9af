"""Thought / Action / Action Input / Observation / Final Answer."""

import re
from collections.abc import Sequence

from react_agent.protocols.base import Protocol
from react_agent.protocols.choice import Choice
from react_agent.protocols.grammar import Allowed, Thought, has_python_form, react_grammar
from react_agent.protocols.parser import ReactReader
from react_agent.protocols.quoting import quote
from react_agent.run.reading import Call, Reading
from react_agent.support import exact_json
from react_agent.toolkit.roles import Role, role_of
from react_agent.toolkit.schema import Schema

_SHORT_THOUGHT = 160  # characters, for a small model


class React(Protocol):
    name = "react"
    reader_class = ReactReader
    # "Question:" and Chinese labels are no stop words: real answers hold them, and would be cut.
    stop = ("\nObservation:", "\nObservation：")

    def grammar(self, tools: Sequence[Allowed], choice: Choice, output: Schema | None) -> str:
        return react_grammar(
            tools,
            may_answer=choice.may_answer,
            output=output,
            thought=self._thought(choice),
            is_compact=self.small,
        )

    def reply(self, reading: Reading) -> str:
        thought = quote(reading.thought)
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
                call=self._in_python(call),
                answer="",
            )
            steps.append(step)
            thought = ""  # Only the first call has it.
        return "\n".join(steps)

    def _thought(self, choice: Choice) -> Thought:
        if not self.small:
            return Thought()
        if choice.cue == "missing":
            return Thought(f"{self.cue(choice.cue)} ", _SHORT_THOUGHT)
        if choice.cue:
            return Thought(self.cue(choice.cue, choice.about), most=0)
        return Thought(most=_SHORT_THOUGHT if self.tools else 0)

    def _in_python(self, call: Call) -> str:
        """A small model's call as `name(key=value)`, which is shorter. Other calls have none."""
        if not self.small:
            return ""
        tool = self.tools.names.get(call.tool)
        can_be_written = has_python_form(tool) if tool else all(map(str.isidentifier, call.args))
        if not can_be_written:
            return ""
        arguments = (f"{name}={exact_json.dumps(value)}" for name, value in call.args.items())
        return f"{call.tool}({', '.join(arguments)})"

    def _block(self, call: Call) -> str:
        """A program's code in a fence that is longer than any within it. Other calls have none."""
        code = call.args.get("code")
        if role_of(self.tools.names.get(call.tool)) is not Role.PROGRAM or not code:
            return ""
        fence = max(["``", *re.findall("`+", str(code))], key=len) + "`"
        return quote(f"{fence}python\n{code}\n{fence}")
