"""Calls in models' own markup: exact values, several calls, cuts, and markup that is not known."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from react_agent import Agent
from react_agent.protocols.parser import FunctionsReader, PlanReader, ReactReader
from react_agent.run.reading import Call
from react_agent.testing import FakeModel
from tests.protocols.test_parser_cases import CASES, TOOLS, stream

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40)


def read(reply, reader=ReactReader, size=1000):
    return stream(reader(TOOLS), reply, size)[0]


def tags(opening, each, closing, write=str):
    return lambda name, args: (
        opening.replace("NAME", name)
        + "".join(
            each.replace("KEY", key).replace("VALUE", write(value)) for key, value in args.items()
        )
        + closing.replace("NAME", name)
    )


def in_json(form):
    return lambda name, args: form.replace("NAME", name).replace("ARGS", json.dumps(args), 1)


WRITERS = {
    "Hermes": in_json('<tool_call>\n{"name": "NAME", "arguments": ARGS}\n</tool_call>'),
    "Kimi K2": in_json(
        "<|tool_call_begin|>functions.NAME:0<|tool_call_argument_begin|>ARGS<|tool_call_end|>"
    ),
    "gpt-oss": in_json(
        "<|channel|>commentary to=functions.NAME <|constrain|>json<|message|>ARGS<|call|>"
    ),
    "Qwen Coder": tags(
        "<function=NAME>\n", "<parameter=KEY>\nVALUE\n</parameter>\n", "</function>"
    ),
    "GLM": tags(
        "<tool_call>NAME\n", "<arg_key>KEY</arg_key><arg_value>VALUE</arg_value>\n", "</tool_call>"
    ),
    "DSML": tags(
        '<｜DSML｜invoke name="NAME">\n',
        '<｜DSML｜parameter name="KEY" string="true">VALUE</｜DSML｜parameter>\n',
        "</｜DSML｜invoke>",
    ),
    "MiniCPM": tags(
        '<function name="NAME">', '<param name="KEY"><![CDATA[VALUE]]></param>', "</function>"
    ),
    "Gemma": tags("<|tool_call>call:NAME{", 'KEY:<|"|>VALUE<|"|>,', "}<tool_call|>"),
}
each_family = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
PIECES = [
    *("</parameter>", "</arg_value>", "</param>", "</tool_call>", "<b>", "</b>", "<", ">", "&amp;"),
    *(
        "\n",
        "\n\n",
        " ",
        "\t",
        "null",
        "12",
        '"',
        "{",
        "}",
        "```",
        "\nObservation: x",
        "word",
        "词",
    ),
    *(r"\frac{1}{2}", r"\times", r"C:\new\table.txt"),
]
values = (
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join).filter("null".__ne__)
)


@each_family
@seeded
@given(content=values)
def test_a_value_comes_through_exactly_or_is_asked_for_again(write, content):
    args = {"content": content, "filename": "a"}
    reading = read(write("write_to_file", args))
    is_unclear = re.search("</(parameter|arg_value)>", content) and reading.problem
    assert is_unclear or reading.calls == (Call("write_to_file", args),)


@each_family
@pytest.mark.parametrize("reader", [ReactReader, FunctionsReader, PlanReader])
def test_calls_that_stand_together_are_one_decision(write, reader):
    calls = tuple(Call("search", {"query": query}) for query in "abc")
    reply = "\n".join(write(call.tool, call.args) for call in calls)
    invented = f"\nObservation: six\n{write('search', {'query': 'd'})}"
    assert read(reply, reader, 3).calls == read(reply + invented, reader, 3).calls == calls


@each_family
@settings(seeded, max_examples=4)
@given(content=values, preface=st.sampled_from(["", "I will save it.\n", "我来保存。"]))
def test_no_cut_of_a_call_is_an_answer_or_another_call(write, content, preface):
    reply = preface + write("write_to_file", {"filename": "a", "content": content})
    whole = read(reply).calls
    for length in range(len(preface) + 2, len(reply)):
        reading = read(reply[:length])
        assert reading.answer is None
        assert reading.calls in ((), whole)


NATIVE = [case for case in CASES if case["id"].startswith(("native", "several_calls"))]


@pytest.mark.parametrize("case", NATIVE, ids=[case["id"] for case in NATIVE])
def test_no_cut_of_a_stored_call_is_an_answer_once_it_names_its_tool(case):
    reply, calls = case["reply"], read(case["reply"]).calls
    named = reply.find(calls[0].tool) + len(calls[0].tool) if calls else len(reply)
    assert [reply[:n] for n in range(named, len(reply)) if read(reply[:n]).answer] == []


def test_a_later_call_that_cannot_run_carries_its_problem():
    first, second = read("Action: get_time\nAction: fly\nAction Input: x").calls
    assert (first.problem, second.problem.kind) == (None, "unknown_tool")


def test_a_reply_that_goes_round_in_circles_is_cut_at_32_calls():
    assert len(read('Action: search\nAction Input: {"query": "x"}\n' * 100).calls) == 32


UNKNOWN = [
    '⟦call search⟧ query="owls" ⟦/call⟧',
    "<use_tool><which>search</which><query>owls</query></use_tool>",
    'Let me look.\n@@search {"query": "owls"}@@',
    "<|act|>search<|with|>query: owls<|done|>",
    "TOOL_REQUEST: search | query=owls",
    'invoke search(query="owls")',
    '调用工具 search {"query": "猫"}',
    '{"op": "search", "payload": {"query": "owls"}}',
    '(search :query "owls")',
]


@pytest.mark.parametrize("markup", UNKNOWN)
def test_unknown_markup_that_names_a_tool_is_asked_for_again_unless_it_is_quoted_as_code(markup):
    assert read(markup).problem
    assert read(f"Final Answer: {markup}").problem
    answer = f"That model writes:\n```text\n{markup}\n```\nOurs does not."
    assert read(f"Final Answer: {answer}").answer == answer


@pytest.mark.parametrize(
    "answer",
    [
        "I used search to find it, and then the calculator.",
        'I ran search(query="owls"), which found nothing.',
        "See https://example.org/search?query=owls",
        'Search query: "owls"\n1. Owl facts',
        "Your calculator expression: 2 + 2 = 4",
        "The search (query=owls) found three",
        "已为您用天气查询工具（city：3 个）查过",
        "#search #owls",
        '<form action="/search"><input name="query"></form>',
        "| Tool | Use |\n|---|---|\n| search | Finds pages |",
        "See [search](https://example.org/search?query=owls).",
        'Qwen writes this:\n```xml\n<tool_call>{"name": "get_time"}</tool_call>\n```\n'
        "The server reads it.",
    ],
)
def test_an_answer_may_speak_of_a_tool(answer):
    assert read(answer).answer == read(f"Final Answer: {answer}").answer == answer


def test_the_model_is_told_how_to_quote_markup():
    def search(query: str) -> str:
        """Search."""

    model = FakeModel([UNKNOWN[0], "Final Answer: Owls."])
    assert Agent(model, tools=[search]).run("Owls?").answer == "Owls."
    assert "backticks" in model.requests[1].messages[-1]["content"]


@pytest.mark.parametrize(
    "text",
    [
        r"\frac{1}{2} \times \beta",
        r"C:\new\table.txt",
        r"\d+\.\w",
        r"data\report.txt",
        r"D:\reports",
        r"\rho",
    ],
)
def test_single_backslashes_that_are_no_escapes_are_kept(text):
    assert read(f'Action: search\nAction Input: {{"query": "{text}"}}').calls[0].args == {
        "query": text
    }


@pytest.mark.parametrize("text", ["progress\rdone", "Option C:\nnext line", "name\tage\rbob\t3"])
def test_valid_json_with_one_likely_reading_is_exact(text):
    assert read(f"Action: search\nAction Input: {json.dumps({'query': text})}").calls[0].args == {
        "query": text
    }


@pytest.mark.parametrize("text", [r"C:\new\notes", r"$a \ne b$", r"\alpha\nand more"])
def test_backslashes_with_two_readings_are_asked_for_again(text):
    assert (
        "backslash" in read(f'Action: search\nAction Input: {{"query": "{text}"}}').problem.detail
    )
