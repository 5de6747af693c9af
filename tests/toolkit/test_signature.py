"""The short form of a schema loses nothing that a call needs."""

import json

import pytest
from pydantic import BaseModel, Field

from react_agent import Agent, Tool
from react_agent.testing import FakeModel
from tests.helpers.common import answer, prompt

TEXT = {"type": "string"}
WHOLE = {"type": "integer"}


def listed(tool, **options):
    model = FakeModel([answer("Hi.")])
    Agent(model, tools=[tool], **options).run("Hi")
    return prompt(model.requests[0])


def with_parameters(**parameters):
    return Tool.from_schema({"name": "f", "description": "Does it.", "parameters": parameters})


@pytest.mark.parametrize("profile", ["lean", "small"])
@pytest.mark.parametrize(
    ("part", "shape", "note"),
    [
        (WHOLE | {"default": 5, "format": "int64"}, "integer = 5", None),
        ({"type": "boolean", "default": False}, "boolean = false", None),
        (WHOLE | {"description": "Rows.", "maximum": 50}, "integer", "a: Rows.; maximum 50"),
        (TEXT | {"pattern": r"^\d{6}$"}, "string", r"a: pattern ^\d{6}$"),
        (TEXT | {"format": "date", "nullable": True}, "date | null", None),
        (WHOLE | {"multipleOf": 5, "x-unit": "分"}, "integer", "a: multipleOf 5; x-unit 分"),
        (TEXT | {"title": "订单号"}, "string", "a: 订单号"),
        (TEXT | {"title": "A"}, "string", None),
        ({"type": "array", "items": TEXT, "enum": ["x"]}, "[string]", 'a: enum ["x"]'),
        ({"type": "object", "required": ["host"]}, "{host: any}", None),
        ({"type": "array", "prefixItems": [TEXT, WHOLE]}, "[string, integer]", None),
        ({"type": "object", "additionalProperties": WHOLE}, "{[any key]: integer}", None),
        ({"properties": {"b, c": TEXT}, "required": ["d"]}, '{"b, c"?: string, d: any}', None),
        (
            {"oneOf": [{"const": 1, "description": "Paid"}, {"const": 2}]},
            "1 | 2",
            "a = 1: Paid",
        ),
        (
            {"type": "array", "items": {"properties": {"n": WHOLE | {"minimum": 1}}}},
            "[{n?: integer}]",
            "a[].n: minimum 1",
        ),
    ],
)
def test_a_parameter(profile, part, shape, note):
    shown = listed(with_parameters(properties={"a": part}), profile=profile)
    notes = f"  {note}\n" if note else ""
    assert f"- f(a?: {shape}): Does it.\n{notes}\n" in shown


def test_one_of_two_parameters_is_required():
    either = [{"required": ["id"]}, {"required": ["email"]}]
    shown = listed(with_parameters(properties={"id": WHOLE, "email": TEXT}, anyOf=either))
    assert "f(id: integer, email?: string) or f(id?: integer, email: string)" in shown


def test_a_rule_about_the_whole_call_is_kept():
    needs = {"card": ["cvc"]}
    shown = listed(with_parameters(properties={"card": TEXT}, dependentRequired=needs))
    assert 'dependentRequired {"card": ["cvc"]}' in shown


def test_a_deep_field_keeps_its_description():
    schema = TEXT | {"description": "The innermost."}
    for _ in range(12):
        schema = {"properties": {"a": schema}}
    assert f"{'.'.join('a' * 12)}: The innermost." in listed(with_parameters(**schema))


class Node(BaseModel):
    label: str = Field(max_length=9)
    children: list["Node"]


def test_a_schema_that_holds_itself_says_so():
    def plant(tree: Node):
        """Plant it."""

    shown = listed(plant)
    assert "plant(tree: {label: string, children: [same as tree]})" in shown
    assert "tree.label: maxLength 9" in shown


def test_a_shared_definition_is_written_once():
    def pair(level):
        inner = {"$ref": f"#/$defs/n{level + 1}"}
        return {"properties": {"left": inner, "right": inner}}

    definitions = {f"n{level}": pair(level) for level in range(12)} | {"n12": TEXT}
    shown = listed(with_parameters(**{"$ref": "#/$defs/n0", "$defs": definitions}))
    assert shown.count("left?") == 12 and "right?: same as left)" in shown


def test_the_notes_of_a_union_say_which_object_they_are_about():
    def amount(words):
        return {"properties": {"amount": WHOLE | {"description": words}}}

    wire = {"$ref": "#/$defs/Wire"}
    properties = {"pay": {"anyOf": [amount("Cents."), wire]}, "refund": wire}
    shown = listed(with_parameters(properties=properties, **{"$defs": {"Wire": amount("Euros.")}}))
    assert "refund?: same as pay#2)" in shown
    assert "pay#1.amount: Cents.\n  pay#2.amount: Euros." in shown


def test_a_long_list_of_choices_is_written_once():
    country = {"$ref": "#/$defs/Country"}
    definitions = {"$defs": {"Country": {"enum": [f"C{n}" for n in range(200)]}}}
    shown = listed(with_parameters(properties={"a": country, "b": country}, **definitions))
    assert shown.count('"C199"') == 1 and "b?: same as a" in shown


@pytest.mark.parametrize(
    "parameters",
    [
        {"allOf": [{"properties": {"a": WHOLE}}, {"properties": {"a": {"description": "Rows."}}}]},
        {"properties": {"a": {"allOf": [{"oneOf": [WHOLE, TEXT]}, {"anyOf": [{"minimum": 1}]}]}}},
        {"properties": {"a": {"propertyNames": {"$ref": "#/$defs/Key"}}}, "$defs": {"Key": TEXT}},
        {
            "properties": {f"field_{n}": TEXT for n in range(100)},
            "anyOf": [{"required": [f"field_{n}"]} for n in range(100)],
        },
    ],
)
def test_a_schema_with_no_faithful_and_shorter_form_is_given_as_json(parameters):
    tool = with_parameters(**parameters)
    assert f"- f(...): Does it.\n  JSON Schema: {json.dumps(tool.parameters)}\n" in listed(tool)
