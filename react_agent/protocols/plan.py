"""The `json` protocol: each reply is one object, with an action and the plan behind it."""

from collections.abc import Sequence

from react_agent.errors import UsageError
from react_agent.protocols.base import Protocol
from react_agent.protocols.choice import Choice
from react_agent.protocols.grammar import Allowed, plan_grammar
from react_agent.protocols.parser import PlanReader
from react_agent.protocols.parser.names import Names
from react_agent.run.reading import Reading
from react_agent.support import exact_json
from react_agent.toolkit.schema import Schema
from react_agent.toolkit.toolbox import Toolbox


class Plan(Protocol):
    name = "json"
    reader_class = PlanReader

    @staticmethod
    def check_tools(tools: Toolbox) -> None:
        if clash := Names(tools).find("finish"):
            raise UsageError(
                'Under protocol="json" the action `finish` gives the answer, so no tool can be '
                f'named {clash.name}. Rename it with tool(..., name="...").'
            )

    def grammar(self, tools: Sequence[Allowed], choice: Choice, output: Schema | None) -> str:
        return plan_grammar(tools, may_answer=choice.may_answer, output=output)

    def reply(self, reading: Reading) -> str:
        if reading.said:  # its own words hold the plan, which the next step builds on
            return reading.said
        actions = [{"name": call.tool, "args": call.args} for call in reading.calls]
        actions = actions or [{"name": "finish", "args": {"answer": reading.answer}}]
        thoughts = {
            "plan": reading.thought,
            "criticism": "",
            "speak": reading.progress,
            "reasoning": "",
        }
        action = actions if len(actions) > 1 else actions[0]
        return exact_json.dumps({"thoughts": thoughts, "action": action, "observation": ""})
