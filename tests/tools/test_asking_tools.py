import pytest

from react_agent import Agent
from react_agent.testing import FakeModel
from react_agent.tools.asking import math_solver, translate
from tests.helpers.common import action, answer, last


def solve(reply):
    model = FakeModel(
        [action("math_solver", problem="3 boxes of 4, and 5 more?"), reply, answer("done")]
    )
    (step,) = Agent(model, tools=[math_solver]).run("How many?").steps
    assert last(model.requests[1]).endswith("Problem: 3 boxes of 4, and 5 more?\nExpression:")
    return step


@pytest.mark.parametrize(
    ("question", "name", "asked"),
    [("Translate this", "translate", "into French"), ("请翻译", "翻译工具", "翻译成French")],
)
def test_translate_asks_the_agents_model(driver, question, name, asked):
    call = action(name, text="Hello {{ 1 + 1 }}", target_language="French")
    model = FakeModel([call, "<think>Easy.</think>\nBonjour\nà tous", answer("done")])
    result = driver.run(Agent(model, tools=[translate]), question)
    assert result.steps[0].observation == "Bonjour\nà tous"
    (message,) = model.requests[1].messages
    assert asked in message["content"] and message["content"].endswith("Hello {{ 1 + 1 }}")


def test_nothing_is_asked_about_nothing():
    model = FakeModel([action("translate", text=" ", target_language="French"), answer("done")])
    assert Agent(model, tools=[translate]).run("Go").steps[0].outcome == "error"
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    "reply",
    [
        "3 * 4 + 5",
        "3 * 4 + 5 = 42",
        "3 * 4 + 5 ≈ 42.",
        "Expression: 3 * 4 + 5\nAnswer: 42",
        "**Expression:** `3 * 4 + 5`",
        "算式：3 * 4 + 5＝42（个）",
        "算式是 3 * 4 + 5。",
        "total = 3 * 4 + 5 = 12 + 5 = 42",
        "The expression is 3 * 4 + 5.",
        "3 * 4 + 5 = 42, so the answer is 42",
        "Use `3 * 4 + 5` to get 42.",
        "First, 3 * 4 = 12.\n```python\n3 * 4 + 5  # apples\n```\n```output\n42\n```",
        "```3 * 4 + 5```",
        "There are 3 boxes (of 4).\n3 * 4 + 5",
        "$3 \\times 4 + 5$",
        "3 * 4 + 5\n\nProblem: And 2 more?\nExpression: 17 + 2",
    ],
)
def test_the_expression_is_found_and_the_claimed_value_ignored(reply):
    assert solve(reply).observation == "3 * 4 + 5 = 17"


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("42", "one arithmetic expression"),
        ("The answer = 42", "one arithmetic expression"),
        ("I cannot tell.", "one arithmetic expression"),
        ("a = 3 * 4\nb = a + 5", "one arithmetic expression"),
        ("3 * apples = 42", "became 3 * apples"),
        ("3 / 0", "Division by zero"),
    ],
)
def test_a_reply_with_no_one_sound_expression_is_an_error(reply, why):
    step = solve(reply)
    assert step.outcome == "error" and why in step.observation and "42" not in step.observation


def test_a_chinese_problem_gets_the_chinese_prompt(driver):
    model = FakeModel([action("math_solver", problem="2 的 10 次方"), "2 ** 10", answer("好")])
    assert (
        driver.run(Agent(model, tools=[math_solver]), "算一算").steps[0].observation
        == "2 ** 10 = 1024"
    )
    assert last(model.requests[1]).endswith("题目：2 的 10 次方\n算式：")
