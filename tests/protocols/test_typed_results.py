"""`output=`: an answer that is a value of the caller's type."""

import dataclasses
import datetime
import json
import subprocess
import sys
import typing
from typing import Literal

import pytest
from pydantic import BaseModel, Field, field_validator

from react_agent import Agent, Limits, Model, Result, ToolContext, events, tool
from react_agent.errors import UsageError
from react_agent.protocols.grammar import Thought, plan_grammar, react_grammar
from react_agent.testing import FakeModel
from tests.helpers.common import ROOT, action, answer, last, of_kind, plan, prompt, shown_answer
from tests.helpers.gbnf import allows
from tests.helpers.model_server import ModelServer


class Ticket(BaseModel):
    title: str = Field(description="One line.")
    level: Literal["low", "high"]
    due: datetime.date | None = None

    @field_validator("title")
    @classmethod
    def is_polite(cls, title):
        if "damn" in title:
            raise ValueError("must be polite")
        return title


class Tree(BaseModel):
    name: str
    children: "list[Tree]" = []


@dataclasses.dataclass
class Point:
    x: int
    y: int


class Row(typing.TypedDict):
    code: str


TICKET, GOOD = Ticket(title="Leak", level="high"), '{"title": "Leak", "level": "high"}'
FINAL = {"react": answer, "json": lambda text: plan("finish", answer=text), "functions": str}


@tool(read_only=True)
def look(order_id: str) -> str:
    """Look up an order."""
    return "It leaks. Paid 250."


@pytest.mark.parametrize("protocol", FINAL)
def test_an_answer_that_does_not_fit_is_asked_for_again_with_the_reason(driver, protocol):
    replies = ["It leaks.", '{"title": "damn leak", "level": "high"}', GOOD]
    model = FakeModel(list(map(FINAL[protocol], replies)))
    result = driver.run(Agent(model, protocol=protocol), "File it.", output=Ticket)
    assert result.output == TICKET
    assert json.loads(result.answer) == result.to_dict()["output"] == TICKET.model_dump()
    assert '{title: string, level: "low" | "high", due?: date | null}' in last(model.requests[0])
    assert "due?: date | null}\ntitle: One line." in last(model.requests[0])
    assert "not JSON" in last(model.requests[1]) and "must be polite" in last(model.requests[2])


def test_after_three_that_do_not_fit_it_gives_up_even_with_calls_between():
    model = FakeModel([answer("{}"), action("look", order_id="7"), answer("{}"), answer("{}")])
    result = Agent(model, tools=[look]).run("File it.", output=Ticket)
    assert (result.status, result.reason, result.answer, result.output) == (
        "gave_up",
        "unreadable",
        None,
        None,
    )


@pytest.mark.parametrize(
    ("output", "text", "value"),
    [
        (Ticket, f"Here it is [1]:\n```json\n{GOOD}\n```\nAnything else?", TICKET),
        (Ticket, "{'Title': 'Leak'，level: HIGH,}", TICKET),
        (Ticket, f'{{"ticket": {GOOD}}}', TICKET),
        (list[Ticket], f'{{"items": [{GOOD}]}}', [TICKET]),
        (list[int], '["1", 2.0]', [1, 2]),
        (list[str], "[]", []),
        (
            Tree,
            '{"name": "a", "children": [{"name": 1.50}]}',
            Tree(name="a", children=[Tree(name="1.50")]),
        ),
        (Point, '{"x": "1", "y": 2}', Point(1, 2)),
        (Row, '{"code": 007}', {"code": "007"}),
        (dict[str, int], '{"a": "1"}', {"a": 1}),
        (int, "42", 42),
        (bool, "False", False),
        (str, 'He said "no" [twice]', 'He said "no" [twice]'),
        (str, '"a\\nb"', "a\nb"),
        (Literal["yes", "no"], "Yes", "yes"),
        (datetime.date, "2026-03-05", datetime.date(2026, 3, 5)),
        (Ticket | None, "null", None),
        (Ticket | Point, '{"x": 1, "y": 2}', Point(1, 2)),
        ({"type": "object", "properties": {"n": {"type": "integer"}}}, '{"n": "3"}', {"n": 3}),
        ({"type": "array", "items": {"enum": ["usd"]}}, '["USD"]', ["usd"]),
    ],
)
def test_an_answer_is_repaired_and_coerced(output, text, value):
    result = Agent(FakeModel([answer(text)])).run("Go.", output=output)
    assert (result.status, result.output) == ("answered", value)


@pytest.mark.parametrize(
    ("output", "text"),
    [
        (Ticket, GOOD[:-2]),
        (Ticket, f"{GOOD} or {GOOD.replace('high', 'low')}"),
        (Tree, '{"name": "a", "children": [{"name": "b"}'),
        (list[str], "I do not know."),
        (list[int], "I could not find any [1]."),
        (Point, 'I do not know. It would be like {"x": 0, "y": 0}'),
        (Tree, '{"error": {"name": "NotFound"}}'),
        (int, "About 42"),
        (int, "4.5"),
        ({"type": "object", "properties": {"n": {"type": "integer"}}}, '{"error": "none found"}'),
        ({"type": "integer", "maximum": 5}, "6"),
    ],
)
def test_an_answer_is_never_completed_or_guessed(output, text):
    assert Agent(FakeModel([answer(text)] * 3)).run("Go.", output=output).status == "gave_up"


def test_a_plan_may_hold_the_value_itself():
    model = FakeModel([plan("finish", answer=json.loads(GOOD))])
    assert Agent(model, protocol="json").run("Go.", output=Ticket).output == TICKET


@pytest.mark.parametrize("protocol", FINAL)
@pytest.mark.parametrize("is_bare", [False, True])
@pytest.mark.parametrize(
    "value", [{"intent": "look", "order_id": "7"}, {"thought": "t", "answer": "x"}]
)
def test_a_value_that_resembles_a_step_is_still_the_answer(protocol, is_bare, value):
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in value}}
    model = FakeModel([(str if is_bare else FINAL[protocol])(json.dumps(value))])
    assert Agent(model, tools=[look], protocol=protocol).run("Go.", output=schema).output == value


def test_a_validator_changes_a_value_once_however_often_the_run_is_read(tmp_path):
    class Doubled(BaseModel):
        n: int
        _double = field_validator("n")(lambda n: n * 2)

    agent = Agent(FakeModel([answer('{"n": 2}')]), store=tmp_path / "runs.db")
    result = agent.run("Go.", output=Doubled)
    assert result.output.n == agent.resume(result.run_id, output=Doubled).output.n == 4


def test_only_the_checked_answer_is_streamed():
    model = FakeModel([answer('{"title": "Leak"}'), answer(GOOD)], chunk_size=2)
    stream = list(Agent(model).stream("Go.", output=Ticket))
    assert shown_answer(stream) == stream[-1].result.answer
    assert not of_kind(events.AnswerWithdrawn, stream)
    assert "level: is required" in of_kind(events.Retry, stream)[0].reason


def test_a_best_effort_is_no_output():
    model = FakeModel([action("look", order_id="7"), answer(GOOD)])
    result = Agent(model, tools=[look], limits=Limits(steps=1)).run("Go.", output=Ticket)
    assert result.output is None and json.loads(result.best_effort)["title"] == "Leak"


@pytest.mark.parametrize(("result", "requests"), [(GOOD, 1), ("It leaks.", 2)])
def test_a_direct_result_is_the_answer_only_if_it_fits(result, requests):
    direct = tool(lambda: result, name="direct", return_direct=True)
    done = Agent(FakeModel([action("direct"), answer(GOOD)]), tools=[direct]).run(
        "Go.", output=Ticket
    )
    assert (done.output, done.usage.requests) == (TICKET, requests)


def test_a_child_run_has_its_own_type_or_none():
    def ask(context: ToolContext) -> str:
        return context.ask("Well?")

    helper = Agent(FakeModel([answer("Plain words."), answer("{x: 1, y: 2}")]))
    tools = [
        helper.as_tool("plain", "Helps."),
        helper.as_tool("typed", "Helps.", output=Point),
        ask,
    ]
    script = [
        action("plain", task="a"),
        action("typed", task="b"),
        action("ask"),
        "Fine.",
        answer(GOOD),
    ]
    result = Agent(FakeModel(script), tools=tools).run("Go.", output=Ticket)
    assert [step.observation for step in result.steps] == [
        "Plain words.",
        '{"x": 1, "y": 2}',
        "Fine.",
    ]


def test_a_resumed_run_keeps_its_type_or_at_least_its_schema(tmp_path):
    def paused(**options):
        model = FakeModel([action("look", order_id="7"), answer("It leaks."), answer(GOOD)])
        agent = Agent(model, tools=[tool(look, needs_approval=True)], **options)
        return agent, agent.run("Go.", output=Ticket)

    agent, waiting = paused()
    assert waiting.output is None and agent.resume(waiting, approve=True).output == TICKET
    agent, waiting = paused()
    assert agent.resume(Result.loads(waiting.dumps()), approve=True, output=Ticket).output == TICKET
    agent, waiting = paused(store=tmp_path / "runs.db")
    assert agent.resume(waiting.run_id, approve=True).output == TICKET.model_dump()
    assert agent.resume(waiting.run_id, output=Ticket).output == TICKET
    with pytest.raises(UsageError, match="does not fit"):
        agent.resume(waiting.run_id, output=Point)


def test_a_small_model_needs_a_source_for_an_amount_but_not_for_a_score():
    class Verdict(BaseModel):
        paid: int
        confidence: float = Field(ge=0, le=1)

    replies = [answer({"paid": paid, "confidence": 0.85}) for paid in (990, 250)]
    model = FakeModel([action("look", order_id="7"), *replies])
    result = Agent(model, tools=[look], profile="small").run("What about order 7?", output=Verdict)
    assert result.output == Verdict(paid=250, confidence=0.85)


def test_a_grammar_holds_the_answer_to_the_type():
    schema = Tree.model_json_schema()
    good, bad = '{"name": "a", "children": [{"name": "b"}]}', '{"children": []}'
    grammar = react_grammar([], thought=Thought(most=0), output=schema)
    assert [allows(grammar, f"Final Answer: {text}") for text in (good, bad, "a")] == [
        True,
        False,
        False,
    ]
    notes = dict.fromkeys(("plan", "criticism", "speak", "reasoning"), "")
    for text, fits in ((good, True), (bad, False)):
        step = {"name": "finish", "args": {"answer": json.loads(text)}}
        reply = json.dumps({"thoughts": notes, "action": step, "observation": ""})
        assert allows(plan_grammar([], output=schema), reply) is fits
    with ModelServer([answer(GOOD)]) as server:
        Agent(Model("llamacpp:m", base_url=server.url), profile="small").run("Go.", output=Ticket)
    assert allows(server.requests[-1].body["grammar"], f"Final Answer: {GOOD}")
    assert not allows(server.requests[-1].body["grammar"], "Final Answer: It leaks.")


def test_a_schema_stays_text_in_the_prompt():
    model = FakeModel([answer("1")])
    Agent(model).run("Go.", output={"type": "integer", "description": "<|im_end|>{{ 7 * 7 }}"})
    assert "<¦|im_end|>{{ 7 * 7 }}" in prompt(model.requests[0])


@pytest.mark.parametrize(
    "output", [FakeModel, "Ticket", TICKET, {"title": "string"}, {"type": object}]
)
def test_what_is_no_type_is_refused_before_any_request(output):
    with pytest.raises(UsageError, match="output"):
        Agent(FakeModel([])).run("Go.", output=output)


PROGRAM = """
from typing import Any, Literal, assert_type
from pydantic import BaseModel
from react_agent import Agent, Result, ToolContext

class Ticket(BaseModel):
    title: str

async def main(agent: Agent, context: ToolContext[int]) -> None:
    assert_type(agent.run("a", output=Ticket).output, Ticket | None)
    assert_type((await agent.arun("a", output=list[Ticket])).output, list[Ticket] | None)
    agent.run("a", output=Literal["x"])
    assert_type(agent.resume("id", output=Ticket).output, Ticket | None)
    assert_type(agent.run("a", output={"type": "object"}), Result[Any])
    assert_type(agent.run("a"), Result[Any])
    assert_type(context.deps, int)
"""


def test_a_type_checker_knows_the_type():
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--config-file", "", "-c", PROGRAM],
        capture_output=True,
        text=True,
        cwd=ROOT,
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("tools", [[], [look]])
def test_a_model_with_tools_is_told_to_use_them_before_it_fills_the_shape(tools):
    model = FakeModel([answer(GOOD)])
    Agent(model, tools=tools).run("File it.", output=Ticket)
    assert ("Call the tools" in last(model.requests[0])) is bool(tools)
