"""The example service, as a real process that is driven over HTTP."""

import contextlib
import socket
import subprocess
import sys

import httpx

from tests.helpers.common import action, answer, last, prompt
from tests.helpers.model_server import ModelServer
from tests.helpers.transcripts import EXAMPLES, environment, replay

STAFF = {"x-staff-key": "secret"}


@contextlib.contextmanager
def service(folder, model, **settings):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = ["-m", "uvicorn", "--app-dir", EXAMPLES, "--fd", str(listener.fileno())]
        process = subprocess.Popen(
            [sys.executable, *command, "support_bot:app"],
            cwd=folder,
            env=environment(model, STAFF_KEY="secret", **settings),
            pass_fds=[listener.fileno()],
        )
        try:
            with httpx.Client(
                base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=60
            ) as client:
                yield client
        finally:
            process.kill()
            process.wait()


def say(client, user, message):
    return client.post("/chat", json={"message": message}, headers={"x-user": user}).json()


def test_a_refund_waits_across_a_restart_and_ends_in_a_ticket(tmp_path):
    ticket = {"topic": "refund", "summary": "A kettle.", "resolved": True}
    script = [
        *(action("order", order_id="7"), answer("A kettle.")),
        *(action("order", order_id="7"), answer("Not yours.")),
        *(action("refund", order_id="7"), answer("Refunded.")),
        answer(ticket),
    ]
    with ModelServer(script) as model:
        with service(tmp_path, model) as client:
            assert say(client, "ann", "What is order 7?")["answer"] == "A kettle."
            say(client, "bo", "Show me 7.")
            waiting = say(client, "ann", "Refund it.")
        assert waiting["pending"] == {"tool": "refund", "args": {"order_id": "7"}}
        with service(tmp_path, model) as client:
            path = f"/verdicts/ann/{waiting['run_id']}"
            assert client.post(path, headers={"x-staff-key": "guess"}).status_code == 403
            assert client.post(path.replace("ann", "bo"), headers=STAFF).status_code == 404
            assert client.post(path, headers=STAFF).json()["answer"] == "Refunded."
            assert client.post("/ticket", headers={"x-user": "ann"}).json() == ticket
    seen_by_bo = prompt(model.requests[3])
    seen_last = prompt(model.requests[-1])
    assert "no such order" in seen_by_bo and "kettle" not in seen_by_bo.lower()
    assert "kettle" in seen_last and "Refunded 30." in seen_last and "Show me" not in seen_last


def test_two_servers_share_a_session_and_refund_once(tmp_path, postgres_url):
    ticket = {"topic": "refund", "summary": "A broken kettle was refunded.", "resolved": True}
    script = [
        *(action("order", order_id="7"), answer("You bought a kettle for 30.")),
        *(action("refund", order_id="7"), answer("I have refunded 30 for your kettle.")),
        answer(ticket),
        *(action("refund", order_id="7"), answer("It was refunded before.")),
    ]
    with (
        ModelServer(script) as model,
        service(tmp_path, model, REACT_AGENT_STORE=postgres_url) as first,
        service(tmp_path, model, REACT_AGENT_STORE=postgres_url) as second,
    ):
        transcript = (EXAMPLES / "support_client.console").read_text()
        transcript = transcript.replace(
            "http://127.0.0.1:8001 http://127.0.0.1:8002", f"{first.base_url} {second.base_url}"
        )
        replay(transcript, EXAMPLES, environment(model, STAFF_KEY="secret"))

        path = f"/verdicts/ann/{say(first, 'ann', 'Refund it again.')['run_id']}"
        decided = second.post(path, headers=STAFF).json()
        assert first.post(path, headers=STAFF).json() == decided
    assert "What did I buy" in prompt(model.requests[2])
    assert "Refunded 30." in prompt(model.requests[4])
    assert "refunded already" in last(model.requests[-1]) and len(model.requests) == len(script)
    assert not (tmp_path / "support.db").exists()


def test_it_is_under_80_lines():
    assert len((EXAMPLES / "support_bot.py").read_text().splitlines()) < 80
