"""Every model is told the date."""

from datetime import date

import pytest

from react_agent import Agent, tool
from react_agent.errors import UsageError
from react_agent.testing import FakeModel
from tests.helpers.common import action, answer, prompt

SATURDAY = date(2027, 1, 2)
SUNDAY = date(2027, 1, 3)


def test_it_follows_the_prefix_that_every_run_shares():
    model = FakeModel(lambda _: answer("Hi."))
    for day in (SATURDAY, None):
        Agent(model, today=day).run("Hi")
    first, second = model.requests
    assert first.messages[0] == second.messages[0]
    assert first.messages[-1]["content"] == "(Today is Saturday 2027-01-02.)\n\nQuestion: Hi"
    assert str(date.today()) in prompt(second)


def test_earlier_turns_keep_their_own(tmp_path):
    model = FakeModel(lambda _: answer("好。"))
    for day in (SATURDAY, SATURDAY, SUNDAY):
        agent = Agent(model, today=day, store=tmp_path / "runs.db")
        result = agent.run("你好", session="s")
    *_, second, third = model.requests
    assert third.messages[: len(second.messages)] == second.messages
    assert prompt(third).count("今天是") == 2 and "2027-01-03，星期日" in prompt(third)
    assert result.messages == agent.read_session("s")
    assert result.messages[0] == {"role": "user", "content": "你好"}


def test_a_run_that_is_resumed_later_keeps_its_own():
    send = tool(lambda: "sent", name="send", needs_approval=True)
    model = FakeModel([action("send"), answer("Sent.")])
    waiting = Agent(model, tools=[send], today=SATURDAY).run("Send it.")
    Agent(model, tools=[send], today=SUNDAY).resume(waiting, approve=True)
    assert "2027-01-02" in prompt(model.requests[1])
    assert "2027-01-03" not in prompt(model.requests[1])


def test_a_sub_agent_is_told_its_parents():
    inner = FakeModel([answer("Yes.")])
    helper = Agent(inner).as_tool("helper", "Helps.")
    model = FakeModel([action("helper", task="Go."), answer("Yes.")])
    Agent(model, tools=[helper], today=date(2020, 2, 29)).run("Go.")
    assert "2020-02-29" in prompt(inner.requests[0])


def test_it_must_be_a_date():
    with pytest.raises(UsageError, match=r"today.*a date"):
        Agent(FakeModel([]), today="tomorrow")
