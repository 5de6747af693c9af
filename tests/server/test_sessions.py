"""Sessions, verdicts and background runs, over real HTTP."""

import json
import threading

import pytest

from react_agent import Agent, Limits, Model, tool
from react_agent.errors import UsageError
from react_agent.store import in_memory
from react_agent.support.home import home
from react_agent.testing import FakeModel
from react_agent.tools import calculator, recall, remember
from tests.helpers.common import action, agent_on, answer, last, latest, prompt, using
from tests.helpers.model_server import Failure, ModelServer, Reply
from tests.helpers.serving import frames, serve_command, serving
from tests.server.test_agent import CHAT, SUM, streamed


def ask(client, query, session=None, **body):
    return client.post(CHAT, json={"query": query, "session": session} | body).json()


def names(client, **params):
    return [each["session"] for each in client.get("/sessions", params=params).json()["sessions"]]


def agreeable():
    return FakeModel(lambda messages: answer("Yes."))


def test_a_session_goes_on_with_its_calls_and_is_read_and_deleted(store):
    model = FakeModel([*SUM, *[answer("Yes.")] * 4])
    with serving(Agent(model, tools=[calculator], store=store)) as client:
        ask(client, "Six sevens?", "安@x")
        for session in ("安@x", "bob", None):
            ask(client, "Sure?", session)
        runs = client.get("/sessions/安@x").json()["runs"]
        assert [(run["query"], run["answer"]) for run in runs] == [
            ("Six sevens?", "It is 42."),
            ("Sure?", "Yes."),
        ]
        assert [run["session"] for run in client.get("/runs").json()["runs"]] == [
            None,
            "bob",
            "安@x",
            "安@x",
        ]
        assert [client.delete("/sessions/安@x").status_code for _ in range(2)] == [204, 404]
        assert client.get(f"/runs/{runs[0]['run_id']}").status_code == 404
        assert names(client) == ["bob"]
        ask(client, "Sure?", "安@x")
    assert ["6*7" in prompt(request) for request in model.requests[2:]] == [
        True,
        False,
        False,
        False,
    ]
    assert not list(home().glob("*"))


def test_sessions_are_paged_and_searched(store):
    model = FakeModel([answer(text) for text in ("One.", "A Kettle.", "Three.", "Four.")])
    with serving(Agent(model, store=store)) as client:
        for query, session in [("First", "a"), ("100%", "b"), ("北京", "c"), ("Again", "a")]:
            ask(client, query, session)
        page = client.get("/sessions?limit=2").json()
        assert [(each["title"], each["query"]) for each in page["sessions"]] == [
            ("First", "Again"),
            ("北京", "北京"),
        ]
        rest = client.get(f"/sessions?limit=1&before={page['next']}").json()
        assert ([each["session"] for each in rest["sessions"]], rest["next"]) == (["b"], None)
        for search, found in {
            "first": ["a"],
            "kettle": ["b"],
            "%": ["b"],
            "京": ["c"],
            "'": [],
        }.items():
            assert names(client, search=search) == found
        assert client.get(f"/sessions?before={2**63}").status_code == 400


def test_a_search_takes_words_in_any_order_from_any_turn_and_shows_where_they_are(store):
    long = "Far away. " * 9 + "The Kettle is blue. " + "Far away. " * 9
    model = FakeModel([answer(text) for text in ("北京今天的天气很好。", long, "上海的天气。")])
    with serving(Agent(model, store=store)) as client:
        for query, session in [("Plan a trip", "a"), ("And tea?", "a"), ("A kettle", "b")]:
            ask(client, query, session)
        for search, found in {
            "kettle": ["b", "a"],
            " TRIP  kettle ": ["a"],
            "天气\u3000北京": ["a"],
            "天气，上海": ["b"],
            "北京天气": ["a"],
            "上海kettle": ["b"],
            "trip 上海": [],
            "！": [],
            " ".join(map(str, range(1500))): [],
        }.items():
            assert names(client, search=search) == found
        page = client.get("/sessions", params={"search": "blue 北京天气 kettle"}).json()
    assert page["words"] == ["blue", "北京", "天气", "kettle"]
    assert page["sessions"][0]["matches"] == [
        "…e Kettle is blue. Far away. Far away. Far away…",
        "北京今天的天气很好。",
    ]


def test_a_brief_session_changes_with_its_runs(store, pay):
    model = FakeModel([action("pay", amount=1), action("pay", amount=2)])
    with serving(Agent(model, tools=[pay], store=store)) as client:
        path = f"/runs/{ask(client, 'Pay', 'a')['run_id']}"
        (before,) = client.get("/sessions/a?brief=true").json()["runs"]
        client.post(f"{path}/approve")
        (after,) = client.get("/sessions/a?brief=true").json()["runs"]
        assert after.items() <= client.get(path).json().items()
    assert before["status"] == after["status"] and before["version"] < after["version"]


def test_the_kind_of_a_failure_is_kept_and_exported(either_store, command, tmp_path):
    with (
        ModelServer([Failure(401), answer("Back.")]) as model,
        serving(agent_on(model, store=either_store)) as client,
    ):
        path = f"/runs/{ask(client, 'Go')['run_id']}"
        assert client.get(path).json()["failure_kind"] == "AuthError"
        export = command("runs", "export", "--store", either_store).stdout
        client.post(f"{path}/resume")
        assert client.get(path).json()["failure_kind"] is None
    command("runs", "import", "--store", tmp_path / "copy.db", stdin=export)
    with serving(Agent(FakeModel([]), store=tmp_path / "copy.db")) as client:
        assert client.get(path).json()["failure_kind"] == "AuthError"


def test_a_call_is_refused_though_its_model_is_gone_and_no_other_model_is_asked(
    tmp_path, pay, paid
):
    with ModelServer([action("pay", amount=5), answer("Not paid.")]) as model:
        agent = agent_on(model, tools=[pay], store=tmp_path / "runs.db")
        models = {"other": Model("openai:other", base_url=model.url)}
        with serving(agent, models=models) as client:
            path = f"/runs/{ask(client, 'Pay', model_name='other')['run_id']}"
        with serving(agent) as client:
            assert client.post(f"{path}/approve").status_code == 404
            run = client.post(f"{path}/refuse", json={"reason": "Too much."}).json()
            assert client.get(path).json()["has_model"] is False
        assert (run["status"], run["pending"], len(model.requests)) == ("cancelled", None, 1)
        assert [step["outcome"] for step in run["steps"]] == ["refused"]
        with serving(agent, models=models) as client:
            assert client.post(f"{path}/resume").json()["answer"] == "Not paid."
    assert "Too much." in last(model.requests[1]) and not paid


def test_in_python_too_a_refusal_is_stored_without_the_runs_model(tmp_path, pay, paid):
    helper = Agent(FakeModel([action("pay", amount=5), answer("No.")]), tools=[pay])
    agent = Agent(FakeModel([]), tools=[helper.as_tool("helper", "Pays.")], store=tmp_path / "r.db")
    with ModelServer([action("helper", task="Pay"), answer("Not paid.")]) as server:
        model = Model("openai:other", base_url=server.url)
        run_id = agent.run("Pay", model=model).run_id
        with pytest.raises(UsageError, match=r"The call is refused, but .* openai:other"):
            agent.resume(run_id, approve=False)
        assert (agent.resume(run_id, approve=True, model=model).answer, paid) == ("Not paid.", [])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        *[({"session": name}, "session: Give 1 to 200") for name in ("", "a/b", "..", "x" * 201)],
        ({"session": "a", "history": [["human", "Hi"]]}, "not both"),
        ({"session": "a", "history": [["human", "Hi"]], "background": True}, "not both"),
    ],
)
def test_a_bad_session_names_its_cause(body, cause):
    with serving(Agent(FakeModel([]))) as client:
        response = client.post(CHAT, json={"query": "?"} | body)
    assert response.status_code == 400
    assert cause in response.json()["error"]["message"]


def test_the_operators_session_of_the_same_name_is_apart(tmp_path):
    model = agreeable()
    agent = Agent(model, store=tmp_path / "runs.db")
    agent.run("A secret", session="ann")
    with serving(agent) as client:
        assert (names(client), client.get("/sessions/ann").status_code) == ([], 404)
        ask(client, "Hello", "ann")
        client.delete("/sessions/ann")
    assert "secret" not in prompt(model.requests[1])
    assert [each["content"] for each in agent.read_session("ann")] == ["A secret", "Yes."]


def test_a_server_in_another_folder_sees_nothing(tmp_path, monkeypatch, pay, paid):
    model = FakeModel([action("pay", amount=5), answer("Hi.")])
    agent = Agent(model, tools=[pay], store=tmp_path / "runs.db")
    with serving(agent) as client:
        path = f"/runs/{ask(client, 'A secret', 'ann')['run_id']}"
    monkeypatch.chdir(tmp_path)
    with serving(agent) as client:
        tries = [client.get(each) for each in (path, f"{path}/events", "/sessions/ann")]
        tries += [
            client.post(f"{path}/approve"),
            client.post(f"{path}/stop"),
            client.delete("/sessions/ann"),
        ]
        assert ({each.status_code for each in tries}, names(client), paid) == ({404}, [], [])
        ask(client, "Hello", "ann")
    assert "secret" not in prompt(model.requests[1])


def test_the_terminals_latest_chat_is_never_a_callers(command):
    with ModelServer(lambda body: answer("Yes.")) as model:
        command("chat", *using(model), stdin="Mine\n")
        with serve_command(command, *using(model)) as (_, client):
            ask(client, "Theirs", "ann")
        assert "Continuing after: Mine" in command("chat", "-c").stderr


def remembering(store):
    """An agent that remembers a question that starts with "Remember", and recalls for any other."""

    def model(messages):
        said = latest(messages)
        if said.startswith("Observation"):
            return answer(said.removeprefix("Observation: "))
        return action("remember", text=said) if "Remember" in said else action("recall")

    return Agent(FakeModel(model), tools=[remember, recall], store=store)


@pytest.mark.parametrize("shared", [False, True])
def test_callers_never_reach_the_operators_memories(tmp_path, shared):
    agent = remembering(tmp_path / "runs.db")
    agent.run("Remember the safe's code")
    with serving(agent, shared_memory=shared) as client:
        for session, wanted in [
            (None, False),
            ("a", False),
            (None, "if_allowed"),
            ("b", "if_allowed"),
        ]:
            ask(client, "Remember a plant", session, shared_memory=wanted)
            assert "safe" not in ask(client, "Recall", session, shared_memory=wanted)["answer"]
    recalled = agent.run("Recall").answer
    assert "safe" in recalled and "plant" not in recalled


def test_callers_are_apart_from_each_other(store):
    with serving(remembering(store)) as client:
        assert "no session" in ask(client, "Remember tea")["answer"]
        ask(client, "Remember tea", "a", shared_memory="if_allowed")
        recalled = [
            ask(client, "Recall", name, shared_memory="if_allowed") for name in ("a", "b", None)
        ]
        refused = client.post(CHAT, json={"query": "Recall", "shared_memory": True})
        client.delete("/sessions/a")
        recalled.append(ask(client, "Recall", "a"))
    assert ["tea" in run["answer"] for run in recalled] == [True, False, False, False]
    assert refused.status_code == 403 and "--shared-memory" in refused.text
    assert not list(home().glob("*"))


def test_callers_share_memories_if_they_ask_and_the_operator_allows_it(command):
    script = [
        action("remember", text="Ann likes tea"),
        answer("Ok."),
        *[action("recall"), answer("Ok.")] * 2,
    ]
    options = ("-t", "remember", "-t", "recall", "--shared-memory", "--no-store")
    with (
        ModelServer(script) as model,
        serve_command(command, *using(model), *options) as (_, client),
    ):
        ask(client, "Remember", "a", shared_memory=True)
        runs = [ask(client, "Recall", "b", shared_memory=True), ask(client, "Recall", "c")]
    assert ["tea" in run["steps"][0]["observation"] for run in runs] == [True, False]
    assert not list(home().glob("*"))


def test_with_no_store_the_oldest_ended_runs_are_forgotten(monkeypatch, pay):
    monkeypatch.setattr(in_memory, "_MOST_RUNS", 3)
    script = [action("pay", amount=1), Failure(401), *[answer("Yes.")] * 3]
    with ModelServer(script) as model, serving(agent_on(model, tools=[pay])) as client:
        for query in "abcde":
            ask(client, query)
        assert [run["query"] for run in client.get("/runs").json()["runs"]] == ["e", "d", "a"]


def test_a_refusal_has_a_reason_and_an_edit_is_checked(store, pay, paid):
    model = FakeModel([action("pay", amount=500), action("pay", amount=50), answer("Done.")])
    with serving(Agent(model, tools=[pay], store=store)) as client:
        path = f"/runs/{ask(client, 'Pay', 'ann')['run_id']}"
        client.post(f"{path}/refuse", json={"reason": "Too much."})
        for args in ({"amount": "lots"}, {}):
            bad = client.post(f"{path}/approve", json={"args": args})
            assert (bad.status_code, "amount" in bad.json()["error"]["message"]) == (400, True)
        assert client.get(path).json()["status"] == "needs_approval"
        done = client.post(f"{path}/approve", json={"args": {"amount": 5}}).json()
    assert "Too much." in last(model.requests[1])
    assert (paid, done["steps"][1]["args"]) == ([5], {"amount": 5})


def test_chatchats_page_gets_its_fields_with_one_frame_in_each_chunk():
    script = [*SUM, Failure(401, message="No such key"), SUM[0], SUM[0], SUM[0], answer("Hi.")]

    def shown(client):
        with client.stream("POST", CHAT, json={"query": "?", "stream": True}) as response:
            seen = [json.loads(chunk[6:-2]) for chunk in response.iter_text()]
        return [
            "".join(each.get("final_answer", "") for each in seen),
            "".join("\n\n".join(each.get("tools", [])) for each in seen),
            "".join(each.get("errorMsg", "") for each in seen),
        ]

    with (
        ModelServer(script) as model,
        serving(agent_on(model, tools=[calculator], limits=Limits(steps=2))) as client,
    ):
        steps = '\n\n    calculator {"expression": "6*7"}\n\n\n\n    calculator (ok): 42\n\n'
        assert shown(client) == ["It is 42.", steps, ""]
        assert "No such key" in shown(client)[2]
        assert "gave up" in shown(client)[2]
        assert ask(client, "?")["final_answer"] == "Hi."


def begin(client, path=CHAT, **body):
    """Begin a background run, and hang up."""
    with client.stream("POST", path, json=body | {"background": True}) as response:
        return f"/runs/{next(frames(response))['run_id']}"


def test_a_background_run_outlives_its_caller_and_is_joined(store):
    release = threading.Event()

    @tool(needs_approval=True)
    def slow() -> str:
        """Take a while."""
        release.wait(60)
        return "ready"

    script = [SUM[0], action("slow"), Reply(answer("Half"), fault="drop"), answer("Whole.")]
    with (
        ModelServer(script) as model,
        serving(agent_on(model, tools=[calculator, slow], store=store), max_runs=1) as client,
    ):
        waiting = streamed(client, query="Go", session="a", background=True)[-1]
        path = begin(client, f"/runs/{waiting['run_id']}/approve")
        assert client.post(CHAT, json={"query": "?", "background": True}).status_code == 429
        assert client.delete("/sessions/a").status_code == 409
        with client.stream("GET", f"{path}/events") as response:
            seen = frames(response)
            assert next(seen)["steps"][0]["observation"] == "42"
            assert next(seen)["tool"] == "slow"
            release.set()
            *rest, ending = seen
        kinds = [frame["event"] for frame in rest]
        assert "".join(frame["answer"] for frame in rest[kinds.index("withdrawn") :]) == "Whole."
        assert (ending["event"], ending["answer"]) == ("finished", "Whole.")
        assert list(frames(client.get(f"{path}/events"))) == [ending]


def test_a_background_run_is_stopped_and_resumed(store):
    with (
        ModelServer([Reply("Thought: Hm", fault="stall"), Failure(401), answer("Back.")]) as model,
        serving(agent_on(model, store=store)) as client,
    ):
        path = begin(client, query="Go")
        assert model.wait_for_request()
        assert [client.post(f"{path}/stop").json()["status"] for _ in range(2)] == ["cancelled"] * 2
        assert model.wait_for_hangup()
        failed = streamed(client, f"{path}/resume", background=True)[-1]
        assert (failed["event"], failed["status"], failed["error"]["code"]) == (
            "error",
            "failed",
            "model_refused",
        )
        assert client.post(f"{path}/resume").json()["answer"] == "Back."


def test_a_server_that_is_stopping_waits_for_background_runs(command):
    with ModelServer(Reply(answer("Slow but whole."), delay=0.08)) as model:
        with serve_command(command, *using(model)) as (process, client):
            path = begin(client, query="Go")
            process.terminate()
            assert (process.wait(20), process.stderr.read()) == (0, b"")
        assert "Slow but whole." in command("runs", "show", path.removeprefix("/runs/")).stdout
