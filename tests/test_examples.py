import subprocess
import sys

import pytest

from tests.helpers.common import ROOT, action, answer, plan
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
