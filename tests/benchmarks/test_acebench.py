"""The tool schemas and gold calls of ACEBench, where that data lies beside the checkout."""

import json
from pathlib import Path

import jsonschema
import pytest

from react_agent.toolkit.tool import Tool, check_arguments, invoke
from tests.helpers.gbnf import Llama, allows, plan_grammar, react_grammar

DATA = Path(__file__).parents[3] / "shared" / "acebench"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="ACEBench is not in ../shared/acebench")


def rows(folder, pattern="*.json"):
    paths = sorted(folder.glob(pattern))
    return {
        row["id"]: row for path in paths for row in map(json.loads, path.read_bytes().splitlines())
    }


def tools_of(row):
    return [Tool.from_schema(schema, lambda **keywords: keywords) for schema in row["function"]]


def fitting_gold_calls():
    questions = rows(DATA)
    for key, answer in rows(DATA / "possible_answer", "data_normal_*").items():
        tools = {tool.name: tool for tool in tools_of(questions[key])}
        truth = answer["ground_truth"]
        for call in truth if isinstance(truth, list) else [truth]:
            for name, args in call.items():
                if jsonschema.Draft202012Validator(tools[name].parameters).is_valid(args):
                    yield tools[name], args


def as_declared(value, schema):
    """The value as the grammar writes it: only the declared properties, the required ones first."""
    if isinstance(value, list):
        return [as_declared(item, schema.get("items", {})) for item in value]
    if not isinstance(value, dict) or not (properties := schema.get("properties")):
        return value
    names = sorted(properties, key=lambda name: name not in schema.get("required", []))
    return {name: as_declared(value[name], properties[name]) for name in names if name in value}


def test_every_schema_loads_and_gives_grammars_that_llama_cpp_accepts(tmp_path):
    llama = Llama(tmp_path)
    toolsets = {key: tools_of(row) for key, row in rows(DATA).items()}
    assert sum(map(len, toolsets.values())) == 812
    for key, tools in toolsets.items():
        assert llama.accepts(react_grammar(tools)), key
        assert llama.accepts(plan_grammar(tools)), key


def test_gold_calls_reach_their_tools_unchanged():
    calls = list(fitting_gold_calls())
    assert len(calls) == 199
    for tool, args in calls:
        assert json.dumps(check_arguments(tool, args)) == json.dumps(args), tool
        assert json.dumps(invoke(tool, args, None)) == json.dumps(args), tool


def test_the_grammar_allows_the_gold_calls():
    for tool, args in fitting_gold_calls():
        text = json.dumps(as_declared(args, tool.parameters), ensure_ascii=False)
        assert allows(
            react_grammar([tool]), f"Thought: t\nAction: {tool.name}\nAction Input: {text}"
        ), tool
