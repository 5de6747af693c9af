"""Questions, programs and large results on a real Temporal server."""

import asyncio
import threading

from react_agent import Agent, tool
from react_agent.temporal.workflow import MAX_REPLY
from react_agent.testing import FakeModel
from react_agent.tools import ask_user, run_python
from tests.helpers.cluster import serving
from tests.helpers.common import action, answer, eventually, last
from tests.temporal.test_temporal import activities, counting


def program(code):
    return action("run_python", code=code)


def numbers(count: int) -> list[int]:
    """Each takes about eight bytes."""
    return list(range(100_000, 100_000 + count))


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
    code = (
        "for name in 'abc':\n"
        "    try:\n"
        "        print(name, send(to=name))\n"
        "    except Exception:\n"
        "        print(name, 'in doubt')"
    )
    model = FakeModel([program(code), answer("Done.")])
    agent = Agent(model, tools=[run_python, send])
    batch = threading.Thread(target=one_row)
    with serving(agent, cluster):
        batch.start()
        assert eventually(lambda: "b" in calls)
    with serving(agent, cluster):
        batch.join()
    assert calls == ["a", "b", "c"] and "outcome is unknown" in one_row()["reason"]
    assert "a sent\nb in doubt\nc sent" in last(model.requests[1])


def test_a_result_stays_whole_while_it_fits_and_one_that_was_cut_says_so(cluster, one_row):
    model = FakeModel(
        [
            action("numbers", count=50_000),
            action("numbers", count=250_000),
            program("len(results[1])"),
            program("len(results[2])"),
            action("read_result", result=2, find="222222"),
            answer("Done."),
        ]
    )
    with serving(Agent(model, tools=[run_python, tool(numbers, read_only=True)]), cluster):
        assert one_row()["answer"] == "Done."
    whole, cut, searched = map(last, model.requests[3:])
    assert "50000" in whole
    assert "Error" in cut and "cut" in cut and "cut" in searched


def test_an_open_program_keeps_its_results_whole_before_any_others(cluster, one_row):
    twice = "first = numbers(count={})\nlen(first) + len(numbers(count=2)) + len(numbers(count=1))"
    model = FakeModel(
        [
            action("numbers", count=90_000),
            program(twice.format(120_000)),
            program(twice.format(250_000)),
            answer("Done."),
        ]
    )
    with serving(Agent(model, tools=[run_python, tool(numbers, read_only=True)]), cluster):
        assert one_row()["answer"] == "Done."
    fitting, too_large = map(last, model.requests[2:])
    assert "120003" in fitting
    assert "250003" not in too_large and "cut" in too_large
