"""Servers that share a journal."""

import threading

import pytest

from react_agent import Agent, tool
from react_agent.server import create_app
from react_agent.testing import FakeModel
from react_agent.tools import calculator, recall, remember
from tests.helpers.common import action, agent_on, answer, prompt
from tests.helpers.model_server import ModelServer, Reply
from tests.helpers.serving import frames, hosting, serving
from tests.helpers.two_servers import TwoServers
from tests.server.test_agent import SUM
from tests.server.test_sessions import ask, begin, names


def test_two_processes_take_sessions_in_turns_and_one_is_killed(tmp_path, postgres_url):
    with TwoServers(tmp_path, postgres_url, dies_at="s5-1") as servers:
        for turn in range(3):
            servers.take_turn(12, turn)
        assert servers.check(12, 3) >= 1


def test_a_run_is_followed_and_stopped_from_another_server(either_store):
    release = threading.Event()
    slow = tool(lambda: release.wait(60) and "ready", name="slow")
    script = [action("slow"), SUM[0], Reply("Thought: Hm", fault="stall"), answer("Back.")]
    with ModelServer(script) as model:
        agent = agent_on(model, tools=[slow, calculator], store=either_store)
        with serving(agent) as here, serving(agent) as there:
            path = begin(here, query="Go", session="a")
            with there.stream("GET", f"{path}/events") as response:
                seen = frames(response)
                assert next(seen)["event"] == "started"
                assert next(each for each in seen if each["event"] == "call")["tool"] == "slow"
                release.set()
                steps = [next(seen) for _ in range(4)]
                assert [each["event"] for each in steps] == ["result", "thought", "call", "result"]
                assert model.wait_for_request(3)
                assert there.post(f"{path}/stop").json()["status"] == "cancelled"
                assert [(each["event"], each["status"]) for each in seen] == [
                    ("finished", "cancelled")
                ]
            assert there.post(f"{path}/resume").json()["answer"] == "Back."


@pytest.mark.parametrize("to_postgres", [True, False])
def test_served_sessions_go_on_after_a_move_to_another_folder(
    command, tmp_path, monkeypatch, postgres_url, pay, paid, to_postgres
):
    stores = [str(tmp_path / "runs.db"), postgres_url]
    old, new = stores if to_postgres else reversed(stores)
    script = [action("remember", text="Tea"), action("pay", amount=5), answer("Paid.")]
    model = FakeModel([*script, action("recall"), answer("Tea.")])

    def app(store):
        return create_app(
            Agent(model, tools=[pay, remember, recall], store=store), shared_memory=True
        )

    with hosting(app(old)) as client:
        run_id = ask(client, "I am Ann.", "ann", shared_memory=True)["run_id"]
    command(
        "runs", "import", "--store", new, stdin=command("runs", "export", "--store", old).stdout
    )
    monkeypatch.chdir(tmp_path)
    with hosting(app(new)) as client:
        assert client.post(f"/runs/{run_id}/approve").json()["answer"] == "Paid."
        assert "Tea" in ask(client, "Who?", "ann", shared_memory=True)["steps"][0]["observation"]
        assert "I am Ann." in prompt(model.requests[-1])
        assert (names(client), paid) == (["ann"], [5])
        assert client.delete("/sessions/ann").status_code == 204
        assert names(client) == []
