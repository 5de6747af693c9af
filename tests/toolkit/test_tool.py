from __future__ import annotations

import asyncio
import dataclasses
import enum
import functools
import json
import math
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal, NotRequired, TypedDict

import numpy
import pytest
from pydantic import BaseModel, ConfigDict, Field

from react_agent import tools
from react_agent.cli.loading import BUILT_IN
from react_agent.errors import ToolError, UsageError
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.observation import as_text
from react_agent.toolkit.schema import BadArguments
from react_agent.toolkit.tool import (
    Tool,
    asks_approval,
    check_arguments,
    invoke,
    is_async,
    schema_in,
    tool,
)
from react_agent.toolkit.toolbox import Toolbox
from react_agent.tools import calculator, get_time

CONTEXT = object()


class Unit(enum.Enum):
    C = "celsius"
    F = "fahrenheit"


class Book(BaseModel):
    model_config = ConfigDict(strict=True)
    title: str
    printed: date = date(2000, 1, 1)


class Node(BaseModel):
    book: Book | None = None
    children: list[Node] = []


class Folder(TypedDict):
    size: int
    inside: NotRequired[list[Folder]]


@dataclasses.dataclass
class Point:
    x: float
    y: float = 0


class Shop:
    """A shop."""

    def price(self, item: str, currency: str = "CNY"):
        """Look up a price."""
        return item, currency

    async def __call__(self, item: str):
        return item


def call(target, **args):
    made = target if isinstance(target, Tool) else tool(target)
    return invoke(made, check_arguments(made, args), CONTEXT)


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    city: 城市\n        名称\n\nReturns:\n    Text.",
        "Parameters\n----------\ncity : str\n    城市 名称",
        ":param city: 城市 名称\n:returns: Text.",
    ],
)
def test_the_schema_comes_from_the_signature_and_the_docstring(section):
    def weather(city: str, context: ToolContext, unit: Unit = Unit.C):
        return city

    weather.__doc__ = f"\nTell the weather.\n\nToday's only.\n\n{section}"
    made = tool(name="天气查询工具")(weather)
    assert made.schema == {
        "name": "天气查询工具",
        "description": "Tell the weather.\n\nToday's only.",
        "parameters": {
            "type": "object",
            "properties": {
                "city": {"type": "string", "description": "城市 名称"},
                "unit": {"type": "string", "enum": ["celsius", "fahrenheit"], "default": "celsius"},
            },
            "required": ["city"],
        },
    }
    assert made("北京", None) == "北京"


def test_a_tool_is_immutable():
    with pytest.raises(AttributeError):
        calculator.name = "other"
    calculator.schema["parameters"]["properties"].clear()
    assert calculator.parameters["properties"]


def test_the_function_gets_real_instances():
    class Local(BaseModel):
        n: int

    def take(
        book: Book,
        at: Point,
        unit: Unit,
        folder: Folder | None,
        pair: tuple[int, str],
        local: Local,
    ):
        return book, at, unit, folder, pair, local

    assert call(
        take,
        book={"title": 1984, "printed": "1949-06-08"},
        at='{"x": "1.5"}',
        unit="Celsius",
        folder={"size": "1", "inside": {"size": 2}},
        pair=["1", 2],
        local={"n": 1},
    ) == (
        Book(title="1984", printed=date(1949, 6, 8)),
        Point(1.5),
        Unit.C,
        {"size": 1, "inside": [{"size": 2}]},
        (1, "2"),
        Local(n=1),
    )


def test_titles_go_and_only_recursive_references_stay():
    def take(tree: Node, title: dict[str, str] = {"title": "kept"}): ...  # noqa: B006

    parameters = tool(take).parameters
    assert list(parameters["$defs"]) == ["Node"]
    assert parameters["properties"]["title"]["default"] == {"title": "kept"}
    book = parameters["$defs"]["Node"]["properties"]["book"]["anyOf"][0]
    assert book["properties"]["title"] == {"type": "string"}
    assert json.dumps(parameters).count('"title"') == 4


def test_any_parameter_name_and_kind_works():
    def take(json, /, schema: int, model_name: str, _x: bool, *, model_config=None, **more: int):
        return json, schema, model_name, _x, model_config, more

    args = {
        "json": [1],
        "schema": "2",
        "model_name": "m",
        "_x": "true",
        "model_config": 3,
        "other": "4",
    }
    assert call(take, **args) == ([1], 2, "m", True, 3, {"other": 4})


def test_defaults_are_the_functions_own():
    log, missing = [], object()

    def take(
        to=log,
        mark=missing,
        top: float = math.inf,
        n: int = Field(3, gt=0),
        from_: str = Field("", alias="from"),
    ):
        return to, mark, top, n, from_

    assert call(take, **{"from": "a"}) == (log, missing, math.inf, 3, "a")
    assert call(take)[0] is log


def test_methods_partials_objects_and_wrappers():
    @functools.wraps(Shop().price)
    def wrapper(*args, **kwargs):
        return Shop().price(*args, **kwargs)

    assert call(Shop().price, item="tea") == call(wrapper, item="tea") == ("tea", "CNY")
    bound = tool(functools.partial(Shop().price, currency="EUR"))
    assert (bound.name, bound.description, is_async(bound)) == ("price", "Look up a price.", False)
    assert "EUR" not in json.dumps(bound.schema)
    assert call(bound, item="tea") == ("tea", "EUR")
    shop = tool(Shop())
    assert (shop.name, shop.description, is_async(shop)) == ("Shop", "A shop.", True)
    assert asyncio.run(call(shop, item="tea")) == "tea"


def test_the_context_is_filled_in_and_cannot_be_given():
    def take(context: ToolContext | None = None, **more):
        return context

    assert call(take) is CONTEXT
    assert call(Tool.from_schema({"name": "t"}, take)) is CONTEXT
    with pytest.raises(BadArguments, match="context: unknown"):
        call(take, context="mine")


def test_args_schema_replaces_the_signature():
    def whole(book: Book):
        return book

    def fields(title, printed):
        return title, printed

    assert call(tool(whole, args_schema=Book), title="a") == Book(title="a")
    assert call(tool(fields, args_schema=Book), title="a") == ("a", date(2000, 1, 1))
    schema = {"properties": {"title": {"type": "string"}, "printed": {"default": 1}}}
    assert call(tool(fields, args_schema=schema), title=5) == ("5", 1)


def test_a_tool_can_be_given_other_options():
    changed = tool(calculator, name="sums", return_direct=True)
    assert (changed.name, changed.return_direct, changed.idempotent) == ("sums", True, True)
    assert changed.parameters == calculator.parameters
    assert call(changed, expression="1+1") == "2"


def variadic(*numbers: int): ...
def opaque(shop: Shop): ...
def unresolved(thing: Nowhere): ...  # noqa: F821
def fine(mode: Annotated[Literal["a", "b"], Field(description="How.")] = "a") -> Nowhere: ...  # noqa: F821


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda: tool(lambda x: x), 'name="'),
        (lambda: tool(fine, name="a\nb"), "one-line"),
        (lambda: tool(fine, name=""), "one-line"),
        (lambda: tool("name"), "needs a function"),
        (lambda: tool(fine, aproval=True), "no option aproval"),
        (lambda: tool(fine, needs_approval=Shop()), "async"),
        (lambda: tool(fine, args_schema=Book), "fields of Book"),
        (lambda: tool(fine, args_schema=int), "pydantic model"),
        (lambda: tool(variadic), r"\*numbers"),
        (lambda: tool(opaque), "Shop"),
        (lambda: tool(unresolved), "Nowhere"),
        (lambda: tool(Shop.price), "instance"),
        (lambda: Tool.from_schema({"description": "d"}), '"name"'),
        (lambda: Tool.from_schema({"name": "t", "parameters": {"type": "string"}}), '"object"'),
        (lambda: Tool.from_schema({"name": "t", "parameters": {"default": {1}}}), "JSON data"),
        (lambda: Toolbox([fine, fine]), "Two tools are named fine"),
        (lambda: Toolbox(["calculator"]), "not a tool"),
        (lambda: Toolbox(calculator), "list of tools"),
        (lambda: Toolbox(Tool.from_schema({"name": f"t{n}"}) for n in range(5001)), "5,000"),
    ],
)
def test_bad_definitions_say_how_to_fix_them(define, message):
    with pytest.raises(UsageError, match=message):
        define()


@pytest.mark.parametrize("key", ["parameters", "arguments", "inputSchema", "input_schema"])
def test_from_schema_reads_each_vendors_shape(key):
    parameters = tool(fine).parameters
    made = Tool.from_schema(
        {"type": "function", "function": {"name": "t", key: parameters}}, repeatable=True
    )
    assert made.schema == {"name": "t", "description": "", "parameters": parameters}
    assert made.repeatable
    with pytest.raises(ToolError, match="without a function"):
        call(made)


def test_approval_may_depend_on_the_call():
    def asks(judge, **args):
        return asks_approval(tool(Shop().price, needs_approval=judge), args, CONTEXT)

    def with_context(context: ToolContext, **args):
        return context is not CONTEXT or args != {"item": "tea", "currency": "CNY"}

    assert [asks(True, item="tea"), asks(False, item="tea")] == [True, False]
    assert [asks(lambda item: item == "gold", item=item) for item in ("gold", "tea")] == [
        True,
        False,
    ]
    assert not asks(with_context, item="tea")
    assert asks(lambda item: 1 / 0, item="tea")


def test_a_real_name_beats_an_alias():
    assert Toolbox([calculator]).names == {"calculator": calculator, "计算器工具": calculator}
    mine = tool(fine, name="计算器工具")
    box = Toolbox([mine, calculator, fine])
    assert box.names["计算器工具"] is mine
    assert (len(box), [each.name for each in box]) == (3, ["计算器工具", "calculator", "fine"])


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_ins_are_described_in_both_languages(name):
    english, chinese = schema_in(getattr(tools, name), "en"), schema_in(getattr(tools, name), "zh")
    assert english == getattr(tools, name).schema
    assert english["description"] and english["description"] != chinese["description"]
    assert not any(
        part["description"].isascii() for part in chinese["parameters"]["properties"].values()
    )


def test_a_tool_that_takes_nothing_ignores_filler():
    assert check_arguments(get_time, {"input": "None"}) == {}
    assert check_arguments(Tool.from_schema({"name": "t", "parameters": None}), {"a": 1}) == {}
    assert (
        check_arguments(
            Tool.from_schema({"name": "t", "parameters": {"type": "object"}}, lambda: 1), {"a": 1}
        )
        == {}
    )


class Unprintable:
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize(
    ("result", "text"),
    [
        ('"晴"\n', '"晴"\n'),
        ({"天": [1.5, None, True], 2: (Unit.C,)}, '{"天": [1.5, null, true], "2": ["celsius"]}'),
        (Book(title="书"), '{"title": "书", "printed": "2000-01-01"}'),
        ([Point(1, 2)], '[{"x": 1, "y": 2}]'),
        (date(2024, 2, 29), "2024-02-29"),
        (Decimal("0.10"), "0.10"),
        (2**70, str(2**70)),
        (numpy.arange(3), "[0, 1, 2]"),
        (None, "Done."),
        ("晴".encode(), "晴"),
        (b"\xff\0", "<2 bytes of binary data>"),
        ("a\ud800", "a\ufffd"),
        (["a\ud800"], '["a\ufffd"]'),
        (ValueError("why"), "why"),
        (Unprintable(), "<Unprintable>"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_results_become_text(result, text):
    assert as_text(result) == text


def test_a_tool_that_only_reads_is_idempotent():
    reads = tool(lambda: "7", name="stock", read_only=True)
    declared = Tool.from_schema({"name": "stock", "parameters": {}}, lambda: "7", read_only=True)
    copies = reads, declared, tool(reads, name="copy"), tool(reads, read_only=False)
    assert [(each.read_only, each.idempotent) for each in copies] == [(True, True)] * 3 + [
        (False, False)
    ]
