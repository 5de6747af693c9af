"""LangChain's own tools, in `tools=`."""

import subprocess
import sys
from typing import Literal

import pytest
from langchain_core import tools as langchain
from pydantic import BaseModel

from react_agent import Agent, tool
from react_agent.testing import FakeModel
from tests.helpers.common import action, answer, last


class Place(BaseModel):
    city: str


@langchain.tool(parse_docstring=True)
def forecast(place: Place, days: int = 1, unit: Literal["C", "F"] | None = None) -> str:
    """Get a forecast.

    Args:
        days: How many.
    """
    return f"{place.city} {days + 1} {unit}"


@langchain.tool
async def shout(text: str) -> str:
    """Shout."""
    return text.upper()


class Clock(langchain.BaseTool):
    name: str = "clock"
    description: str = "Tell the time."

    def _run(self, zone: str) -> str:
        return f"Noon in {zone}"


SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


@pytest.mark.parametrize(
    ("theirs", "args", "observation"),
    [
        (forecast, {"place": {"city": "Oslo"}, "days": "2"}, "Oslo 3 None"),
        (shout, {"text": "hi"}, "HI"),
        (Clock(), {"zone": "UTC"}, "Noon in UTC"),
        (langchain.Tool("echo", lambda text: text * 2, "Echo."), {"tool_input": "a"}, "aa"),
        (
            langchain.StructuredTool(name="n", args_schema=SCHEMA, func=lambda n: n + 1),
            {"n": "1"},
            "2",
        ),
        (
            langchain.StructuredTool.from_function(lambda: "ok", name="ping", description="Ping."),
            {},
            "ok",
        ),
    ],
)
def test_it_runs(driver, theirs, args, observation):
    agent = Agent(FakeModel([action(theirs.name, **args), answer("Done.")]), tools=[theirs])
    assert driver.run(agent, "Go.").steps[0].observation == observation


def test_its_schema_is_shown_and_checked():
    model = FakeModel([action("forecast", days=1), answer("Done.")])
    agent = Agent(model, tools=[forecast])
    assert agent.tools[0].description == "Get a forecast."
    assert agent.tools[0].parameters["properties"]["days"]["description"] == "How many."
    assert not agent.run("Go.").steps and "place: is required" in last(model.requests[1])


def test_it_keeps_return_direct_and_takes_our_options():
    ours = tool(Clock(return_direct=True), read_only=True)
    assert ours.read_only
    assert (
        Agent(FakeModel([action("clock", zone="UTC")]), tools=[ours]).run("Go.").answer
        == "Noon in UTC"
    )


def test_a_plain_run_loads_neither_langchain_nor_opentelemetry():
    program = (
        "import sys; from react_agent import Agent; from react_agent.testing import FakeModel;"
        "Agent(FakeModel(['Hi.']), tools=[len]).run('Hi');"
        "print([name for name in sys.modules if name.startswith(('langchain', 'opentelemetry'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
