import re
import subprocess
import sys

import pytest

from tests.helpers.common import ROOT, action, answer, last, plan
from tests.helpers.model_server import ModelServer, Reply

SUM = {"expression": "37593 * 67"}
EXAMPLES = {
    "react": (
        [action("calculator", **SUM), answer("Done.")],
        "calculator gave 2518731\nDone.\n(answered)\n",
    ),
    "json_plan": (
        [plan("calculator", **SUM), plan("finish", answer="Done.")],
        "... Working on it.\n" * 2 + "Done.\n",
    ),
    "function_calling": (
        [Reply(tool_calls=[("open_ticket", {"team": "billing", "summary": "twice"})])],
        "Ticket opened for billing: twice\n",
    ),
    "sub_agents": (
        [
            action("mathematician", task="Multiply."),
            action("calculator", **SUM),
            answer("ok"),
            answer("Done."),
        ],
        "mathematician used calculator: 2518731\nDone. (4 requests in all)\n",
    ),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example(name, monkeypatch):
    script, printed = EXAMPLES[name]
    with ModelServer(script) as server:
        monkeypatch.setenv("REACT_AGENT_MODEL", "openai:m")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        assert (
            subprocess.check_output([sys.executable, ROOT / "examples" / f"{name}.py"], text=True)
            == printed
        )


def test_the_openapi_assistant(monkeypatch):
    pytest.importorskip("fastapi")
    program = ROOT / "examples" / "openapi_assistant.py"
    assert len(program.read_text().splitlines()) < 30
    script = [action(name, order_id=1001) for name in ("get_order", "cancel_order")]
    words = [sys.executable, ROOT / "examples" / "openapi_service.py", "0"]
    with (
        ModelServer([*script, answer("Done.")]) as model,
        subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as service,
    ):
        try:
            started = next(line for line in service.stderr if "http://" in line)
            address = re.search(r"http://\S+", started)[0]
            monkeypatch.setenv("OPENAPI_DOCUMENT", f"{address}/openapi.json")
            monkeypatch.setenv("REACT_AGENT_MODEL", "openai:m")
            monkeypatch.setenv("OPENAI_BASE_URL", model.url)
            printed = subprocess.check_output([sys.executable, program], input="y\n", text=True)
        finally:
            service.terminate()
    assert printed == "Run cancel_order with {'order_id': 1001}? [y/N] Done.\n"
    assert "packed" in last(model.requests[1]) and "cancelled" in last(model.requests[2])
