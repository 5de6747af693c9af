"""SIGKILL, just before and just after each journal write."""

import json
import signal
import subprocess
import sys
from collections import Counter

import pytest

from react_agent.errors import UsageError
from react_agent.store.listing import RunQuery
from tests.helpers.batches import LOOKUP
from tests.helpers.common import ROOT, Driver, action, answer, last, prompt, using
from tests.helpers.doomed import make_agent
from tests.helpers.model_server import ModelServer, Reply

CALLS = [("send", "a"), ("look", "b"), ("send", "c"), ("send", "d"), ("look", "e")]
# Which write it is: the run itself, three for each call, then the answer and the ending.
WRITES = [
    ("run", None),
    *((kind, step) for step in range(5) for kind in ("reply", "start", "result")),
    ("reply", 5),
    ("end", None),
]


def script(body):
    step = sum(message["role"] == "assistant" for message in body["messages"])
    return action(CALLS[step][0], name=CALLS[step][1]) if step < 5 else answer("All done.")


def doomed(server, folder, write, moment, is_async):
    arguments = [server.url, folder, str(write), moment, "async" if is_async else "sync"]
    return subprocess.run(
        [sys.executable, "-m", "tests.helpers.doomed", *arguments], cwd=ROOT
    ).returncode


def test_those_are_all_the_writes(tmp_path):
    with ModelServer(script) as server:
        assert doomed(server, tmp_path, len(WRITES), "before", False) == 0


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("write", range(len(WRITES)))
def test_resuming_repeats_nothing_that_had_finished(driver, tmp_path, write, moment):
    kill_and_resume(driver, tmp_path, write, moment)


@pytest.mark.parametrize(("write", "moment"), [(1, "before"), (2, "after"), (3, "after")])
def test_nor_does_it_on_postgres(postgres_url, monkeypatch, tmp_path, write, moment):
    monkeypatch.setenv("REACT_AGENT_STORE", postgres_url)
    kill_and_resume(Driver(is_async=True), tmp_path, write, moment)


def kill_and_resume(driver, tmp_path, write, moment):
    kind, step = WRITES[write]
    with ModelServer(script) as server:
        assert doomed(server, tmp_path, write, moment, driver.is_async) == -signal.SIGKILL
        agent = make_agent(server.url, tmp_path)
        if (kind, moment) == ("run", "before"):
            with pytest.raises(UsageError, match="no unfinished run"):
                agent.resume()
            return
        result = driver.resume(agent, agent.store.runs(RunQuery())[0].id)

    assert result.answer == "All done."
    # Only a reply that had not reached the journal is asked for again.
    assert len(server.requests) == 6 + ((kind, moment) == ("reply", "before"))
    expected = Counter("abcde")
    in_doubt = (kind, moment) in (("start", "after"), ("result", "before"))
    unknown = in_doubt and CALLS[step][0] == "send"
    if unknown and kind == "start":
        expected[CALLS[step][1]] = 0
    elif in_doubt and not unknown and kind == "result":
        expected[CALLS[step][1]] = 2  # marked idempotent
    assert Counter((tmp_path / "effects").read_text().split()) == expected
    assert ("outcome is unknown" in prompt(server.requests[-1])) == unknown


def test_the_command_resumes_at_once_and_with_no_options(command, store):
    (command.folder / "own.py").write_text("import os\ndef crash():\n    os.kill(os.getpid(), 9)")
    with ModelServer([action("crash"), answer("Survived.")]) as server:
        assert command("Go", "-t", "own.py", *using(server)).returncode == -signal.SIGKILL
        assert "interrupted" in command("runs").stdout
        assert json.loads(command("resume", "--json").stdout)["answer"] == "Survived."
    assert "outcome is unknown" in last(server.requests[1])


def test_a_kill_among_calls_side_by_side_repeats_only_the_unfinished(command):
    folder = command.folder
    (folder / "own.py").write_text(LOOKUP)
    (folder / "hold-a").touch()
    with ModelServer(
        [Reply(tool_calls=[("look", {"key": key}) for key in "abc"]), "Done."]
    ) as server:
        with command.start(
            "Go", "-t", "own.py:look", "--protocol", "functions", *using(server)
        ) as process:
            results = (line.decode().strip() for line in process.stderr if b"Observation" in line)
            shown = {next(results), next(results)}
            process.kill()
        (folder / "hold-a").unlink()
        assert command("resume").stdout == "Done.\n"
    assert shown == {'Observation: [look {"key": "b"}] B', 'Observation: [look {"key": "c"}] C'}
    assert sorted((folder / "looked").read_text()) == [*"aabc"]
    assert [each["content"] for each in server.requests[1].messages[-3:]] == ["A", "B", "C"]
