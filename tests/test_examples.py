import re
import subprocess
import sys

import httpx
import pytest

from tests.helpers.common import ROOT, action, answer, plan
from tests.helpers.model_server import ModelServer, Reply
from tests.helpers.transcripts import environment, replay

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


def test_the_openapi_assistant():
    pytest.importorskip("fastapi")
    folder = ROOT / "examples"
    assert len((folder / "openapi_assistant.py").read_text().splitlines()) < 30
    script = [action(name, order_id=1001) for name in ("get_order", "cancel_order")]
    words = [sys.executable, folder / "openapi_service.py", "0"]
    with (
        ModelServer(
            [*script, answer("Order 1001 had not been shipped, so I cancelled it.")]
        ) as model,
        subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as service,
    ):
        try:
            started = next(line for line in service.stderr if "http://" in line)
            address = re.search(r"http://\S+", started)[0]
            env = environment(model, OPENAPI_DOCUMENT=f"{address}/openapi.json")
            replay((folder / "openapi_assistant.console").read_text(), folder, env)
            assert httpx.post(f"{address}/orders/1002/cancel").status_code == 409
        finally:
            service.terminate()
