"""What the readers show, when they hang up, and what they report beside the decision."""

import re
from pathlib import Path

import pytest

from react_agent.protocols.parser import PlainReader, PlanReader, ReactReader, read_call
from react_agent.run.reading import Call
from react_agent.toolkit.tool import Tool
from react_agent.toolkit.toolbox import Toolbox
from tests.protocols.test_parser_cases import TOOLS, stream

STEP = 'Thought: Look.\nAction: search\nAction Input: {"query": "x"}'
PLAN = (
    '{"action": {"name": "get_time"}, '
    '"thoughts": {"reasoning": "No clock.", "speak": "One moment."}}'
)


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        (
            "Thought: Easy.\nFinal Answer: One.\n\nTwo, [3] <b>four</b>.\n",
            "One.\n\nTwo, [3] <b>four</b>.",
        ),
        ("**最终答案：** 晴。<|im_end|>", "晴。"),
        ("```\nFinal Answer: Six.\n```", "Six."),
        ("Final Answer: Six.\nQuestion: Next?\nThought: Hmm.", "Six."),
        ("Final Answer: Run:\n```sh\nls\n```\nDone.\nObserv", "Run:\n```sh\nls\n```\nDone."),
        ("<think>Final Answer: 5</think>Final Answer: Six.", "Six."),
        ("Final Answer: [1] says six.", "[1] says six."),
        ("Final Answer: [your answer here]", ""),
        ("Probably six.", ""),
        ("I know. Final Answer: Six.", ""),
        (STEP, ""),
    ],
)
def test_only_a_labelled_answer_is_shown_as_it_arrives(reply, shown):
    assert stream(ReactReader(TOOLS), reply, 1)[1] == shown


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_prompts_own_wording_is_neither_shown_nor_used(language):
    prompt = (
        Path(__file__).parents[2] / "react_agent" / "prompts" / language / "react.jinja"
    ).read_text(encoding="utf-8")
    answers = re.findall(r"(?m)^Final Answer: .+", prompt)
    calls = [f"Action: search\n{line}" for line in re.findall(r"(?m)^Action Input: .+", prompt)]
    assert answers and calls
    for reply in answers + calls:
        reading, shown = stream(ReactReader(TOOLS), reply, 1)
        assert reading.problem
        assert not shown


def test_the_thought_is_known_when_the_answer_starts():
    reader = ReactReader(TOOLS)
    assert reader.feed("Thought: Easy.\nFinal Answer: Six") == "Six"
    assert reader.thought == "Easy."


@pytest.mark.parametrize(
    ("reply", "ran_on"),
    [
        (STEP + "\nObservation: six", True),
        (STEP + "\nFinal Answer: six", True),
        (STEP + "\nThought: And the time.\nAction: get_time", True),
        ("Action: fly\nAction Input: x\n观察：好", True),
        ("Final Answer: Six.\nQuestion: Next?\nThought: Hmm.", True),
        ("Final Answer: Six.<|im_end|>\n<|im_start|>user\nMore", True),
        (
            '<tool_call>{"name": "get_time"}</tool_call>\nIt is six.\n'
            '<tool_call>{"name": "get_time"}',
            True,
        ),
        ('<tool_call>{"name": "get_time"}</tool_call>\n<tool_call>{"name": "get_time"}', False),
        (STEP + "\nAction: get_time", False),
        (STEP + "\n\n", False),
        (STEP + "\nObservation:", False),
        (STEP + "\n**Observation:** <|im_end|>", False),
        (STEP + "<|im_end|>\n<|endoftext|>", False),
        (STEP + "\nI will wait.", False),
        (f"```\n{STEP}\n```", False),
        ('Action: search\nAction Input: {"query": "x\nObservation: y', False),
        (f"<think>{STEP}\nObservation: six", False),
        ("Final Answer: Quiz.\nQuestion: Why?\nAnswer: Because.", False),
    ],
)
def test_it_hangs_up_only_when_text_goes_on_past_the_decision(reply, ran_on):
    reader = ReactReader(TOOLS)
    stream(reader, reply, 1)
    assert reader.ran_on is ran_on


def test_a_model_that_thinks_is_read_to_the_end_of_its_reasoning():
    reply = f"{STEP}\nObservation: six\nFinal Answer: Five.\n</think>\nFinal Answer: Six."
    assert stream(ReactReader(TOOLS), reply, 1)[0].calls
    reader = ReactReader(TOOLS, thinks=True)
    reading, shown = stream(reader, reply, 1)
    assert (reading.answer, shown, reading.said) == ("Six.", "Six.", "Final Answer: Six.")
    assert reader.saw_reasoning


def test_nothing_after_the_decision_is_kept():
    reading, _ = stream(ReactReader(TOOLS), f"<think>Hmm.</think>\n{STEP}\nObservation: six", 1000)
    assert (reading.said, reading.thought) == (STEP, "Look.")


@pytest.mark.parametrize(
    ("reply", "left_open"),
    [
        ('Action: search\nAction Input: {"query": "one', True),
        ("Final Answer: So:\n```\nAction: search", True),
        ("<think>Action: get_time", True),
        (STEP, False),
        (f"```\n{STEP}", False),
        ("Final Answer: It's 5\" long.", False),
    ],
)
def test_it_says_when_a_stop_word_may_have_cut_the_reply(reply, left_open):
    reader = ReactReader(TOOLS)
    stream(reader, reply, 4)
    assert reader.left_open is left_open


@pytest.mark.parametrize(
    ("reply", "kind", "tool"),
    [
        ("Thought: Hmm.", "no_decision", ""),
        ("Action: search_flights\nAction Input: Oslo", "unknown_tool", "search_flights"),
        ('Action: Search\nAction Input: {"query": "x', "cut_off", "search"),
        ("Action: search\nAction Input: {}", "bad_arguments", "search"),
        ("Action: search\nAction Input: " + '{"a": ' * 5000, "bad_arguments", "search"),
    ],
)
def test_a_problem_names_its_cause(reply, kind, tool):
    problem = stream(ReactReader(TOOLS), reply, 50)[0].problem
    assert (problem.kind, problem.tool) == (kind, tool)


def test_a_plan_gives_its_notes_and_a_second_one_is_not_waited_for():
    reader = PlanReader(TOOLS)
    reading, _ = stream(reader, f"{PLAN}\n{PLAN}", 1)
    assert (reading.thought, reading.progress, reading.said) == ("No clock.", "One moment.", PLAN)
    assert reader.ran_on


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (STEP, STEP),
        ("<think>Hmm.</think>\n\nHello there.<|im_end|>", "Hello there."),
        ("Use `</think>` to close it.", "Use `</think>` to close it."),
        ('Write <tool_call>{"name": "a"}</tool_call>', None),
        (" <|im_end|>", None),
    ],
)
def test_plain_text_is_the_answer(reply, answer):
    assert stream(PlainReader(), reply, 1)[0].answer == answer


def test_plain_text_is_shown_as_it_arrives():
    assert (
        stream(PlainReader(), "<think>Hmm.</think>\nAction: read it.", 1)[1] == "Action: read it."
    )
    assert stream(PlainReader(thinks=True), "Hmm.", 1)[1] == ""
    assert stream(PlainReader(), "<|im_start|>assistant\nHello.", 1)[1] == "Hello."


def test_native_calls_are_repaired_but_never_completed():
    assert read_call(TOOLS, "functions.Search", "{'query': 'x',}") == Call("search", {"query": "x"})
    assert read_call(TOOLS, "get_time", "") == Call("get_time", {})
    assert read_call(TOOLS, "search", '{"query": "x').kind == "cut_off"
    assert read_call(TOOLS, "fly", "{}").kind == "unknown_tool"


def test_unquoted_values_follow_the_schema():
    properties = {"code": {"type": "string"}, "ids": {"type": "array"}, "extra": {}}
    tools = Toolbox(
        [
            Tool.from_schema(
                {"name": "f", "parameters": {"type": "object", "properties": properties}}
            )
        ]
    )
    call = read_call(tools, "f", "{code: 1.50, ids: [1, 2.5, True, 007], extra: {a: null}}")
    assert call.args == {"code": "1.50", "ids": [1, 2.5, True, "007"], "extra": {"a": None}}
    for cut in ("Action: f\nAction Inp", "Action: f\nAction Input:", "Action: f("):
        assert stream(ReactReader(tools), cut, 4)[0].problem.kind == "cut_off"
