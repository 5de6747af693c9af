"""The command shows runs that a program's hooks took part in."""

import os
from pathlib import Path

import pytest

from react_agent import Agent, Edit, Hook, Refuse, Stop
from react_agent.cli.display import show_run
from react_agent.testing import FakeModel
from react_agent.tools import calculator
from tests.helpers.common import action, answer


class Policy(Hook):
    def before_call(self, call, context):
        return Edit({"expression": "6*8"})

    def before_answer(self, text, context):
        if text == "Rude.":
            return Refuse("Be polite.")
        raise Stop("Not today.")


@pytest.fixture
def agent():
    script = [action("calculator", expression="6*7"), answer("Rude."), answer("Polite.")]
    store = Path(os.environ["REACT_AGENT_HOME"]) / "runs.db"
    return Agent(FakeModel(script), tools=[calculator], hooks=[Policy()], store=store)


def test_the_display_says_why_a_hook_stopped_the_run(agent, capsys):
    show_run(agent, agent.stream("?"), resumable=True, json_output=False)
    shown = capsys.readouterr()
    assert shown.out == ""
    assert "Observation: 48" in shown.err
    assert shown.err.endswith("Gave up (stopped): Not today.\n")


def test_runs_show_has_what_the_hooks_did(agent, command):
    shown = command("runs", "show", agent.run("?").run_id).stdout
    assert 'Action (edited): calculator {"expression": "6*8"}\nObservation: 48\n' in shown
    assert "Answer refused: Be polite.\n" in shown
    assert shown.endswith("Gave up: stopped\n\nStopped because: Not today.\n")
