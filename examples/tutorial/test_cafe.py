from pathlib import Path

import pytest
from orders import place_order
from stock import check_stock

from react_agent import Agent, Refuse, ToolError
from react_agent.testing import FakeModel

ORDER_TEA = 'Action: place_order\nAction Input: {"item": "tea", "bags": 10}'


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_agent(model):
    return Agent(model, tools=[check_stock, place_order])


def test_the_tool_alone():
    assert check_stock("tea") == {"item": "tea", "bags": 3}
    with pytest.raises(ToolError, match="no such item"):
        check_stock("cocoa")


def test_the_model_gets_the_result():
    model = FakeModel(['Action: check_stock\nAction Input: {"item": "tea"}', "Final Answer: 3"])
    result = make_agent(model).run("How much tea is left?")
    assert [(step.tool, step.outcome) for step in result.steps] == [("check_stock", "ok")]
    assert '"bags": 3' in model.requests[1].messages[-1]["content"]


def test_an_order_waits_for_approval():
    agent = make_agent(FakeModel([ORDER_TEA, "Final Answer: Ordered."]))
    waiting = agent.run("Order 10 bags of tea.")
    assert waiting.status == "needs_approval"
    assert not Path("orders.txt").exists()

    agent.resume(waiting, approve=True)
    assert Path("orders.txt").read_text() == "10 bags of tea\n"


def test_a_refused_order_is_not_placed():
    agent = make_agent(FakeModel([ORDER_TEA, "Final Answer: It was refused."]))
    result = agent.run("Order 10 bags of tea.", approve=Refuse("Too many."))
    assert result.steps[0].outcome == "refused"
    assert not Path("orders.txt").exists()
