"""One run's messages as the next one's history."""

import json
import time

import pytest

from react_agent import Agent, Limits, ToolError, tool
from react_agent.testing import FakeModel
from tests.helpers.common import action, answer, last, plan


def look(how: str) -> str:
    if how == "error":
        raise ToolError("404: no such order")
    time.sleep(how == "timeout")
    return how.removeprefix("say")


@pytest.mark.parametrize("protocol", ["react", "json", "functions"])
@pytest.mark.parametrize(
    "how",
    ["error", "timeout", "refused", "say", "say(error) not one", "say(refused)", "say(ok) (ok)"],
)
def test_a_call_is_shown_as_it_was_in_its_own_run(protocol, how):
    call, done = action("look", how=how), answer("Done.")
    if protocol == "json":
        call, done = plan("look", how=how), plan("finish", answer="Done.")
    model = FakeModel([call, done, done])
    tools = [tool(look, needs_approval=how == "refused")]
    limits = Limits(tool_seconds=0.05 if how == "timeout" else 60)
    agent = Agent(model, tools=tools, protocol=protocol, approve=False, limits=limits)
    messages = json.loads(json.dumps(agent.run("?").messages))
    assert messages[2].keys() == {"role", "tool_call_id", "content"}
    agent.run("And now?", history=messages)
    assert model.requests[2].messages[3]["content"] == last(model.requests[1])


def test_a_native_call_with_bad_arguments_stays_a_failure():
    call = {"tool_calls": [{"id": "a", "function": {"name": "look", "arguments": "{}"}}]}
    model = FakeModel([call, "Sorry.", "Hello."])
    agent = Agent(model, tools=[look], protocol="functions")
    agent.run("And now?", history=agent.run("?").messages)
    assert model.requests[2].messages[3]["content"] == "The tool failed: how: is required"
