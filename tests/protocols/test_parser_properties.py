"""What must hold of any reply."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from react_agent.protocols.parser import PlainReader, PlanReader, ReactReader, read_call
from react_agent.protocols.parser.markup import THINK_CLOSE, THINK_OPEN
from react_agent.run.reading import Call, Problem
from tests.protocols.test_parser_cases import CASES, TOOLS, stream

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)

PIECES = [
    *(
        "Thought: ",
        "Action: ",
        "Action Input: ",
        "Observation: ",
        "Final Answer: ",
        "Question: ",
        "Answer: ",
    ),
    *(
        "\nThought: ",
        "\nAction: ",
        "\nAction Input: ",
        "\nObservation: ",
        "\nFinal Answer: ",
        "\nQuestion: ",
    ),
    *(
        "思考：",
        "\n行动：",
        "\n输入：",
        "\n最终答案：",
        "\n问题：",
        "【答案】",
        "### ",
        "**",
        "> ",
        "\nObserv",
    ),
    *(
        "search",
        "get_time",
        "calculator",
        "Finish",
        "None",
        "query",
        '{"query": "x"}',
        '{"action": ',
        "query=",
    ),
    *(
        "<think>",
        "</think>",
        "<|im_end|>",
        "<|user|>",
        "</s>",
        "<tool_call>",
        "</tool_call>",
        "<arg_key>",
    ),
    *(
        "```",
        "\n```\n",
        "```json\n",
        "\n",
        "\n\n",
        "\r\n",
        " ",
        "word",
        "词",
        "1",
        "---",
        "\\u",
        "\ud83d",
    ),
    *"{}[]()\"'“”`\\,:：.<|=",
]
soup = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@st.composite
def damaged_case(draw):
    reply = draw(st.sampled_from(CASES))["reply"]
    start = draw(st.integers(0, len(reply)))
    return reply[:start] + draw(soup) + reply[draw(st.integers(start, len(reply))) :]


# `st.text` mixes in strings from whichever of our modules are loaded, so its examples would vary.
any_text = st.lists(st.characters()).map("".join)
replies = st.one_of(soup, soup.map("Final Answer: ".__add__), damaged_case(), any_text)
READERS = {
    "react": lambda thinks: ReactReader(TOOLS, thinks=thinks),
    "plan": lambda thinks: PlanReader(TOOLS, thinks=thinks),
    "plain": lambda thinks: PlainReader(thinks=thinks),
}


@pytest.mark.parametrize("protocol", READERS)
@seeded
@given(reply=replies, size=st.integers(1, 9), thinks=st.booleans())
def test_any_reply_gives_one_decision_however_it_is_chunked(protocol, reply, size, thinks):
    chunked, whole = READERS[protocol](thinks), READERS[protocol](thinks)
    reading, shown = stream(chunked, reply, size)
    assert reading == stream(whole, reply, len(reply) + 1)[0]
    assert (chunked.ran_on, chunked.left_open) == (whole.ran_on, whole.left_open)
    assert [bool(reading.calls), bool(reading.answer), bool(reading.problem)].count(True) == 1
    is_leaked_call = protocol == "plain" and reading.problem
    may_be_withdrawn = is_leaked_call or re.search(f"{THINK_OPEN}|{THINK_CLOSE}", reply)
    assert (reading.answer or "").startswith(shown) or may_be_withdrawn


@seeded
@given(arguments=replies)
def test_any_native_arguments_give_a_call_or_a_problem(arguments):
    assert isinstance(read_call(TOOLS, "search", arguments), Call | Problem)


# How a call is written: what comes before its JSON input, and what comes after.
FORMS = [
    ("Thought: Save it.\nAction: write_to_file\nAction Input: ", ""),
    ("行动：write_to_file\n行动输入：\n```json\n", "\n```"),
    ("Action: write_to_file(", ")"),
    ('I will save it.\n<tool_call>\n{"name": "write_to_file", "arguments": ', "}\n</tool_call>"),
    ('{"action": "write_to_file", "action_input": ', "}"),
    ("write_to_file\n", ""),
]
# In JSON, a backspace, a form feed or a carriage return before a word reads as LaTeX or a path.
contents = st.one_of(soup, any_text).filter(
    lambda text: not re.search(r"[\ud800-\udfff]|[\b\f\r][a-z]", text)
)


@pytest.mark.parametrize(("before", "after"), FORMS)
@settings(seeded, max_examples=25)
@given(content=contents, escaped=st.booleans(), indent=st.sampled_from([None, 1]))
def test_valid_json_is_read_exactly_and_never_runs_when_cut_off(
    before, after, content, escaped, indent
):
    args = {"filename": "a", "content": content}
    written = json.dumps(args, ensure_ascii=escaped, indent=indent)
    assert stream(ReactReader(TOOLS), before + written + after, 5)[0].calls == (
        Call("write_to_file", args),
    )
    for length in range(len(written)):
        assert stream(ReactReader(TOOLS), before + written[:length], 1000)[0].problem
        assert isinstance(read_call(TOOLS, "write_to_file", written[:length]), Problem)


@settings(seeded, max_examples=40)
@given(content=contents)
def test_a_plan_that_is_cut_off_decides_nothing(content):
    plan = json.dumps(
        {"action": {"name": "finish", "args": {"answer": f"A{content}z"}}}, ensure_ascii=False
    )
    whole = stream(PlanReader(TOOLS), plan, 5)[0]
    assert whole.answer == f"A{content}z" or whole.problem.tool in content.lower()
    assert all(
        stream(PlanReader(TOOLS), plan[:length], 1000)[0].problem for length in range(len(plan))
    )


@pytest.mark.parametrize(
    "reply",
    [
        'Action: search(query="tide tables", max_results=12)',
        "Action: search[tide tables]",
        "<tool_call>search\n<arg_key>query</arg_key>\n<arg_value>x</arg_value>\n</tool_call>",
        "<function=search>\n<parameter=query>\nx\n</parameter>\n<parameter=max_results>\n12\n</parameter>\n</function>",
        '<｜DSML｜function_calls>\n<｜DSML｜invoke name="search">\n'
        '<｜DSML｜parameter name="query" string="true">x</｜DSML｜parameter>\n</｜DSML｜invoke>',
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>search\n"
        '```json\n{"query": "x"}',
        '<|tool_call_begin|>functions.search:0<|tool_call_argument_begin|>{"query": "x"}',
        '[TOOL_CALLS]search[ARGS]{"query": "x"}',
        '✿FUNCTION✿: search\n✿ARGS✿: {"query": "x"}',
    ],
)
def test_call_syntax_and_native_markup_never_run_when_cut_off(reply):
    assert stream(ReactReader(TOOLS), reply, 3)[0].calls
    assert [
        n for n in range(3, len(reply)) if not stream(ReactReader(TOOLS), reply[:n], 3)[0].problem
    ] == []
