"""A question runs once however often it is sent, and takes its turn in its session."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from react_agent import Agent
from react_agent.testing import FakeModel
from tests.helpers.common import action, agent_on, answer, latest, prompt
from tests.helpers.model_server import Failure, ModelServer, Reply
from tests.helpers.serving import frames, half_asked, serving
from tests.server.test_agent import CHAT
from tests.server.test_sessions import agreeable, begin

STALL = Reply("Thought: Hm", fault="stall")


def keyed(client, key="k", **body):
    """The run as the reply, or its last event, gives it."""
    response = client.post(CHAT, json={"query": "Go"} | body, headers={"Idempotency-Key": key})
    return list(frames(response))[-1] if body.get("background") else response.json()


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize("session", [None, "a"])
def test_copies_sent_to_two_servers_at_once_are_one_run(
    either_store, pay, paid, session, background
):
    model = FakeModel([action("pay", amount=5)])
    agent = Agent(model, tools=[pay], store=either_store)
    with serving(agent) as here, serving(agent) as there, ThreadPoolExecutor(4) as pool:
        clients = [here, there] * 2
        runs = list(pool.map(lambda to: keyed(to, session=session, background=background), clients))
        (listed,) = there.get("/runs").json()["runs"]
    assert {(run["run_id"], run["status"]) for run in runs} == {
        (listed["run_id"], "needs_approval")
    }
    assert len({run["pending"]["id"] for run in runs}) == 1
    assert (len(model.requests), paid) == (1, [])


def test_a_repeat_gets_the_answer_and_another_key_or_question_is_another_run(store):
    model = agreeable()
    with serving(Agent(model, store=store)) as client:
        first = keyed(client)
        again = client.post(
            CHAT, json={"query": "Go", "stream": True}, headers={"Idempotency-Key": "k"}
        )
        assert "".join(frame["answer"] for frame in frames(again)) == "Yes."
        assert keyed(client, background=True)["run_id"] == first["run_id"]
        assert len(model.requests) == 1
        others = [keyed(client, "other"), keyed(client, query="Stay"), keyed(client, session="a")]
    assert len({run["run_id"] for run in [first, *others]}) == len(model.requests) == 4


@pytest.mark.parametrize("background", [False, True])
def test_a_repeat_resumes_a_run_that_failed_and_repeats_no_call(pay, paid, background):
    script = [action("pay", amount=5), Failure(401), answer("Paid.")]
    with (
        ModelServer(script) as model,
        serving(agent_on(model, tools=[pay], approve=True)) as client,
    ):
        runs = [keyed(client, background=background) for _ in range(2)]
    assert ([run["status"] for run in runs], paid) == (["failed", "answered"], [5])


def test_a_caller_that_hung_up_sends_again_and_is_answered():
    with ModelServer([STALL, answer("Back.")]) as model, serving(agent_on(model)) as client:
        with half_asked(client, CHAT, {"query": "Go"}, {"Idempotency-Key": "k"}):
            assert model.wait_for_request()
        assert keyed(client)["answer"] == "Back."
        assert len(client.get("/runs").json()["runs"]) == 1


def test_waiting_turns_go_in_order_and_one_is_stopped_from_another_server(either_store):
    release = threading.Event()
    with ModelServer(lambda body: release.wait(60) and answer("Yes.")) as model:
        agent = agent_on(model, store=either_store)
        with serving(agent) as here, serving(agent) as there:
            paths = [begin(here, query=query, session="a") for query in ("One", "Two", "Three")]
            last = begin(there, query="Four", session="a")
            with there.stream("GET", f"{last}/events") as response:
                seen = frames(response)
                assert next(seen)["event"] == "queued"
                assert there.post(f"{paths[1]}/stop").json()["status"] == "cancelled"
                release.set()
                assert list(seen)[-1]["status"] == "answered"
    assert [latest(each.messages) for each in model.requests] == [
        f"Question: {query}" for query in ("One", "Three", "Four")
    ]
    assert prompt(model.requests[-1]).count("Yes.") == 2


def test_an_approval_that_is_stopped_while_it_waits_its_turn_still_waits(pay, paid):
    with (
        ModelServer([action("pay", amount=5), STALL]) as model,
        serving(agent_on(model, tools=[pay])) as client,
    ):
        path = f"/runs/{keyed(client, session='a')['run_id']}"
        other = begin(client, query="Think", session="a")
        begin(client, f"{path}/approve")
        assert client.post(f"{path}/stop").json()["status"] == "needs_approval"
        client.post(f"{other}/stop")
        runs = client.get("/sessions/a?brief=true").json()["runs"]
    assert ([run["status"] for run in runs], paid) == (["needs_approval", "cancelled"], [])
