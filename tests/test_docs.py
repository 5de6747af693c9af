"""The documentation's Python examples run, and print what their comments say."""

import re
import subprocess
import sys

import pytest

from react_agent.support.content import as_text
from tests.helpers.common import ROOT, action, answer, latest
from tests.helpers.model_server import ModelServer

# The tutorial and the recipes are run by test_lessons.py. The other guides need a running service.
GUIDES = """index python server batch documents long-jobs many-tools small-models prompts parser
reliability journal models tools tables eval"""
PAGES = [ROOT / "README.md", ROOT / "README.zh.md"]
PAGES += [ROOT / "docs" / f"{name}.md" for name in GUIDES.split()]


def obliging_model(body):
    label, _, text = as_text(latest(body["messages"]), "").partition(": ")
    if label == "Observation":
        return answer(
            {"city": "Beijing", "degrees": text} if "degrees:" in str(body["messages"]) else text
        )
    if "search_files" in str(body["messages"]):
        return action("search_files", query="travel")
    offered = "temperature" in str(body["messages"])
    return action("temperature", city="Beijing") if offered else answer("Hello!")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    program = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    assert program
    with ModelServer(obliging_model) as server:
        monkeypatch.setenv("DASHSCOPE_API_KEY", "sk-test")
        monkeypatch.setenv("QWEN_BASE_URL", server.url)
        done = subprocess.run(
            [sys.executable, "-W", "error", "-c", program],
            cwd=tmp_path,
            text=True,
            capture_output=True,
        )
    assert done.returncode == 0, done.stderr
    assert "ResourceWarning" not in done.stderr  # one at exit leaves the status at 0
    for promised in re.findall(r"# prints: (.*)", program):
        assert promised in done.stdout.splitlines()
