"""A small service, and runs of the small profile over it."""

import re
from datetime import date

from react_agent import Agent, Model, ToolError, tool
from react_agent.loop.small.knowledge import Knowledge
from react_agent.loop.small.redraw import Draft
from react_agent.run.history import read_history
from react_agent.run.reading import Call, Reading
from react_agent.run.records import Observed
from react_agent.run.state import Move
from react_agent.support import exact_json
from react_agent.toolkit.toolbox import Toolbox
from react_agent.tools import calculator
from tests.helpers.model_server import ModelServer

TODAY = date(2027, 3, 11)  # a Thursday
CUSTOMERS = [{"id": 7, "name": "Ada Lin"}, {"id": 8, "name": "Bo Park"}, {"id": 9, "name": "Bo Wu"}]


class Shop:
    def __init__(self):
        self.changes = []
        reads = (self.find_customer, self.balance, self.get_order, self.list_stores)
        self.lookups = [tool(each, read_only=True) for each in reads]
        changes = (self.add_credits, self.refund, self.freeze, self.hold_line, self.reset)
        self.tools = [*self.lookups, calculator, *map(tool, changes)]

    def find_customer(self, name: str) -> list:
        """Find customers."""
        return [each for each in CUSTOMERS if name.lower() in each["name"].lower()]

    def balance(self, customer_id: int) -> dict:
        """Read an account."""
        return {"credits": 40}

    def get_order(self, order_id: int) -> dict:
        """Read an order."""
        raise ToolError("404: no such order")

    def list_stores(self) -> list:
        """List the stores."""
        return [{"city": "Oslo", "staff": 31}, {"city": "Lima", "staff": 57}]

    def add_credits(self, customer_id: int, amount: int, note: str = "") -> str:
        """Add credits."""
        self.changes.append((customer_id, amount))
        return "done"

    def refund(self, order_id: int) -> str:
        """Refund an order."""
        raise ToolError("409: too late")

    def freeze(self, customer_id: int, until: date) -> str:
        """Freeze an account."""
        self.changes.append((customer_id, until))
        return "frozen"

    def hold_line(self, minutes: int) -> str:
        """Pause the phone line."""
        self.changes.append(minutes)
        return "paused"

    def reset(self) -> str:
        """Reset every account."""
        self.changes.append("reset")
        return "done"


def call(name, /, **args):
    return Call(name, args)


def known(question, *steps, history=(), tools=None):
    """What a run knows after these steps, each a call and its result. An exception is an error."""
    moves = []
    for made, value in steps:
        outcome = "error" if isinstance(value, Exception) else "ok"
        text = str(value) if isinstance(value, Exception | str) else exact_json.dumps(value)
        moves.append(Move(Reading(calls=(made,)), [Observed(outcome, text)]))
    return Knowledge(
        tools=Toolbox(tools or Shop().tools),
        question=question,
        history=read_history(history),
        moves=moves,
        today=TODAY,
    )


def draft(reply, lacks_something=None):
    if isinstance(reply, Call):
        return Draft(Reading(calls=(reply,)), lacks_something)
    return Draft(Reading(answer=reply), lacks_something, reply)


def drawn(redraw):
    """For each draw, its tools and their held values, or else its cue."""
    return redraw and [
        {offer.tool: dict(offer.values) for offer in draw.offers} if draw.offers else draw.cue
        for draw in redraw.draws
    ]


class Run:
    """A run that uses up a script, on a server that takes a grammar.

    `allowed` has, for each request, the names that its grammar allows.
    """

    def __init__(self, tools, question, *script, history=(), **options):
        with ModelServer(script) as server:
            model = Model("llamacpp:tiny-1b", base_url=server.url)
            agent = Agent(model, tools=tools, today=TODAY, **options)
            self.stream = list(agent.stream(question, history=history))
        self.result = self.stream[-1].result
        self.requests = server.requests
        assert len(self.requests) == len(script)
        self.called = [step.tool for step in self.result.steps]
        self.grammars = [request.body["grammar"] for request in self.requests]
        self.allowed = [
            set(re.findall(r"Action: (\w+)", each) + ["answer"] * ("Final Answer" in each))
            for each in self.grammars
        ]
