"""Requests, calls and tracebacks are logged only on request, and never with their secrets."""

import json
import re
import subprocess

import pytest

from tests.helpers.cluster import running
from tests.helpers.common import action, answer, using
from tests.helpers.model_server import Failure, ModelServer
from tests.helpers.serving import serve_command

TOOL = """
import logging

logging.basicConfig()

def connect() -> str:
    raise KeyError("postgres://ada:hunter2pw@db/main")

def paint() -> str:
    raise ValueError("\\x1b[2J")
"""
SCRIPT = [action("connect"), action("paint"), answer("No.")]
TRACEBACK = "Traceback (most recent call last)"
ONE_LINE = "The tool connect raised KeyError: 'postgres://ada:***@db/main'\n"


@pytest.fixture(autouse=True)
def _files(command):
    (command.folder / "own.py").write_text(TOOL)
    (command.folder / "in.txt").write_text("Why?\n")
    (command.folder / "tasks.jsonl").write_text('{"question": "Why?", "answer": "No."}\n')


def stderr_of(command, *args):
    process = command.start(*args, stdin=subprocess.PIPE)
    out, err = process.communicate(b"Why?\n")
    assert process.returncode == 0 and TRACEBACK not in out.decode(), err
    return err.decode()


def check(errors, *, verbose, logged):
    assert "hunter2pw" not in errors and "\x1b" not in errors
    assert errors.count(ONE_LINE) == (verbose or logged)
    assert errors.count(TRACEBACK) == (2 if verbose else 0)
    assert ('own.py", line 7, in connect' in errors) == verbose


@pytest.mark.parametrize("flag", [[], ["-v"]])
@pytest.mark.parametrize("line", ["ask", "chat", "eval tasks.jsonl", "batch in.txt -o out.jsonl"])
def test_a_traceback_is_shown_on_request(command, line, flag):
    with ModelServer(SCRIPT) as server:
        errors = stderr_of(command, *flag, *line.split(), "-t", "own.py", *using(server))
    check(errors, verbose=bool(flag), logged=line.startswith("batch"))


@pytest.mark.parametrize("flag", [[], ["--verbose"]])
def test_the_server_logs_it(command, flag):
    with (
        ModelServer(SCRIPT) as server,
        serve_command(command, *flag, "-t", "own.py", *using(server)) as (process, client),
    ):
        assert client.post("/chat/agent_chat", json={"query": "Why?"}).json()["answer"] == "No."
        process.terminate()
        check(process.stderr.read().decode(), verbose=bool(flag), logged=True)


@pytest.mark.parametrize("flag", [[], ["-v"]])
def test_a_worker_logs_it(command, temporal_server, flag):
    with temporal_server(command.folder) as cluster, ModelServer(SCRIPT) as server:
        address = "--temporal", cluster.address
        with running(command, "worker", *address, *flag, "-t", "own.py", *using(server)):
            assert (
                command.in_subprocess("batch", "in.txt", "-o", "out.jsonl", *address).returncode
                == 0
            )
    check((command.folder / "log").read_text(), verbose=bool(flag), logged=True)


@pytest.mark.parametrize("flag", [[], ["-v"]])
def test_the_flag_is_not_recorded_with_the_run(command, flag):
    with ModelServer([Failure(400), *SCRIPT]) as server:
        assert command("Why?", "-v", "-t", "own.py", *using(server)).returncode == 1
        check(stderr_of(command, "resume", *flag), verbose=bool(flag), logged=False)
    [run] = json.loads(command("runs", "--json").stdout)
    assert "verbose" not in run["options"]


@pytest.mark.parametrize("flag", [[], ["-v"]])
def test_each_request_retry_and_call_is_logged_on_request(command, flag):
    script = [Failure(503), action("calculator", expression="6*7"), answer("42")]
    with ModelServer(script) as server:
        errors = command("?", *flag, *using(server)).stderr
    logged = re.findall(r"(?m)^(?:Retry of|Request to|Call of) \S+\w", errors)
    request = "Request to openai:m"
    expected = [request, "Retry of openai:m", request, "Call of calculator", request]
    assert logged == (expected if flag else [])
