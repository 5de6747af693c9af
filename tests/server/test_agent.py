"""The agent's routes, over real HTTP on both sides."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi import FastAPI

from react_agent import Agent, Limits, Model, tool
from react_agent.server import create_app
from react_agent.testing import FakeModel
from react_agent.tools import calculator
from tests.helpers.common import action, agent_on, answer, eventually, last, prompt
from tests.helpers.model_server import Failure, ModelServer, Reply
from tests.helpers.serving import frames, half_asked, hosting, serving

CHAT = "/chat/agent_chat"
SUM = [action("calculator", expression="6*7"), answer("It is 42.")]


def streamed(client, path=CHAT, **body):
    return list(frames(client.post(path, json=body | {"stream": True})))


def test_only_the_query_is_needed_and_unknown_fields_are_ignored():
    with ModelServer(SUM) as model, serving(agent_on(model, tools=[calculator])) as client:
        ignored = {"prompt_name": "default", "base_url": "http://127.0.0.1:1", "tools": ["shell"]}
        body = client.post(CHAT, json={"query": "6*7?"} | ignored).json()
    assert (body["answer"], body["status"], len(body["run_id"])) == ("It is 42.", "answered", 16)
    assert body["steps"][0]["observation"] == "42"
    assert "shell" not in prompt(model.requests[0])


def test_a_stream_has_steps_apart_from_the_answer():
    script = [
        f"I guess 41.\n{SUM[0]}\nObservation: 41\nFinal Answer: 41",
        answer("四十二\u2028\n\nyes"),
    ]
    with (
        ModelServer(script, chunk_size=1) as model,
        serving(agent_on(model, tools=[calculator])) as client,
    ):
        seen = streamed(client, query="6*7?")
    assert "".join(frame["answer"] for frame in seen) == "四十二\u2028\n\nyes"
    kinds = [frame["event"] for frame in seen]
    assert [kind for kind in kinds if kind != "answer"] == [
        "started",
        "thought",
        "call",
        "result",
        "thought",
        "finished",
    ]
    assert kinds.count("answer") > 3
    assert (seen[2]["args"], seen[3]["observation"], seen[-1]["status"]) == (
        {"expression": "6*7"},
        "42",
        "answered",
    )


def test_a_sub_agents_answer_is_no_part_of_the_answer():
    helper = Agent(FakeModel(SUM), tools=[calculator]).as_tool("helper", "Helps.")
    with serving(
        Agent(FakeModel([action("helper", task="6*7"), answer("Done.")]), tools=[helper])
    ) as client:
        seen = streamed(client, query="Go")
    assert "".join(frame["answer"] for frame in seen) == "Done."
    assert [(f["tool"], f["within"]) for f in seen if f["event"] == "call"] == [
        ("helper", []),
        ("calculator", ["helper"]),
    ]


@pytest.mark.parametrize(
    "history",
    [
        [{"role": "user", "content": "I am Lin."}, {"role": "assistant", "content": "Hi."}],
        [["human", "I am Lin."], ["ai", "Hi."]],
    ],
)
def test_history_and_temperature_reach_the_model_for_that_request_only(history):
    with (
        ModelServer([answer("Lin")] * 2) as model,
        serving(agent_on(model, model={"temperature": 0.2})) as client,
    ):
        client.post(CHAT, json={"query": "Who am I?", "history": history, "temperature": 0.7})
        client.post(
            CHAT, json={"query": "Who am I?", "history": None, "model_name": None, "stream": None}
        )
    assert [("I am Lin." in prompt(each), each.body["temperature"]) for each in model.requests] == [
        (True, 0.7),
        (False, 0.2),
    ]


def test_a_model_is_chosen_among_those_listed():
    with ModelServer(lambda body: answer(body["model"])) as model:
        models = {"qianfan-api": Model("openai:other", base_url=model.url), "same": "openai:m"}
        with serving(agent_on(model), models=models) as client:
            for name, used in [
                ("qianfan-api", "other"),
                ("openai:other", "other"),
                ("same", "m"),
                ("m", "m"),
                ("", "m"),
            ]:
                assert (
                    client.post(CHAT, json={"query": "?", "model_name": name}).json()["answer"]
                    == used
                )
            refused = client.post(CHAT, json={"query": "?", "model_name": "local:/etc/passwd"})
    assert refused.status_code == 404
    assert "same, qianfan-api" in refused.json()["error"]["message"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{}", "query: Field required"),
        ('{"query": " "}', "empty"),
        ('{"query": 1}', "query"),
        ('{"query": "?", "temperature": 9}', "temperature"),
        ('{"query": "?", "temperature": NaN}', "temperature"),
        ('{"query": "?", "history": [{"role": "king"}]}', "history[0] has the role"),
        ('{"query": "?", "history": [{"role": []}]}', "history[0]"),
        ('{"query": ', "not JSON"),
        ("[]", "JSON object"),
        ("", "JSON object"),
        pytest.param("[" * 100_000, "body", id="deep"),
    ],
)
def test_a_bad_request_names_its_cause(content, cause):
    with serving(Agent(FakeModel([]))) as client:
        response = client.post(CHAT, content=content, headers={"Content-Type": "application/json"})
    assert response.status_code == 400
    assert cause in response.json()["error"]["message"]


def test_a_lone_surrogate_breaks_nothing(store):
    with serving(Agent(FakeModel([answer("Fine.")]), store=store)) as client:
        client.post(
            CHAT, content='{"query": "a\\ud800"}', headers={"Content-Type": "application/json"}
        )
        assert [(run["query"], run["status"]) for run in client.get("/runs").json()["runs"]] == [
            ("a?", "answered")
        ]


@pytest.mark.parametrize(
    "fault",
    [
        {"fault": "drop"},
        {"fault": "reset"},
        {"finish": None},
        {"finish": "length"},
        {"finish": "content_filter"},
    ],
)
def test_a_reply_that_fails_part_way_ends_the_stream_with_an_error(fault):
    script = [Reply(answer("Half of it"), delay=0.005, **fault), answer("Whole.")]
    with ModelServer(script) as model, serving(agent_on(model)) as client:
        seen = streamed(client, query="?")
    assert "".join(frame["answer"] for frame in seen).startswith("Half")
    assert (seen[-1]["event"], seen[-1]["status"]) == ("error", "failed")
    assert seen[-1]["error"]["code"] == (
        "content_filter" if "content_filter" in fault.values() else "reply_failed"
    )
    assert len(model.requests) == 1


def test_a_failure_that_nobody_saw_is_retried():
    script = [
        Reply("Thought: Let me", fault="drop"),
        answer("One."),
        Reply(answer("Ha"), fault="drop"),
        answer("Two."),
    ]
    with ModelServer(script) as model, serving(agent_on(model)) as client:
        assert "".join(frame["answer"] for frame in streamed(client, query="?")) == "One."
        assert client.post(CHAT, json={"query": "?"}).json()["answer"] == "Two."


def test_a_guess_is_not_an_answer():
    agent = Agent(
        FakeModel([SUM[0], answer("Maybe 42.")]), tools=[calculator], limits=Limits(steps=1)
    )
    with serving(agent) as client:
        seen = streamed(client, query="?")
    assert not "".join(frame["answer"] for frame in seen)
    assert (seen[-1]["status"], seen[-1]["best_effort"]) == ("gave_up", "Maybe 42.")


def test_a_failed_run_gives_its_id_and_can_be_resumed(tmp_path):
    with ModelServer([SUM[0], Failure(401, message="Bad key sk-secret-12345"), SUM[1]]) as model:
        agent = agent_on(
            model,
            model={"api_key": "sk-secret-12345"},
            tools=[calculator],
            store=tmp_path / "runs.db",
        )
        with serving(agent) as client:
            failed = client.post(CHAT, json={"query": "?"})
            assert (failed.status_code, failed.json()["answer"]) == (502, None)
            path = f"/runs/{failed.json()['run_id']}"
            assert "sk-secret" not in failed.text + client.get(path).text
            assert client.post(f"{path}/resume").json()["answer"] == "It is 42."


@pytest.mark.parametrize(
    ("verdict", "amounts", "told"), [("approve", [5], "Paid."), ("refuse", [], "refused")]
)
def test_a_waiting_run_is_read_and_decided_by_its_id(store, pay, paid, verdict, amounts, told):
    with ModelServer([action("pay", amount=5), answer("Done.")]) as model:
        other = Model("openai:other", base_url=model.url)
        with serving(agent_on(model, tools=[pay], store=store), models={"other": other}) as client:
            waiting = client.post(
                CHAT, json={"query": "Pay 5", "model_name": "other", "temperature": 1}
            ).json()
            path = f"/runs/{waiting['run_id']}"
            read = client.get(path).json()
            assert (read["status"], read["query"], read["pending"]["args"]) == (
                "needs_approval",
                "Pay 5",
                {"amount": 5},
            )
            assert client.post(f"{path}/resume").json()["status"] == "needs_approval"
            assert not paid
            assert streamed(client, f"{path}/{verdict}")[-1]["status"] == "answered"
            assert client.get(path).json()["answer"] == "Done."
            assert client.post(f"{path}/approve").status_code == 409
    assert paid == amounts
    assert told in last(model.requests[1])
    assert (model.requests[1].body["model"], model.requests[1].body["temperature"]) == ("other", 1)


def test_a_verdict_sent_many_times_falls_on_one_call(store, pay, paid):
    model = FakeModel([action("pay", amount=5), action("pay", amount=500)])
    with serving(Agent(model, tools=[pay], store=store)) as client, ThreadPoolExecutor(8) as pool:
        waiting = client.post(CHAT, json={"query": "Pay"}).json()
        path, body = f"/runs/{waiting['run_id']}", {"pending_id": waiting["pending"]["id"]}
        statuses = set(
            pool.map(lambda _: client.post(f"{path}/approve", json=body).status_code, range(8))
        )
        assert client.post(f"{path}/approve", json=body).status_code == 409
        assert client.get(path).json()["pending"]["args"] == {"amount": 500}
    assert statuses <= {200, 409}
    assert paid == [5]


def test_only_the_servers_own_runs_are_seen_and_only_by_a_whole_id(tmp_path, pay):
    agent = Agent(
        FakeModel([action("pay", amount=1), answer("Hi.")]), tools=[pay], store=tmp_path / "runs.db"
    )
    private = agent.run("The operator's own")
    with serving(agent) as client:
        served = client.post(CHAT, json={"query": "Hello"}).json()["run_id"]
        assert [run["run_id"] for run in client.get("/runs").json()["runs"]] == [served]
        for run_id in (private.run_id, served[:8]):
            assert client.get(f"/runs/{run_id}").status_code == 404
            assert client.post(f"/runs/{run_id}/approve").status_code == 404


@pytest.mark.parametrize("stream", [False, True])
def test_a_hang_up_stops_the_model_request_and_frees_the_place(tmp_path, stream):
    with (
        ModelServer([Reply("Thought: Hm", fault="stall"), answer("Back.")]) as model,
        serving(agent_on(model, store=tmp_path / "runs.db"), max_runs=1) as client,
    ):
        with half_asked(client, CHAT, {"query": "?", "stream": stream}):
            assert model.wait_for_request()
            busy = client.post(CHAT, json={"query": "?", "stream": stream})
            assert (busy.status_code, busy.headers["Retry-After"]) == (429, "1")
            assert client.get("/health").status_code == 200
        assert model.wait_for_hangup()
        path = f"/runs/{client.get('/runs').json()['runs'][0]['run_id']}"
        assert eventually(lambda: client.get(path).json()["status"] == "cancelled")
        assert eventually(lambda: client.post(f"{path}/resume").json()["answer"] == "Back.")


@pytest.mark.parametrize(("patience", "status"), [(600, 429), (0.5, 200)])
def test_a_client_that_stops_reading_keeps_its_place_until_it_is_dropped(
    monkeypatch, patience, status
):
    monkeypatch.setattr("react_agent.server.responses._SEND_SECONDS", patience)
    text = "\x01" * 1_500_000  # As JSON it is more than the sockets hold.
    with (
        ModelServer([Reply(answer(text), chunk_size=100_000), answer("Next.")]) as model,
        serving(agent_on(model), max_runs=1) as client,
        half_asked(client, CHAT, {"query": "?", "stream": True}),
    ):
        assert model.wait_for_request()
        assert eventually(lambda: client.get("/runs").json()["runs"][0]["status"] != "running")
        assert eventually(lambda: client.post(CHAT, json={"query": "?"}).status_code == status, 10)
        assert len(model.requests) == (2 if status == 200 else 1)


def test_it_can_be_mounted_with_its_token_and_its_pages():
    outer = FastAPI()
    outer.mount("/agent", create_app(Agent(FakeModel([answer("Hi.")])), token="secret"))
    with hosting(outer) as client:
        for path in ("/", "/page/page.js", "/health", "/docs", "/docs/files/swagger-ui.css"):
            assert client.get(f"/agent{path}").status_code == 200
        assert client.get("/agent/page/page.js").headers["Cache-Control"] == "no-cache"
        assert {CHAT, "/v1/chat/completions"} <= client.get("/agent/openapi.json").json()[
            "paths"
        ].keys()
        assert client.post(f"/agent{CHAT}", json={"query": "?"}).status_code == 401
        client.headers["Authorization"] = "Bearer secret"
        assert client.post(f"/agent{CHAT}", json={"query": "?"}).json()["answer"] == "Hi."


def test_of_two_verdicts_at_once_only_one_counts(store):
    pay = tool(lambda: "Paid.", name="pay", needs_approval=True)
    model = FakeModel(lambda seen: answer("Done.") if seen[2:] else action("pay"))
    with serving(Agent(model, tools=[pay], store=store)) as client, ThreadPoolExecutor(2) as pool:
        for _ in range(5):
            run = client.post("/chat/agent_chat", json={"query": "Pay."}).json()["run_id"]
            replies = pool.map(client.post, [f"/runs/{run}/approve", f"/runs/{run}/refuse"])
            assert sorted(reply.status_code for reply in replies) == [200, 409]
