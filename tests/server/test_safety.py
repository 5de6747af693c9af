"""The guards, and `react-agent serve` as a process."""

import json
import signal
import socket

import pytest

from react_agent import Agent, server
from react_agent.errors import UsageError
from react_agent.testing import FakeModel
from tests.helpers.common import action, answer, using
from tests.helpers.model_server import ModelServer, Reply
from tests.helpers.serving import frames, half_asked, serve_command, serving

CHAT, ASK = "/chat/agent_chat", {"query": "Hello"}


def guarded(**options):
    return serving(Agent(FakeModel(lambda messages: answer("Hi."))), **options)


def test_the_exports():
    assert server.__all__ == ["create_app"]


def test_every_route_that_holds_or_does_anything_needs_the_token():
    with guarded(token="secret") as client:
        paths = client.get("/openapi.json").json()["paths"]
        routes = [(method, path) for path in paths.keys() - {"/health"} for method in paths[path]]
        assert len(routes) == 15
        for given in (
            b"",
            b"Bearer",
            b"Bearer secre",
            b"Bearer secrets",
            b"Basic secret",
            "Bearer 密".encode(),
        ):
            for method, path in routes:
                assert (
                    client.request(method, path, headers={"Authorization": given}).status_code
                    == 401
                )
        assert (
            client.get("/page/..%2fapp.py").status_code
            == client.get("/docs/..%2fruns").status_code
            == 404
        )
        assert (
            client.post(CHAT, json=ASK, headers={"Authorization": "bearer secret"}).json()["answer"]
            == "Hi."
        )


def test_another_sites_page_cannot_drive_it():
    with guarded(hosts=["Agent.example"], origins=["https://app.example/"]) as client:
        own = str(client.base_url)
        cases = [
            ({"Host": "evil.example"}, 403),
            ({"Host": "localhost.evil.example"}, 403),
            (
                {"Host": "127.0.0.1.evil.example:80", "Origin": "http://127.0.0.1.evil.example:80"},
                403,
            ),
            ({"Host": "localhost:1@evil.example"}, 403),
            ({"Origin": "https://evil.example"}, 403),
            ({"Origin": "null"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Content-Type": "text/plain"}, 400),
            ({"Origin": own}, 200),
            ({"Host": "localhost:8000"}, 200),
            ({"Host": "[::1]:8000"}, 200),
            ({"Host": "agent.example", "Origin": "https://agent.example"}, 200),
            ({"Origin": "https://app.example"}, 200),
        ]
        assert [
            (headers, client.post(CHAT, json=ASK, headers=headers).status_code)
            for headers, _ in cases
        ] == cases
        preflight = {"Origin": "https://app.example", "Access-Control-Request-Method": "POST"}
        assert (
            client.options(CHAT, headers=preflight).headers["Access-Control-Allow-Origin"]
            == "https://app.example"
        )
        assert client.get("/").headers["X-Frame-Options"] == "DENY"


@pytest.mark.parametrize(("token", "status"), [(None, 403), (False, 200), ("secret", 200)])
def test_with_no_token_a_caller_from_another_machine_is_refused(token, status):
    with guarded(token=token) as client:  # uvicorn believes a proxy on loopback
        headers = {"X-Forwarded-For": "192.0.2.7", "Authorization": "Bearer secret"}
        assert client.post(CHAT, json=ASK, headers=headers).status_code == status


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("size", "status"), [(1000, 200), (1001, 413), (5_000_000, 413)])
def test_the_body_is_limited(chunked, size, status):
    body = json.dumps(ASK).encode().ljust(size)
    with guarded(max_body=1000) as client:
        content = iter([body[:600], body[600:]]) if chunked else body
        assert (
            client.post(
                CHAT, content=content, headers={"Content-Type": "application/json"}
            ).status_code
            == status
        )


def test_requests_one_after_another_never_meet_the_limit_on_runs():
    with guarded(max_runs=1) as client:
        assert {
            client.post(CHAT, json=ASK | {"stream": n % 2 == 0}).status_code for n in range(30)
        } == {200}


@pytest.mark.parametrize(
    "options",
    [
        {"token": ""},
        {"token": True},
        {"token": "a b"},
        {"hosts": ["*"]},
        {"origins": ["*"]},
        {"max_runs": 0},
        {"models": ["qwen"]},
    ],
)
def test_a_bad_setting_is_refused(options):
    with pytest.raises(UsageError):
        server.create_app(Agent(FakeModel([])), **options)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--host", "0.0.0.0"], "REACT_AGENT_TOKEN"),
        (["--host", ""], "REACT_AGENT_TOKEN"),
        (["--host", "::", "--token", " "], "REACT_AGENT_TOKEN"),
        (["-m", "a=qwen", "-m", "a=ernie"], "Two models"),
        (["-m", "a="], "incomplete"),
        (["-m", "qwen", "-m", "ernie", "--base-url", "http://127.0.0.1:1"], "several providers"),
    ],
)
def test_the_command_refuses_to_start(command, args, cause):
    done = command("serve", *args)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_a_port_in_use(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command("serve", "--port", taken.getsockname()[1])
    assert (done.returncode, "--port" in done.stderr) == (2, True)


def test_the_command_takes_aliases_and_a_token(command):
    with ModelServer(lambda body: answer(body["model"])) as model:
        args = [*using(model), "-m", "qianfan-api=openai:other", "--no-store"]
        with serve_command(command, *args, env={"REACT_AGENT_TOKEN": "secret"}) as (_, client):
            assert client.get("/v1/models").status_code == 401
            client.headers["Authorization"] = "Bearer secret"
            assert [each["id"] for each in client.get("/v1/models").json()["data"]] == [
                "openai:m",
                "qianfan-api",
            ]
            assert (
                client.post(CHAT, json=ASK | {"model_name": "qianfan-api"}).json()["answer"]
                == "other"
            )


def test_sigterm_lets_running_work_finish(command):
    with (
        ModelServer(Reply(answer("Slow but whole."), delay=0.08)) as model,
        serve_command(command, *using(model)) as (process, client),
        half_asked(client, CHAT, ASK) as connection,
    ):
        assert model.wait_for_request()
        process.terminate()
        assert json.load(connection.getresponse())["answer"] == "Slow but whole."
        assert (process.wait(20), process.stderr.read()) == (0, b"")


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL])
def test_work_that_cannot_finish_is_resumed_by_the_server_or_the_command(command, end):
    script = [
        action("calculator", expression="6*7"),
        Reply("Thought: Hm", fault="stall"),
        answer("42"),
    ]
    with ModelServer(script) as model:
        args = [*using(model), "-m", "other=openai:other", "--grace", "0.1"]
        with (
            serve_command(command, *args) as (process, client),
            client.stream(
                "POST", CHAT, json=ASK | {"stream": True, "model_name": "other"}
            ) as response,
        ):
            seen = frames(response)
            run_id = next(seen)["run_id"]
            assert model.wait_for_request(2)
            process.send_signal(end)
            if end == signal.SIGTERM:
                assert list(seen)[-1]["error"]["code"] == "shutting_down"
                assert (process.wait(20), process.stderr.read()) == (0, b"")
        if end == signal.SIGTERM:
            assert command("resume", run_id).stdout == "42\n"
        else:
            with serve_command(command, *args) as (_, client):
                assert client.get(f"/runs/{run_id}").json()["status"] == "interrupted"
                assert client.post(f"/runs/{run_id}/resume").json()["answer"] == "42"
    assert [request.body["model"] for request in model.requests] == ["other"] * 3
