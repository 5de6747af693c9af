"""Every stored reply, read as a stream."""

import json
from pathlib import Path

import pytest

from react_agent.protocols.parser import PlanReader, ReactReader
from react_agent.toolkit.tool import Tool
from react_agent.toolkit.toolbox import Toolbox

DATA = Path(__file__).parents[1] / "data" / "replies"
TOOLS = Toolbox(
    map(Tool.from_schema, json.loads((DATA / "tools.json").read_text(encoding="utf-8")))
)
CASES = [
    json.loads(line)
    for file in sorted(DATA.glob("*.jsonl"))
    for line in file.read_text(encoding="utf-8").split("\n")
    if line
]
READERS = {"react": ReactReader, "json": PlanReader}
each_case = pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])


def stream(reader, text, size):
    """The reading, and the text that was shown on the way to it."""
    shown = ""
    for at in range(0, len(text), size):
        shown += reader.feed(text[at : at + size])
        if reader.ran_on:
            break
    return reader.finish(), shown


def verdict(reading, case):
    """The reading in the form of the case's `expect`, in which an `action` is the first call."""
    if calls := [{"tool": call.tool, "args": call.args} for call in reading.calls]:
        is_several = case["expect"]["type"] == "actions"
        return {"type": "actions", "calls": calls} if is_several else {"type": "action", **calls[0]}
    return {"type": "retry"} if reading.problem else {"type": "final", "answer": reading.answer}


@each_case
def test_reply_is_read_as_labelled_however_it_is_chunked(case):
    readings = []
    for size in (1, 2, 3, 7, 64, 10_000):
        reading, shown = stream(READERS[case["protocol"]](TOOLS), case["reply"], size)
        assert verdict(reading, case) == case["expect"]
        assert (reading.answer or "").startswith(shown) or "</think>" in case["reply"]
        readings.append(reading)
    assert all(reading == readings[0] for reading in readings)


@each_case
def test_a_server_that_obeys_stop_causes_no_wrong_result(case):
    reply = case["reply"].partition("\nObservation:")[0].partition("\nObservation：")[0]
    reader = READERS[case["protocol"]](TOOLS)
    reading, _ = stream(reader, reply, 5)
    assert reader.left_open or verdict(reading, case) in (case["expect"], {"type": "retry"})
