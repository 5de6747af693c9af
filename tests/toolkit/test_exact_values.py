"""A value reaches a tool or a typed result as the model wrote it, or the model is asked again."""

import json
import re
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

import pytest
from langchain_core.tools import tool as langchain_tool
from pydantic import BaseModel, Field

from react_agent import Agent, Edit, Result, Tool, tool
from react_agent.testing import FakeModel
from tests.helpers.common import answer, last

LONG = "1234567890.123456789"
SLOW = r"^([a-z0-9]+[._-]?)+@example\.com$"


class Invoice(BaseModel):
    paid: bool = False
    total: Decimal = Decimal(0)


def call_of(protocol, value):
    arguments = f'{{"value": {value}}}'
    return {
        "react": f"Action: take\nAction Input: {arguments}",
        "json": f'{{"action": {{"name": "take", "args": {arguments}}}}}',
        "functions": {"tool_calls": [{"function": {"name": "take", "arguments": arguments}}]},
    }[protocol]


def answer_of(protocol, value):
    finish = f'{{"action": {{"name": "finish", "args": {{"answer": {value}}}}}}}'
    return {"react": answer(value), "json": finish, "functions": value}[protocol]


def as_argument(annotation, written, protocol):
    taken = []

    def take(value):
        taken.append(value)

    take.__annotations__["value"] = annotation
    model = FakeModel([call_of(protocol, written), answer_of(protocol, '"Done."')])
    Agent(model, tools=[take], protocol=protocol).run("Go.")
    return taken


def as_output(annotation, written, protocol):
    result = Agent(FakeModel([answer_of(protocol, written)] * 4), protocol=protocol).run(
        "Go.", output=annotation
    )
    return [result.output] if result.status == "answered" else []


everywhere = pytest.mark.parametrize(
    ("read", "protocol"),
    [
        (read, protocol)
        for read in (as_argument, as_output)
        for protocol in ("react", "json", "functions")
    ],
)


@everywhere
@pytest.mark.parametrize(
    ("annotation", "written", "expected"),
    [
        (
            dict[str, str],
            '{"python": 3.10, "phone": +8613800}',
            {"python": "3.10", "phone": "+8613800"},
        ),
        (tuple[str, float], "[3.10, 3.10]", ("3.10", 3.1)),
        (list[str] | None, "[3.10, 1e5, 007]", ["3.10", "1e5", "007"]),
        (list[dict[str, list[int | str]]], '[{"a": [3.10, 4]}]', [{"a": ["3.10", 4]}]),
        (list[Literal["3.1", "3.10"]], "[3.10]", ["3.10"]),
        (list[Decimal | None], f"[{LONG}, 3.10, null]", [Decimal(LONG), Decimal("3.10"), None]),
        (Invoice, f'{{"total": {LONG}}}', Invoice(total=Decimal(LONG))),
        (dict[str, Any], '{"a": 3.10}', {"a": 3.1}),
        (list[int], "[100,200,300]", [100, 200, 300]),
        (list[int], "[1,2,3,\n4,5,6]", [1, 2, 3, 4, 5, 6]),
        (list[Literal["low", "high"]], '["High"]', ["high"]),
        (list[datetime], '["2025-03-14T09:30:00"]', [datetime(2025, 3, 14, 9, 30)]),
    ],
)
def test_a_value_arrives_exactly(read, protocol, annotation, written, expected):
    assert repr(read(annotation, written, protocol)) == repr([expected])


@everywhere
@pytest.mark.parametrize(
    ("annotation", "written"),
    [
        (list[datetime], '["20250314"]'),
        (list[date | datetime], "[20250314]"),
        (list[date], "[0]"),
        (dict[datetime, int], '{"20250314": 1}'),
        (dict[int, str], '{"1": "a", "01": "b"}'),
        (dict[Annotated[str, Field(pattern=re.compile(SLOW))], int], f'{{"{"a" * 60}": 1}}'),
        (list[float], "[12,500.00]"),
        (list[int], "[1,250，3,500]"),
        (list[Literal["mbar", "bar"]], '["Mbar"]'),
        (list[str], r'["\\nas\reports"]'),
        *(
            (list[float], text)
            for text in ("[1,250, 3,000]", "[1,250, 7]", "[3,000]", "[1,5, 2,5]")
        ),
        (list[str], "[$1,250, $90]"),
        (list[Literal["mW", "kW"]], '["MW"]'),
        (list[Literal["m", "h"]], '["M"]'),
        (list[Literal["m2"]], '["m²"]'),
        (Invoice, '{"is_paid": true, "total": 5}'),
        (list[Invoice], '[{"paid": true, "total": 5, "currency": "JPY"}]'),
        (list[Annotated[str, Field(pattern=re.compile(SLOW))]], f'["{"a" * 60}"]'),
    ],
)
def test_a_value_that_a_repair_would_change_is_asked_for_again(read, protocol, annotation, written):
    assert read(annotation, written, protocol) == []


@pytest.mark.parametrize(
    ("output", "written"),
    [
        (list[str], '{"error_message": ["no such file"]}'),
        (list[int], "[1, 2], 3, 4]"),
        (list[int], "No data was found. Expected format: [1, 2]"),
        (list[dict], '{"warnings": [{"a": 1}]}'),
        (list[str] | None, '{"missing": ["a"]}'),
        (Invoice, '{"last_invoice": {"paid": true}}'),
        ({"properties": {"paid": {"type": "boolean", "default": False}}}, '{"is_paid": true}'),
    ],
)
def test_a_wrapper_that_may_mean_something_else_is_not_removed(output, written):
    assert as_output(output, written, "react") == []


@pytest.mark.parametrize("key", ["invoices", "result"])
def test_a_wrapper_that_only_names_the_answer_is_removed(key):
    assert as_output(list[Invoice], f'{{"{key}": [{{"paid": true}}]}}', "react") == [
        [Invoice(paid=True)]
    ]


def test_a_list_inside_a_string_is_read_as_any_other():
    assert as_argument(list[str], json.dumps("['a', 3.10]"), "react") == [["a", "3.10"]]
    assert as_argument(list[int], '"[1,250, 3,000]"', "react") == []


def test_the_answer_to_a_schema_keeps_its_digits():
    result = Agent(FakeModel([answer(f"[{LONG}]")])).run(
        "Go.", output={"items": {"type": "number"}}
    )
    assert result.answer == f"[{LONG}]" and type(result.output[0]) is float


def test_a_decimal_survives_a_saved_run_and_an_edit():
    @tool(needs_approval=True, return_direct=True)
    def take(value: Decimal):
        return str(value)

    agent = Agent(FakeModel([call_of("react", LONG)]), tools=[take])
    waiting = Result.loads(agent.run("Go.").dumps())
    assert agent.resume(waiting, approve=True).answer == LONG
    assert agent.resume(waiting, approve=Edit({"value": 2.5})).answer == "2.5"


def test_a_langchain_tool_is_guarded_as_our_own_are():
    @langchain_tool
    def take(value: datetime) -> str:
        """Take a moment."""
        return str(value)

    model = FakeModel([call_of("react", '"20250314"'), answer("No.")])
    assert Agent(model, tools=[take]).run("Go.").steps == []
    assert "2025-03-14T" in last(model.requests[1])


def test_a_schemas_own_date_format_is_left_to_its_function():
    schema = {
        "name": "take",
        "parameters": {"properties": {"value": {"type": "string", "format": "date"}}},
    }
    take = Tool.from_schema(schema, lambda value: value, return_direct=True)
    assert (
        Agent(FakeModel([call_of("react", "20250314")]), tools=[take]).run("Go.").answer
        == "20250314"
    )


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"pattern": SLOW}, "a" * 60),
        (
            {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": "^(a|aa)+$"},
            "a" * 90 + "!",
        ),
        ({"items": {"pattern": "^(a|aa)+$"}}, ["a" * n + "!" for n in range(20, 900)]),
        ({"not": {"pattern": "^(a|aa)+$"}}, "a" * 90 + "!"),
        (
            {"patternProperties": {"^(a|aa)+$": {}}, "unevaluatedProperties": False},
            {"a" * 90 + "!": 1},
        ),
        ({"patternProperties": {SLOW: {}}, "additionalProperties": False}, {"a" * 60: 1}),
    ],
)
def test_a_match_that_would_take_years_ends_and_refuses_the_value(schema, value):
    take = Tool.from_schema(
        {"name": "take", "parameters": {"properties": {"value": schema}}}, lambda value: 1
    )
    model = FakeModel([call_of("react", json.dumps(value)), answer("No.")])
    assert Agent(model, tools=[take]).run("Go.").steps == []


@pytest.mark.parametrize("pattern", [r"^(?=.*\d)\w+$", "(", "((a{1000}){1000}){1000}"])
def test_a_lookahead_works_and_a_faulty_or_huge_pattern_is_skipped(pattern):
    schema = {"name": "take", "parameters": {"properties": {"value": {"pattern": pattern}}}}
    take = Tool.from_schema(schema, lambda value: value, return_direct=True)
    assert Agent(FakeModel([call_of("react", '"a1"')]), tools=[take]).run("Go.").answer == "a1"
