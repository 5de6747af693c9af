"""However a server cuts up native calls, none is lost and none runs without its arguments."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from react_agent import Agent, tool
from react_agent.testing import FakeModel
from tests.helpers.common import agent_on
from tests.helpers.model_server import DONE, ModelServer, Raw, delta

A, B = '{"folder": "a"}', '{"folder": "b"}'
LIST_A, LIST_B = ("list_files", {"folder": "a"}), ("list_files", {"folder": "b"})
CLEAR_A, CLEAR_B = ("clear", {"folder": "a"}), ("clear", {"folder": "b"})


@tool(read_only=True)
def list_files(folder: str = ".") -> str:
    """List a folder."""
    return "notes.txt"


def clear(folder: str = ".") -> str:
    """Empty a folder."""
    return "Done."


def now() -> str:
    """Tell the time."""
    return "Noon."


def piece(name=None, arguments=None, **fields):
    return delta(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def markup(name, arguments):
    return delta(f'<tool_call>\n{{"name": "{name}", "arguments": {arguments}}}\n</tool_call>\n')


def run(frames):
    """The calls that ran, and the request that followed."""
    with ModelServer([Raw([*frames, delta(finish="tool_calls"), DONE]), "Done."]) as server:
        result = agent_on(server, tools=[list_files, clear, now], protocol="functions").run("?")
    return [(step.tool, step.args) for step in result.steps], server.requests[1]


ONE_CALL = {
    "{} first": [
        piece("clear", "{}", index=0, id="x"),
        piece(None, A[:5], index=0),
        piece(None, A[5:], index=0),
    ],
    "{} first, with the name again": [piece("clear", "{}", id="x"), piece("clear", A, id="x")],
    "{} first, with no index or id": [piece("clear", {}), piece("clear", A)],
    "{} first, then loose JSON": [
        piece("clear", "{ }", index=0),
        piece(None, "{'folder': 'a'}", index=0),
    ],
    "null first": [piece("clear", "null", index=0), piece(None, A, index=0)],
    "{} last": [piece("clear", A, index=0), piece(None, "{}", index=0)],
    "repeated whole": [piece("clear", A, index=0, id="x"), piece("clear", A, index=0, id="x")],
    "a new id on each piece": [
        piece("clear", A[:5], index=0, id="x"),
        piece(None, A[5:], index=0, id="y"),
    ],
    "a name in pieces": [piece("cl", index=0, id="x"), piece("ear", A, index=0)],
    "the index only once": [piece("clear", A[:5], index=0), piece(None, A[5:])],
    "a stray bracket": [piece("clear", A + "}", index=0)],
    "an empty entry": [
        piece("clear", A, index=0),
        delta(tool_calls=[{"index": 1, "id": "", "type": "function"}]),
    ],
    "legacy": [delta(function_call={"name": "clear"}), delta(function_call={"arguments": A})],
    "JSON in the text": [delta(A), piece("clear", "", index=0)],
    "JSON in the text, later": [piece("clear", "{}", index=0), delta(A[:5]), delta(A[5:])],
    "fenced JSON after prose": [
        delta(f"I will do it.\n```json\n{A}\n```"),
        piece("clear", "{}", index=0),
    ],
    "JSON after reasoning": [delta(f"<think>Not {B}.</think>{A}"), piece("clear", "{}", index=0)],
    "markup in the text": [markup("clear", A), piece("clear", "{}", index=0)],
    "markup and the same call": [markup("clear", A), piece("clear", A, index=0)],
    "markup that disagrees on a change": [markup("clear", B), piece("clear", A, index=0)],
    "text that runs on": [
        piece("clear", index=0),
        delta("Action: now\nAction Input: {}\nObservation: Noon.\nFinal Answer: Done."),
        piece(None, A, index=0),
    ],
}


@pytest.mark.parametrize("case", ONE_CALL)
def test_one_call(case):
    assert [call for call in run(ONE_CALL[case])[0] if call[0] == "clear"] == [CLEAR_A]


def both(**fields):
    return [{**fields, "function": {"name": "clear", "arguments": each}} for each in (A, B)]


TWO_CALLS = {
    "interleaved": [
        piece("clear", A[:5], index=0),
        piece("clear", B, index=1),
        piece(None, A[5:], index=0),
    ],
    "interleaved by id": [
        piece("clear", A[:5], id="x"),
        piece("clear", B, id="y"),
        piece(None, A[5:], id="x"),
    ],
    "one index, new ids": [piece("clear", A, index=0, id="x"), piece("clear", B, index=0, id="y")],
    "one index, no ids": [
        piece("clear", A, index=0),
        piece("clear", index=0),
        piece(None, B, index=0),
    ],
    "one index, one id": [piece("clear", A, index=0, id="x"), piece("clear", B, index=0, id="x")],
    "one id": [piece("clear", A, index=0, id="x"), piece("clear", B, index=1, id="x")],
    "the name only once": [piece("clear", A + B, index=0, id="x")],
    "no index or id": [piece("clear", A[:5]), piece(None, A[5:]), piece("clear", B)],
    "one frame": [delta(tool_calls=both())],
    "one frame, one index": [delta(tool_calls=both(index=0))],
    "{} before each": [piece("clear", part, index=0) for part in ("{}", A, "{}", B)],
    "JSON in the text": [delta(f"{A}\n{B}"), piece("clear", index=0), piece("clear", index=1)],
}


@pytest.mark.parametrize("case", TWO_CALLS)
def test_two_calls(case):
    calls, request = run(TWO_CALLS[case])
    assert calls == [CLEAR_A, CLEAR_B]
    assert (
        len({message["tool_call_id"] for message in request.messages if message["role"] == "tool"})
        == 2
    )


@pytest.mark.parametrize(
    ("frames", "calls"),
    [
        ([piece("list_files", A, index=0), piece("clear", B, index=0)], [LIST_A, CLEAR_B]),
        ([piece("now", index=0), piece("clear", B, index=0)], [("now", {}), CLEAR_B]),
        ([piece("clear", "{}", index=0), piece("clear", B, index=1)], [("clear", {}), CLEAR_B]),
        ([markup("list_files", B), piece("list_files", A, index=0)], [LIST_A, LIST_B]),
        ([markup("clear", B), piece("now", "{}", index=0)], [("now", {}), CLEAR_B]),
        (
            [delta("I will look in the folder."), piece("list_files", "{}", index=0)],
            [("list_files", {})],
        ),
        ([delta(f"I was given {A}"), piece("now", "{}", index=0)], [("now", {})]),
    ],
)
def test_calls_of_several_tools_and_calls_that_need_no_arguments(frames, calls):
    assert run(frames)[0] == calls


@pytest.mark.parametrize(
    ("frames", "calls"),
    [
        ([delta('{"folder": "a'), piece("clear", "{}", index=0)], []),
        ([delta(f"Not {A}, I think."), piece("clear", "{}", index=0)], []),
        ([delta("<item name='folder'>a</item>"), piece("clear", "{}", index=0)], []),
        ([piece("clear", "{}", index=0), piece(None, '{"folder": "a', index=0)], []),
        ([piece("clear", index=0), piece(None, A, index=1)], []),
        ([piece("clear", A + B[:-3], index=0)], [CLEAR_A]),
        ([delta(A + B), piece("clear", index=0)], [CLEAR_A]),
    ],
)
def test_the_model_is_told_of_arguments_that_could_not_be_placed(frames, calls):
    ran, request = run(frames)
    assert ran == calls
    assert len([message for message in request.messages if message["role"] == "tool"]) > len(calls)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text('a{}",\\ '), min_size=1, max_size=3, unique=True))
def test_braces_inside_values_do_not_split_a_call(folders):
    arguments = "{}".join(json.dumps({"folder": f"x{folder}x"}) for folder in folders)
    model = FakeModel(
        {"tool_calls": [{"function": {"name": "clear", "arguments": "{}" + arguments}}]}
    )
    decision = Agent(model, tools=[clear], protocol="functions").decide("?")
    assert [call.args["folder"] for call in decision.calls] == [f"x{folder}x" for folder in folders]
