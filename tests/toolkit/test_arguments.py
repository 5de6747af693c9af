import json
from typing import Annotated, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import AfterValidator, BaseModel, Field

from react_agent.toolkit.coercion import coerce
from react_agent.toolkit.schema import BadArguments
from react_agent.toolkit.tool import Tool, check_arguments, invoke, tool


class Item(BaseModel):
    count: Annotated[int, Field(ge=1)]
    size: Literal["S", "M"] = "S"


class Cat(BaseModel):
    kind: Literal["cat"]
    age: int


class Dog(BaseModel):
    kind: Literal["dog"]
    age: str


@tool
def typed(
    number: float = 0,
    whole: int = 0,
    text: str = "",
    flag: bool = False,
    maybe: int | None = 1,
    either: int | str = 0,
    words: list[str] = (),
    items: list[Item] = (),
    pet: Annotated[Cat | Dog, Field(discriminator="kind")] = None,
): ...


both = pytest.mark.parametrize(
    "subject", [typed, Tool.from_schema(typed.schema)], ids=["typed", "schema"]
)


def declared(function=lambda **keywords: keywords, **parameters):
    return Tool.from_schema({"name": "t", "parameters": parameters}, function)


@both
@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("number", "30.27", 30.27),
        ("number", 3, 3),
        ("number", " －１e2 ", -100.0),
        ("whole", "12345678901234567891", 12345678901234567891),
        ("whole", 5.0, 5),
        ("text", 5, "5"),
        ("text", " [1] ", " [1] "),
        ("flag", "False", False),
        ("maybe", None, None),
        ("maybe", "null", None),
        ("either", "5", "5"),
        ("words", "a, b", ["a, b"]),
        ("words", '["a", 1, 3.10]', ["a", "1", "3.10"]),
        ("items", '[{"count": "2", "size": "Ｍ"}]', [{"count": 2, "size": "M"}]),
        ("items", {"count": 1, "size": None}, [{"count": 1}]),
        ("pet", {"kind": "Dog", "age": 3}, {"kind": "dog", "age": "3"}),
    ],
)
def test_values_are_coerced(subject, name, value, expected):
    assert json.dumps(check_arguments(subject, {name: value})) == json.dumps({name: expected})


@both
def test_an_optional_null_is_left_out_and_no_default_is_added(subject):
    assert check_arguments(subject, {"text": None, "words": None}) == {}


@both
@pytest.mark.parametrize(
    ("args", "message"),
    [
        *(
            ({"whole": value}, "whole: expected integer")
            for value in (2.5, "2.5", True, "10²", "1,000")
        ),
        *(
            ({"number": value}, "number: expected number")
            for value in ("nan", "inf", "1e999", False, "")
        ),
        ({"items": [{"count": 1, "size": "m"}]}, 'one of "S", "M"'),
        ({"flag": 2}, "flag: expected boolean, got 2"),
        ({"text": {"a": 1}}, "text: expected string"),
        ({"maybe": "many"}, "maybe: expected integer"),
        ({"words": '["a", "b'}, "words: expected array"),
        ({"items": [{"count": 1}, {}]}, r"items\[1\].count: is required"),
        ({"items": [{"count": None}]}, r"items\[0\].count: expected integer, got null"),
        ({"items": [{"count": 0}]}, r"items\[0\].count: .* 1$"),
        ({"items": [{"count": 1, "size": "XL"}]}, 'one of "S", "M"'),
        ({"whole": "a", "flag": "b"}, "whole: .*; flag: "),
    ],
)
def test_what_does_not_fit_is_named(subject, args, message):
    with pytest.raises(BadArguments, match=message):
        check_arguments(subject, args)


def test_an_unknown_argument_passes_only_if_it_can_be_taken():
    properties = {"a": {}, "b": {}}
    assert check_arguments(declared(properties=properties), {"c": 1}) == {"c": 1}
    for meant in [{"paid": {}}, {"settled": {"default": False}}]:
        with pytest.raises(BadArguments, match=r"^is_paid: unknown name"):
            check_arguments(declared(properties=meant), {"is_paid": True})
    for subject in [
        tool(lambda a=1, b=2: None, name="t"),
        declared(lambda a=1, b=2: None, properties=properties),
        declared(properties=properties, additionalProperties=False),
    ]:
        with pytest.raises(BadArguments, match=r"^c: unknown argument.* a, b$"):
            check_arguments(subject, {"c": 1})


def test_defaults_are_filled_in_at_every_depth_when_the_tool_runs():
    row = {"properties": {"tags": {"default": []}, "n": {"type": "integer", "default": "2"}}}
    rows = {"type": "array", "items": {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/row"}]}}
    properties = {"rows": rows, "absent": row, "name": {"type": "string", "default": None}}
    subject = declared(properties=properties, **{"$defs": {"row": row}})
    invoke(subject, {"rows": [{}]}, None)["rows"][0]["tags"].append("changed")
    assert invoke(subject, {"rows": [{}, {"n": 5}]}, None) == {
        "rows": [{"tags": [], "n": 2}, {"n": 5, "tags": []}]
    }


@pytest.mark.parametrize(
    ("part", "value"),
    [
        ({"type": "string", "format": "date"}, "明天"),
        ({"type": "float", "unit": "kg", "required": True}, 1.5),
        ({"type": "dict", "required": True}, {}),
        ({"type": "tuple", "items": [{"type": "int"}]}, [1, "a"]),
        ({"type": "any"}, [1]),
        ({"type": "string", "pattern": r"^\p{Han}+$"}, "晴"),
        ({"type": "string", "nullable": True}, None),
        ({"type": "array", "enum": ["a", "b"]}, ["a"]),
        ({"type": "number", "multipleOf": 0.01}, 19.99),
        ({"minimum": 0, "exclusiveMinimum": True, "maximum": "9"}, 0.5),
        ({"$ref": "#/$defs/nowhere"}, 1),
        ({"$ref": "#/properties/x"}, 1),
        ({"anyOf": [{"$ref": "#/properties/x"}, {"type": "integer"}]}, 1),
        ("string", 1),
    ],
    ids=str,
)
def test_a_loose_schema_is_tolerated(part, value):
    dialect = {"$schema": "http://json-schema.org/draft-07/schema#"}
    subject = declared(properties={"x": part, "y": {"maximum": 1}}, **dialect)
    assert check_arguments(subject, {"x": value}) == {"x": value}
    with pytest.raises(BadArguments, match="y: 2 is greater"):
        check_arguments(subject, {"x": value, "y": 2})


def test_a_deep_tagged_tree_is_coerced():
    nodes = [
        {"properties": {"of": {"$ref": "#"}, "tag": {"const": tag}}}
        for tag in ("ash", "elm", "fir", "oak")
    ]
    tree = expected = {}
    for _ in range(30):
        tree, expected = {"of": tree, "tag": "Oak"}, {"of": expected, "tag": "oak"}
    assert coerce(tree, {"anyOf": nodes}) == expected


def test_a_reference_to_another_document_is_never_read(tmp_path):
    (other := tmp_path / "other.json").write_text('{"maximum": 0}')
    assert check_arguments(declared(properties={"x": {"$ref": other.as_uri()}}), {"x": 1}) == {
        "x": 1
    }


@pytest.mark.parametrize(
    "error", [ValueError("no"), KeyError("no"), SystemExit("no"), OSError("no" * 9999)]
)
def test_a_validator_may_raise_anything(error):
    def refuse(value):
        raise error

    def take(x: Annotated[int, AfterValidator(refuse)]): ...

    with pytest.raises(BadArguments, match="no") as caught:
        check_arguments(tool(take), {"x": 1})
    assert len(str(caught.value)) <= 300


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.sampled_from(["1", "[1]", "m"]),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["count", "size", "kind"]), inner)
    ),
    max_leaves=8,
)


@both
@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(list(typed.parameters["properties"])), JSON, max_size=2))
def test_any_arguments_settle_or_get_a_short_message(subject, args):
    try:
        checked = check_arguments(subject, args)
    except BadArguments as error:
        assert len(str(error)) < 1600
        assert "http" not in str(error)
    else:
        assert json.dumps(check_arguments(subject, checked)) == json.dumps(checked)
