import json
import re

import jsonschema
import pytest

from react_agent import Agent
from react_agent.errors import UsageError
from react_agent.testing import FakeModel
from react_agent.toolkit.tool import Tool
from react_agent.tools import calculator, get_time
from tests.helpers.gbnf import Llama, allows, plan_grammar, react_grammar

ODD = '天气 "\\] ::= # 😀'
RICH = {
    "type": "object",
    "properties": {
        "note": {"type": ["string", "null"], "maxLength": 3},
        ODD: {"enum": ["晴", 'a"\n\\', 1, None, [2]]},
        "count": {"type": "integer", "minimum": 0},
        "tree": {"$ref": "#/$defs/tree"},
        "pair": {
            "type": "array",
            "prefixItems": [{"const": "x"}, {"type": "number"}],
            "maxItems": 2,
        },
        "flags": {"type": "array", "items": {"type": "boolean"}, "minItems": 2, "maxItems": 3},
        "either": {
            "anyOf": [
                {"type": "boolean"},
                {"additionalProperties": {"type": "null"}, "type": "object"},
            ]
        },
    },
    "required": ["count", ODD],
    "$defs": {
        "tree": {
            "type": "object",
            "properties": {"a": {"type": "null"}, "b": {"$ref": "#/$defs/tree"}},
        }
    },
}
STRANGE = [
    *(
        {"type": "any"},
        {"type": 5},
        True,
        None,
        {"enum": []},
        {"anyOf": []},
        {"allOf": [{"$ref": "#/x"}]},
    ),
    *({"$ref": "#/nowhere"}, {"$ref": "other.json"}, {"$ref": "#/properties/x"}, {"$ref": "#"}),
    {"anyOf": [{"$ref": "#/properties/x"}, {"type": "object"}]},
    {"type": "dict", "properties": [], "required": "x"},
    {"type": ["string", "object"], "minLength": 10**9, "maxLength": "3"},
    {"enum": ["\ud800", "\0", {}]},
]


def make(parameters, name="t"):
    return Tool.from_schema({"name": name, "parameters": parameters})


def action(name, args):
    return f"Thought: 想想\nAction: {name}\nAction Input: {json.dumps(args, ensure_ascii=False)}"


def plan(name, args, speak=""):
    thoughts = {"plan": "p", "criticism": "c", "speak": speak, "reasoning": "r"}
    return json.dumps(
        {"thoughts": thoughts, "action": {"name": name, "args": args}, "observation": ""}
    )


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return Llama(tmp_path_factory.mktemp("llama"))


def test_a_reply_is_one_thought_and_one_decision():
    grammar = react_grammar([calculator, get_time])
    call = action("calculator", {"expression": "1+1"})
    assert allows(grammar, call)
    assert allows(grammar, action("get_time", {}))
    assert allows(grammar, "Thought: Done.\nFinal Answer: 两\nlines")
    for wrong in [
        call + "\nObservation: 2",
        action("calculator", {}),
        action("get_time", {"expression": "1"}),
        action("search", {}),
        "Final Answer: 2",
        "Thought: a\nb\nFinal Answer: 2",
        "Thought: a\nFinal Answer:  ",
        f"Thought: {'a' * 401}\nFinal Answer: 2",
    ]:
        assert not allows(grammar, wrong), wrong


@pytest.mark.parametrize("between", ["\n\n", "\nAction: None\n", "\n\nAction: None\n"])
def test_a_model_that_finds_no_fitting_tool_is_not_made_to_call_one(between):
    reply = f"Thought: No tool translates.{between}Final Answer: Bonjour."
    assert allows(react_grammar([get_time]), reply)
    assert not allows(react_grammar([get_time], may_answer=False), reply)
    result = Agent(FakeModel([reply]), tools=[get_time]).run("Put hello into French.")
    assert result.answer == "Bonjour." and not result.steps


def test_an_answer_or_an_action_can_be_forced():
    answer, call = "Thought: a\nFinal Answer: b", action("get_time", {})
    only_call, only_answer = react_grammar([get_time], may_answer=False), react_grammar([])
    assert [allows(only_call, call), allows(only_call, answer)] == [True, False]
    assert [allows(only_answer, call), allows(only_answer, answer)] == [False, True]
    with pytest.raises(UsageError, match="no tools"):
        react_grammar([], may_answer=False)


def test_a_plan_holds_an_action_or_finish():
    grammar, finish = plan_grammar([calculator]), plan("finish", {"answer": "😀" * 300})
    assert allows(grammar, plan("calculator", {"expression": "1"}))
    assert allows(grammar, finish)
    assert not allows(grammar, plan("finish", {"answer": ""}))
    assert not allows(grammar, plan("finish", {"answer": "a"}, speak="a" * 201))
    assert not allows(plan_grammar([calculator], may_answer=False), finish)


@pytest.mark.parametrize(
    ("more", "fits"),
    [
        ({}, True),
        ({"note": None, "tree": {"b": {"a": None, "b": {}}}, "pair": ["x", -1.5e-07]}, True),
        ({"flags": [True, False], "either": {"k": None}}, True),
        ({"flags": [True]}, False),
        ({"flags": [True] * 4}, False),
        ({"note": "long"}, False),
        ({"count": -1}, False),
        ({"count": 10**30}, False),
        ({"tree": {"c": 1}}, False),
        ({ODD: "雨"}, False),
    ],
)
def test_arguments_follow_the_schema(more, fits):
    assert (
        allows(react_grammar([make(RICH, ODD)]), action(ODD, {ODD: "晴", "count": 1} | more))
        is fits
    )


@pytest.mark.parametrize("part", STRANGE, ids=ascii)
def test_strange_schemas_still_give_a_grammar(llama, part):
    grammar = react_grammar([make({"properties": {"x": part}})])
    assert llama.accepts(grammar)
    assert allows(grammar, action("t", {"x": {}}))


def test_size_is_linear_in_the_schema(llama):
    def grammar(size):
        # Each definition uses the next one twice, and everything is optional.
        links = [{"$ref": f"#/$defs/d{index}"} for index in range(size + 1)]
        defs = {
            f"d{index}": {"properties": dict.fromkeys("ab", links[index + 1])}
            for index in range(size)
        }
        return react_grammar(
            [make({"properties": dict(zip(defs, links, strict=False)), "$defs": defs})]
        )

    assert len(grammar(1000)) < 12 * len(grammar(100))
    assert llama.accepts(grammar(1000))


def test_llama_cpp_refuses_a_broken_grammar(llama):
    grammar = react_grammar([calculator])
    assert llama.accepts(grammar)
    assert not llama.accepts(grammar.replace("\nhex ::=", "\nhexes ::="))
    assert not llama.accepts(grammar.replace('"Thought: "', '"Thought: '))


def test_whatever_a_random_model_writes_is_a_fitting_call(llama):
    grammar = react_grammar([make(RICH, ODD)], may_answer=False)
    replies = [reply for seed in range(25) if (reply := llama.sample(grammar, seed))]
    assert len(replies) > 15
    for reply in replies:
        thought, name, args = re.fullmatch(r"(.+)\n\n?(.+)\n(.+)", reply).groups()
        assert thought.startswith("Thought: ")
        assert name == f"Action: {ODD}"
        jsonschema.validate(json.loads(args.removeprefix("Action Input: ")), RICH)


def test_whatever_a_random_model_writes_is_a_fitting_plan(llama):
    grammar = plan_grammar([make(RICH, ODD)])
    plans = [json.loads(reply) for seed in range(15) if (reply := llama.sample(grammar, seed))]
    schemas = {ODD: RICH, "finish": {"required": ["answer"]}}
    assert {each["action"]["name"] for each in plans} == schemas.keys()
    for each in plans:
        assert list(each["thoughts"]) == ["plan", "criticism", "speak", "reasoning"]
        jsonschema.validate(each["action"]["args"], schemas[each["action"]["name"]])
