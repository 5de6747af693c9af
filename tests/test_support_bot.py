"""The example service, as a real process that is driven over HTTP."""

import contextlib
import os
import socket
import subprocess
import sys

import httpx

from tests.helpers.common import ROOT, action, answer
from tests.helpers.model_server import ModelServer

STAFF = {"x-staff-key": "secret"}


@contextlib.contextmanager
def service(folder, model):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = ["-m", "uvicorn", "--app-dir", ROOT / "examples", "--fd", str(listener.fileno())]
        env = {"REACT_AGENT_MODEL": "openai:m", "OPENAI_BASE_URL": model.url, "STAFF_KEY": "secret"}
        process = subprocess.Popen(
            [sys.executable, *command, "support_bot:app"],
            cwd=folder,
            env=os.environ | env,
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
    seen_by_bo, last = (str(model.requests[n].body["messages"]) for n in (3, -1))
    assert "no such order" in seen_by_bo and "kettle" not in seen_by_bo.lower()
    assert "kettle" in last and "Refunded 30." in last and "Show me" not in last


def test_it_is_under_80_lines():
    assert len((ROOT / "examples" / "support_bot.py").read_text().splitlines()) < 80
