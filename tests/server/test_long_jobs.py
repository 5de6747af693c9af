"""Questions, limits, programs and diffs, over HTTP."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from react_agent import Agent, Limits, tool
from react_agent.server import create_app
from react_agent.testing import FakeModel
from react_agent.tools import ask_user, calculator, edit_file, run_python, update_plan
from tests.helpers.common import action, agent_on, answer, last
from tests.helpers.model_server import ModelServer
from tests.helpers.serving import frames, serving

CHAT = "/chat/agent_chat"
WHICH = action("ask_user", question="Which one?")


def begin(client):
    """A new run, and its address."""
    run = client.post(CHAT, json={"query": "Go"}).json()
    return run, f"/runs/{run['run_id']}"


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


def endless(**options):
    numbers = count()
    model = FakeModel(lambda seen: action("calculator", expression=f"{next(numbers)}+1"))
    return Agent(model, tools=[calculator], **options)


@pytest.mark.parametrize("mode", [{}, {"stream": True}, {"background": True}])
def test_a_question_waits_for_its_reply_across_a_restart(tmp_path, mode):
    with ModelServer([WHICH, answer("Done.")]) as model:
        options = {"tools": [ask_user], "store": tmp_path / "runs.db"}
        with serving(agent_on(model, **options)) as client:
            run, path = begin(client)
        assert (run["status"], run["answer"]) == ("needs_input", None)
        assert run["pending"]["args"] == {"question": "Which one?"}
        assert "Which one?" in run["errorMsg"]
        with serving(agent_on(model, **options)) as client:
            assert client.get(path).json()["pending"] == run["pending"]
            body = {"reply": "第二个", "pending_id": run["pending"]["id"]}
            assert client.post(f"{path}/resume", json=body | mode).status_code == 200
            assert client.get(path).json()["answer"] == "Done."
    assert "第二个" in last(model.requests[1])


def test_no_approval_answers_a_question_but_it_can_be_declined(store):
    model = FakeModel([WHICH, answer("Then I cannot.")])
    with serving(Agent(model, tools=[ask_user], approve=True, store=store)) as client:
        run, path = begin(client)
        assert refusal(client.post(f"{path}/approve")) == (409, "needs_reply")
        assert client.post(f"{path}/approve", json={"reply": "A"}).status_code == 400
        assert client.post(f"{path}/resume").json()["status"] == "needs_input"
        assert client.post(f"{path}/refuse").json()["steps"][0]["outcome"] == "refused"
    assert run["status"] == "needs_input"


def test_a_reply_sent_many_times_answers_one_question_and_approves_nothing(store, pay, paid):
    model = FakeModel([WHICH, action("ask_user", question="Sure?"), action("pay", amount=5)])
    agent = Agent(model, tools=[ask_user, pay], store=store)
    with serving(agent) as client, ThreadPoolExecutor(8) as pool:
        run, path = begin(client)
        body = {"reply": "A", "pending_id": run["pending"]["id"]}
        sent = pool.map(lambda _: client.post(f"{path}/resume", json=body), range(8))
        assert sorted(each.status_code for each in sent) == [200] + [409] * 7
        assert refusal(client.post(f"{path}/resume", json=body)) == (409, "not_waiting")
        assert client.get(path).json()["pending"]["args"] == {"question": "Sure?"}
        yes = {"reply": "Yes"}
        assert client.post(f"{path}/resume", json=yes).json()["status"] == "needs_approval"
        assert refusal(client.post(f"{path}/resume", json=yes)) == (409, "not_waiting")
    assert not paid


def test_each_going_on_grants_the_operators_limits_once_more(store):
    with serving(endless(limits=Limits(steps=2), store=store)) as client:
        run, path = begin(client)
        assert (run["status"], run["can_go_on"], len(run["steps"])) == ("gave_up", True, 2)
        greedy = {"go_on": True, "limits": {"steps": 50}, "max_steps": 50}
        for steps in (4, 6):
            run = client.post(f"{path}/resume", json=greedy).json()
            assert (run["reason"], len(run["steps"])) == ("step_limit", steps)


def test_a_resume_that_does_not_ask_to_go_on_changes_nothing_even_under_higher_limits(tmp_path):
    with serving(endless(limits=Limits(steps=1), store=tmp_path / "runs.db")) as client:
        _, path = begin(client)
        before = client.get(path).json()
    with serving(endless(limits=Limits(steps=5), store=tmp_path / "runs.db")) as client:
        assert client.post(f"{path}/resume").json()["status"] == "gave_up"
        for mode in ("stream", "background"):
            *_, ending = frames(client.post(f"{path}/resume", json={mode: True}))
            assert (ending["event"], ending["status"]) == ("finished", "gave_up")
        assert client.get(path).json() == before


def test_only_a_run_at_a_limit_goes_on(pay):
    with serving(Agent(FakeModel([action("pay", amount=5)]), tools=[pay])) as client:
        run, path = begin(client)
        refused = client.post(f"{path}/resume", json={"go_on": True})
    assert not run["can_go_on"]
    assert refusal(refused) == (409, "not_at_limit")


def test_a_stream_says_when_the_prompt_leaves_something_out():
    rows = tool(lambda: [{"id": n} for n in range(20_000)], name="rows")
    with (
        ModelServer([action("rows"), answer("Many.")]) as model,
        serving(agent_on(model, model={"context": 8192}, tools=[rows])) as client,
    ):
        seen = frames(client.post(CHAT, json={"query": "Go", "stream": True}))
    (shortened,) = [frame for frame in seen if frame["event"] == "shortened"]
    assert [shortened[name] for name in ("results", "writes", "steps", "turns")] == [[1], 0, 0, 0]


@pytest.mark.parametrize("caller", ["agent", "program", "sub-agent"])
def test_a_waiting_change_has_its_diff(tmp_path, caller):
    (tmp_path / "a.txt").write_text("one\ntwo\n")
    edit = action("edit_file", filename="a.txt", old="two", new="2")
    program = action("run_python", code="edit_file('a.txt', 'two', '2')")
    model = FakeModel([program if caller == "program" else edit])
    agent = Agent(model, tools=[edit_file, run_python], workdir=tmp_path)
    if caller == "sub-agent":
        helper = agent.as_tool("helper", "Helps.")
        agent = Agent(FakeModel([action("helper", task="Edit")]), tools=[helper])
    with serving(agent) as client:
        run, path = begin(client)
        assert client.get(path).json()["pending"] == run["pending"]
    assert run["pending"]["diff"].splitlines()[-3:] == [" one", "-two", "+2"]
    assert (tmp_path / "a.txt").read_text() == "one\ntwo\n"


def test_a_call_has_its_role_whatever_its_name_and_a_program_has_its_calls():
    script = [
        action("todo", steps=["Add"]),
        action("run_python", code="[calculator(f'{n}+1') for n in (1, 2)]"),
        answer("Done."),
    ]
    tools = [tool(update_plan, name="todo"), run_python, calculator]
    with serving(Agent(FakeModel(script), tools=tools)) as client:
        seen = list(frames(client.post(CHAT, json={"query": "Go", "stream": True})))
        steps = client.get(f"/runs/{seen[0]['run_id']}").json()["steps"]
    roles = [frame["role"] for frame in seen if frame["event"] == "call"]
    assert roles == ["plan", "program", None, None]
    assert [step["role"] for step in steps] == ["plan", "program"]
    assert [call["observation"] for call in steps[1]["calls"]] == ["2", "3"]


def test_the_openapi_description_has_the_fields_that_are_sent():
    agent = Agent(FakeModel([WHICH]), tools=[ask_user])
    schemas = create_app(agent).openapi()["components"]["schemas"]
    with serving(agent) as client:
        run, _ = begin(client)
    assert {"reply", "go_on"} <= schemas["ResumeRequest"]["properties"].keys()
    assert schemas["RunBody"]["properties"].keys() <= run.keys()
    assert schemas["Pending"]["properties"].keys() == {*run["pending"], "reason"}
