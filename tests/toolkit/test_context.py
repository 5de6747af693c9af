"""What a tool can do through its context, in a run and in a test of its own."""

import pytest

from react_agent import Agent, Source, ToolContext, tool
from react_agent.errors import UsageError
from react_agent.testing import FakeModel, tool_context
from react_agent.tools import read_file
from tests.helpers.common import action, answer

PASSAGE = Source(file="a.pdf", page=3, text="Ten days.")


@tool
def leave(context: ToolContext) -> str:
    context.cite(PASSAGE)
    return context.ask(f"Days of leave for {context.deps}?")


def test_what_a_tool_cites_is_in_the_result():
    agent = Agent(FakeModel([action("leave"), "Ten.", answer("Ten.")]), tools=[leave])
    assert agent.run("?").sources == [PASSAGE]


def test_a_tool_can_be_called_outside_a_run():
    context = tool_context(deps="Ann", ask=str.upper)
    assert leave(context) == "DAYS OF LEAVE FOR ANN?" and context.sources == [PASSAGE]
    with pytest.raises(UsageError, match="ask="):
        leave(tool_context())


def test_so_can_a_built_in_one(tmp_path):
    (tmp_path / "a.txt").write_text("Hello")
    assert read_file("a.txt", context=tool_context(workdir=tmp_path)) == "Hello"


def test_a_source_that_could_not_be_stored_is_refused():
    with pytest.raises(UsageError, match="page must be"):
        Source(file="a.pdf", page="three")
    with pytest.raises(UsageError, match="source must be"):
        tool_context().cite("a.pdf")
