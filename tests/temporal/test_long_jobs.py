"""Questions, programs and large results on a real Temporal server."""

import asyncio
import threading

import pytest

from react_agent import Agent, tool
from react_agent.temporal.workflow import MAX_REPLY
from react_agent.testing import FakeModel
from react_agent.tools import ask_user, run_python
from tests.helpers.batches import TOOLS, questions, sent
from tests.helpers.cluster import running, serving
from tests.helpers.common import action, answer, eventually, last, using
from tests.helpers.model_server import ModelServer
from tests.temporal.test_temporal import activities, counting, on

SEND_TO_THREE = """
for name in "abc":
    try:
        print(name, send(to=name))
    except Exception:
        print(name, "in doubt")
"""


def program(code):
    return action("run_python", code=code)


@tool(read_only=True)
def fetch(size: int) -> str:
    return "x" * size


def test_a_question_waits_for_a_reply_and_no_yes_is_one(command, server, cluster, one_row):
    def signal(name, *arguments):
        server.ask(run_id, lambda handle: handle.signal(name, args=list(arguments)))

    calls = []
    asks = [action("ask_user", question=f"{name}?") for name in ("Who", "Where", "When")]
    model = FakeModel([*asks, action("send", to="a"), answer("Done.")])
    agent = Agent(model, tools=[ask_user, counting(calls, "send", needs_approval=True)])
    with serving(agent, cluster):
        row = one_row(approve=True)
        assert (row["status"], row["reason"]) == ("needs_input", "Who?")
        run_id = row["run_id"]
        resume = "resume", run_id, "--temporal", cluster.address
        signal("approve", True)
        for wrong in ([], [" "], [5], ["Bob", -1], ["x" * (MAX_REPLY + 1)]):
            signal("reply", *wrong)
        assert "Give --reply TEXT" in command(*resume, "--approve").stderr

        done = command(*resume, "--reply", "小明")
        assert done.returncode == 4 and "Question for you: Where?" in done.stderr
        signal("approve", False)
        assert one_row()["reason"] == "When?"
        signal("reply", "Today")
        assert one_row()["status"] == "needs_approval"
        signal("reply", "yes")
        assert (one_row()["status"], calls) == ("needs_approval", [])
        assert one_row(approve=True)["answer"] == "Done."
    assert "小明" in last(model.requests[1]) and "Today" in last(model.requests[3])
    assert "Today" not in last(model.requests[4])


def test_a_program_is_stepped_and_its_change_waits_for_approval(server, cluster, one_row):
    calls = []
    code = "seen = [look(to=name) for name in 'ab']\n[send(to=each) for each in seen]"
    model = FakeModel([program(code), answer("Done.")])
    look = counting(calls, "look", read_only=True)
    send = counting(calls, "send", needs_approval=True)
    with serving(Agent(model, tools=[run_python, look, send]), cluster):
        assert one_row()["reason"] == 'send {"to": "look a"}'
        row = one_row(approve=True)
    assert calls == [("look", "a"), ("look", "b"), ("send", "look a"), ("send", "look b")]
    assert row["answer"] == "Done." and "send look b" in last(model.requests[1])
    assert activities(server.history(row["run_id"])).count(("call", 1)) == 2


def test_a_worker_that_is_lost_in_a_program_repeats_no_call(cluster, one_row):
    async def send(to: str) -> str:
        calls.append(to)
        if to == "b":
            await asyncio.Event().wait()
        return "sent"

    calls = []
    model = FakeModel([program(SEND_TO_THREE), answer("Done.")])
    agent = Agent(model, tools=[run_python, send])
    batch = threading.Thread(target=one_row)
    with serving(agent, cluster):
        batch.start()
        assert eventually(lambda: "b" in calls)
    with serving(agent, cluster):
        batch.join()
    assert calls == ["a", "b", "c"] and "outcome is unknown" in one_row()["reason"]
    assert "a sent\nb in doubt\nc sent" in last(model.requests[1])


@pytest.mark.slow
def test_a_killed_worker_repeats_no_call_of_a_program(command, cluster):
    folder = command.folder
    questions(folder, "Go")
    (folder / "own.py").write_text(TOOLS)
    (folder / "hold-b").touch()
    with (
        ModelServer([program(SEND_TO_THREE), answer("Done.")]) as model,
        running(command, "batch", "in.txt", "-o", "out.csv", *on(cluster)) as batch,
    ):
        worker = "worker", *on(cluster), *using(model), "-t", "own.py:send", "-t", "run_python"
        with running(command, *worker):
            assert eventually(lambda: "b" in sent(folder), 60)
        with running(command, *worker):
            assert batch.wait(90) == 0
    assert sent(folder) == ["a", "b", "c"]
    assert "a sent to a\nb in doubt\nc sent to c" in last(model.requests[1])


def test_a_result_stays_whole_while_it_fits_and_one_that_was_cut_says_so(cluster, one_row):
    model = FakeModel(
        [
            action("fetch", size=400_000),
            action("fetch", size=1_200_000),
            program("len(results[1])"),
            program("len(results[2])"),
            action("read_result", result=2, find="y"),
            answer("Done."),
        ]
    )
    with serving(Agent(model, tools=[run_python, fetch]), cluster):
        assert one_row()["answer"] == "Done."
    whole, raised, searched = map(last, model.requests[3:])
    assert whole == "Observation: 400000"
    assert "Line 1" in raised and "cut in storage" in raised
    assert "Part of result 2 was cut in storage" in searched


def test_an_open_program_keeps_its_results_whole_before_any_others(cluster, one_row):
    code = "len(fetch(size={})) + len(fetch(size=1))"
    model = FakeModel(
        [
            action("fetch", size=700_000),
            program(code.format(900_000)),
            program(code.format(2_000_000)),
            answer("Done."),
        ]
    )
    with serving(Agent(model, tools=[run_python, fetch]), cluster):
        assert one_row()["answer"] == "Done."
    fitting, too_large = map(last, model.requests[2:])
    assert fitting == "Observation: 900001"
    assert "The result of fetch was cut in storage" in too_large
