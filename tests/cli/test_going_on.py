"""A run that hit a limit goes on under a higher one."""

import json
import re

import pytest

from tests.helpers.batches import TOOLS, sent
from tests.helpers.common import action, answer, prompt, using
from tests.helpers.model_server import ModelServer

SLOW = """
import time

def slow() -> str:
    time.sleep(0.3)
    return "At last."
"""


def add(number):
    return action("calculator", expression=f"{number}+1000")


@pytest.fixture
def server(command):
    """It has served a run as far as its limit of one step."""
    with ModelServer([add(1), answer("A guess."), add(2), answer("Done.")]) as started:
        assert command("Add", "--max-steps", 1, *using(started)).returncode == 3
        yield started


def advised(done):
    return re.search("To go on: react-agent (.*)", done.stderr)[1].split()


def statuses(command):
    return [run["status"] for run in json.loads(command("runs", "--json").stdout)]


@pytest.mark.parametrize("way", ["resume", "-c"])
def test_a_higher_limit_goes_on_with_the_same_run(command, server, way):
    without = command(way)
    assert without.returncode == 3 and advised(without)[2:] == ["--max-steps", "2"]
    assert len(server.requests) == 2
    assert command(way, "--max-steps", 30).stdout == "Done.\n"
    assert "1001" in prompt(server.requests[-1]) and statuses(command) == ["answered"]
    shown = command("runs", "show", advised(without)[1]).stdout
    assert re.search(r"(?s)1001.*Went on after: step_limit.*1002.*Answer: Done", shown)
    assert "Gave up" not in shown


def test_a_new_turn_sees_the_work_so_far(command, server):
    assert command("-c", "go on", "--max-steps", 5).stdout == "Done.\n"
    assert "1001" in prompt(server.requests[2]) and "A guess" not in prompt(server.requests[2])
    assert statuses(command) == ["answered", "gave_up"]


@pytest.mark.parametrize(
    "limits",
    [["--max-steps", 1], ["--token-budget", 1], ["--max-steps", 1, "--token-budget", 1]],
)
def test_the_command_in_the_message_takes_the_run_further(command, limits):
    def model(body):
        return answer("Done.") if "1001" in str(body) else add(1)

    with ModelServer(model) as server:
        done = command("Add", *limits, *using(server))
        assert done.returncode == 3
        assert command(*advised(done)).stdout == "Done.\n"


def test_the_time_limit_is_raised_too(command):
    def model(body):
        return (
            answer("Done.") if "Observation" in body["messages"][-1]["content"] else action("slow")
        )

    (command.folder / "own.py").write_text(SLOW)
    with ModelServer(model) as server:
        done = command("Wait", "-t", "own.py", "--max-seconds", 0.1, *using(server))
        assert advised(done)[2] == "--max-seconds"
        assert command("resume", "--max-seconds", 600).stdout == "Done.\n"


def test_the_higher_limit_holds_after_a_pause(command):
    (command.folder / "own.py").write_text(TOOLS)
    script = [add(1), answer("A guess."), action("send", to="a"), add(2), answer("Done.")]
    with ModelServer(script) as server:
        tools = "-t", "calculator", "-t", "own.py:guarded"
        command("Add", *tools, "--max-steps", 1, *using(server))
        assert command("resume", "--max-steps", 30).returncode == 4
        assert command("resume", "--approve").stdout == "Done.\n"
    assert sent(command.folder) == ["a"]


def test_with_no_limit_given_resume_prefers_a_run_that_waits(command):
    script = [action("ask_user", question="Which?"), add(1), answer("A guess.")]
    with ModelServer(script) as server:
        command("Book", "-t", "ask_user", *using(server))
        command("Add", "--max-steps", 1, *using(server))
        assert command("resume").returncode == 4


@pytest.mark.parametrize(("said", "turns"), [("", 1), ("go on\n", 2)])
def test_a_chat_goes_on_under_a_higher_limit_or_when_it_is_told_to(command, said, turns):
    with ModelServer([add(1), answer("A guess."), answer("Done.")]) as server:
        first = command("chat", "--max-steps", 1, *using(server), stdin="Add\n")
        assert 'say "go on"' in first.stderr
        more = [] if said else ["--max-steps", 30]
        assert command("chat", "-c", *more, stdin=said).stdout == "Done.\n"
    assert "1001" in prompt(server.requests[2]) and len(statuses(command)) == turns


def test_c_with_no_question_needs_a_run_that_can_go_on(command):
    with ModelServer([answer("Hello.")]) as server:
        command("Hi", *using(server))
        done = command("-c", "--max-steps", 30)
    assert done.returncode == 2 and "Give a question" in done.stderr
