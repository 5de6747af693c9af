"""A secret in an option is neither stored nor printed."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.helpers.common import answer, using
from tests.helpers.model_server import Failure, ModelServer

SECRET = "opensesame"
KEY = "sk-3f9a1c7be2d84f60a5b7"


def stored(command):
    paths = [*Path(os.environ["REACT_AGENT_HOME"]).glob("runs.db*"), *command.folder.rglob("*")]
    data = b"".join(path.read_bytes() for path in paths if path.is_file())
    return data.decode(errors="replace") + command("runs", "export").stdout


@pytest.mark.parametrize(
    "body", [{"api_key": SECRET}, {"app": {"ids": [SECRET]}}, {"passwd": 91827364}]
)
def test_resume_asks_for_extra_body_again(command, body):
    option = "--model-option", f"extra_body={json.dumps(body)}"
    with ModelServer([Failure(400), answer("ok")]) as server:
        command("Hi", *using(server), *option, "--model-option", "max_tokens=7")
        refused = command("resume")
        assert refused.returncode == 2 and "--model-option extra_body" in refused.stderr
        assert command("resume", *option).stdout == "ok\n"
    assert server.requests[0].body == server.requests[1].body
    assert SECRET not in stored(command) and "91827364" not in stored(command)


def test_switches_are_recorded(command):
    option = 'extra_body={"seed": 7, "thinking": {"type": "disabled", "budget_tokens": 9}}'
    with ModelServer([Failure(400), answer("ok")]) as server:
        command("Hi", *using(server), "--model-option", option)
        assert command("resume").stdout == "ok\n"
    assert server.requests[0].body == server.requests[1].body


def test_a_saved_secret_is_found_again_until_it_changes(command):
    with ModelServer([answer("ok")] * 2) as server:
        command("config", "set", "model", "openai:m")
        command("config", "set", "base-url", f"{server.url}/{KEY}")
        command("config", "set", "model-option", f'extra_body={{"app": "{SECRET}"}}')
        command("Hi")
        assert command("-c", "More").stdout == "ok\n"
        command("config", "set", "model-option", 'extra_body={"app": "another"}')
        assert "Give it again" in command("-c", "More").stderr
    assert [(each.body["app"], KEY in each.path) for each in server.requests] == [
        (SECRET, True)
    ] * 2
    assert SECRET not in stored(command) and KEY not in stored(command)


def test_a_batch_stores_no_key_and_does_not_go_on_without_it(command):
    rows = command.folder / "in.txt"
    with ModelServer(lambda body: answer("ok")) as server:
        line = "batch", "in.txt", "-o", "out.csv", *using(server)
        rows.write_text("a")
        command(*line, "--model-option", f'extra_body={{"app": "{SECRET}"}}')
        rows.write_text("a\nb")
        assert "other settings (extra_body" in command(*line).stderr
        assert command(*line, "--model-option", 'extra_body={"app": "renewed"}').returncode == 0
    assert [each.body["app"] for each in server.requests] == [SECRET, "renewed"]
    assert SECRET not in stored(command)


def test_a_key_that_an_earlier_release_recorded_is_used_but_not_exported(command):
    with ModelServer([Failure(400), answer("ok")]) as server:
        command("Hi", *using(server))
        with (
            closing(sqlite3.connect(Path(os.environ["REACT_AGENT_HOME"]) / "runs.db")) as journal,
            journal,
        ):
            old = json.dumps({"model_options": {"extra_body": {"app": SECRET}}})
            journal.execute("UPDATE runs SET options = json_patch(options, ?)", [old])
        assert command("resume").stdout == "ok\n"
    assert server.requests[1].body["app"] == SECRET
    assert SECRET not in command("runs", "export").stdout + command("runs", "--json").stdout


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"Hi {flag} {{}}"
            for flag in ("--docs", "--workdir", "--examples", "--output-schema", "-t")
        ),
        "batch {} -o out.csv",
        "batch in.txt -o {}",
        "eval {}",
        "eval --save-examples {}",
        "config set prompts {}",
        "worker --temporal 127.0.0.1:1 --tls-ca {}",
        "REACT_AGENT_HOME",
    ],
)
def test_an_address_is_not_taken_for_a_path(command, line):
    address = f"postgresql://app:{SECRET}@db/agent.csv"
    if line.isupper():
        done = command("runs", env={line: address})
    else:
        run = command.in_subprocess if line.startswith("worker") else command
        done = run(*line.format(address).split())
    assert done.returncode == 2 and "not an address" in done.stderr and SECRET not in done.stderr
    assert not list(command.folder.iterdir())


def test_a_stray_address_is_not_echoed_with_its_password(command):
    done = command("tools", f"postgresql://app:{SECRET}@db/agent")
    assert done.returncode == 2 and SECRET not in done.stderr


def test_an_error_that_quotes_a_key_is_stored_without_it(command):
    (command.folder / "in.txt").write_text("a")
    with ModelServer(lambda body: Failure(404, message=f"No such app: {body['app']}")) as server:
        options = "-m", "openai:m", "--base-url", f"{server.url}/{KEY}"
        options += "--model-option", f'extra_body={{"app": "{SECRET}"}}'
        said = command("Hi", *options).stderr
        command("batch", "in.txt", "-o", "out.csv", *options)
    everything = said + stored(command)
    assert "No such app" in said and SECRET not in everything and KEY not in everything
