import json

import pytest

from tests.helpers.common import action, answer, last, using
from tests.helpers.model_server import Failure, ModelServer

TOOLS = """
from react_agent import Agent, Model, tool

@tool(needs_approval=True)
def pay(amount: int) -> str:
    return f"paid {{amount}}"

@tool(name="pay", needs_approval=True)
def pay_a_person(person: str) -> str:
    return "paid them"

clerk = Agent(Model("openai:m", base_url="{url}"), tools=[pay]).as_tool("clerk", "Pays.")
team = [pay_a_person, clerk]
"""
PAY = [action("pay", amount=500), answer("Done.")]
END, CLEAR = "\x04", "\x15"  # Ctrl-D and Ctrl-U


def paying(command, server, tools="pay"):
    (command.folder / "own.py").write_text(TOOLS.format(url=server.url))
    return "Pay", "-t", f"own.py:{tools}", *using(server)


def shown(command):
    return command("runs", "show", json.loads(command("runs", "--json").stdout)[0]["run_id"]).stdout


@pytest.mark.parametrize(
    ("keys", "runs"), [("YES\n", True), ("好\n", True), ("\n", False), (END, False)]
)
def test_yes_and_no(command, keys, runs):
    with ModelServer(PAY) as server, command.on_terminal(*paying(command, server)) as terminal:
        terminal.expect("[y/N]")
        terminal.type(keys)
        assert terminal.wait() == 0
    assert ("paid 500" in last(server.requests[1])) == runs


def test_an_edit_is_given_up_for_a_refusal_with_a_reason(command):
    dialogue = [
        ("[y/N]", "e\n"),
        ("Arguments:", f"{CLEAR}\r"),
        ("[y/N]", "r\n"),
        ("Reason:", "太多了\n"),
    ]
    with ModelServer(PAY) as server, command.on_terminal(*paying(command, server)) as terminal:
        for question, keys in dialogue:
            terminal.expect(question)
            terminal.type(keys)
        terminal.expect("Observation: (refused) 太多了")
        assert terminal.wait() == 0
    assert "太多了" in last(server.requests[1])
    assert "Observation (refused): 太多了" in shown(command)


@pytest.mark.parametrize("tools", ["pay", "team"])
def test_an_edit_that_does_not_fit_is_corrected_in_place(command, tools):
    script = PAY if tools == "pay" else [action("clerk", task="Pay"), *PAY, answer("Done.")]
    with (
        ModelServer(script) as server,
        command.on_terminal(*paying(command, server, tools)) as terminal,
    ):
        terminal.expect("[y/N]")
        terminal.type("e\n")
        # Each line adds to the one before, with backspace: 7 and no brace, then 7.5, then 75.
        edits = {
            "Enter runs": "\x7f" * 4 + "7",
            "not JSON": ".5}",
            "fit pay: amount": "\x7f" * 3 + "5}",
        }
        for seen, keys in edits.items():
            terminal.expect(seen)
            terminal.expect("Arguments:")
            terminal.type(f"{keys}\r")
        terminal.expect('Action (edited): pay {"amount": 75}')
        terminal.expect("Observation: paid 75")
        assert terminal.wait() == 0
    assert 'Action (edited): pay {"amount": 75}' in shown(command)


def test_resume_takes_an_edit_and_still_waits_after_a_bad_one(command):
    mistakes = {
        ("--edit", "{amount: 5}"): "not JSON",
        ("--edit", "5"): "must be an object",
        ("--edit", '{"sum": 5}'): "valid ones are amount",
        ("--edit", "{}", "--refuse"): "Choose one",
        ("--reason", "No.", "--approve"): "Choose one",
    }
    with ModelServer(PAY) as server:
        assert command(*paying(command, server)).returncode == 4
        for arguments, cause in mistakes.items():
            done = command("resume", *arguments)
            assert done.returncode == 2 and cause in done.stderr
        done = command("resume", "--edit", '{"amount": "5"}')
    assert done.stdout == "Done.\n" and 'pay {"amount": 5}' in done.stderr
    assert 'Action (edited): pay {"amount": 5}\nObservation: paid 5\n' in shown(command)


def test_resume_takes_a_reason(command):
    with ModelServer(PAY) as server:
        run_id = json.loads(command(*paying(command, server), "--json").stdout)["run_id"]
        done = command("resume", "--refuse", run_id, "--reason", "Too much.")
    assert "(refused) Too much." in done.stderr and "Too much." in last(server.requests[1])


def test_an_edit_is_refused_if_no_call_waits(command):
    with ModelServer([Failure(400), *PAY]) as server:
        command(*paying(command, server))
        done = command("resume", "--yes", "--edit", '{"amount": 5}')
    assert (done.returncode, len(server.requests)) == (2, 1) and "not waiting" in done.stderr


@pytest.mark.parametrize("flag", ["--approve", "--refuse"])
def test_a_verdict_is_refused_when_nothing_waits(command, flag):
    with ModelServer([Failure(400)]) as server:
        command("Hi", *using(server))
        done = command("resume", flag)
    assert done.returncode == 2
    assert f"Resume it without {flag}" in done.stderr
    assert len(server.requests) == 1
