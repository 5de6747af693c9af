import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from react_agent import Agent, tools
from react_agent.testing import FakeModel
from tests.helpers.common import DATA, action, answer, last, prompt, undated, using
from tests.helpers.model_server import Failure, ModelServer, Reply


@pytest.fixture
def store():
    return Path(os.environ["REACT_AGENT_HOME"]) / "runs.db"


def exported(command):
    return [json.loads(line) for line in command("runs", "export").stdout.splitlines()]


def test_each_turn_sees_the_ones_before(command):
    script = [action("calculator", expression="6*7"), answer("42"), Failure(400), answer("43")]
    with ModelServer(script) as server:
        done = command(
            *using(server), "chat", stdin="6*7?\n\nfails\nplus one?\nexit\nnever asked\n"
        )
    assert (done.stdout, done.returncode, len(server.requests)) == ("42\n43\n", 1, 4)
    assert server.requests[3].messages[:4] == server.requests[1].messages
    assert "fails" not in prompt(server.requests[3])


def test_a_conversation_is_continued_with_no_options(command):
    with ModelServer(
        [answer("Noted."), answer("Other."), answer("Ada."), answer("Still Ada.")]
    ) as server:
        name = command("chat", *using(server), stdin="I am Ada\n").stderr.split()[-1]
        command("chat", *using(server), stdin="I am Bob\n")
        assert command("chat", name, stdin="Who am I?\n").stdout == "Ada.\n"
        assert command("chat", "--continue", stdin="Sure?\n").stdout == "Still Ada.\n"
    sent = prompt(server.requests[3])
    assert "I am Ada" in sent and "Who am I?" in sent and "Bob" not in sent


def test_a_conversation_is_continued_off_the_record(command):
    with ModelServer([answer("ok")] * 4) as server:
        command("chat", *using(server), stdin="one\n")
        command("chat", "--continue", "--no-store", stdin="two\nthree\n")
    assert [each["role"] for each in server.requests[2].messages].count("user") == 3
    assert len(exported(command)) == 1


def test_a_chat_whose_runs_each_hold_their_history_goes_on(command, store):
    shutil.copyfile(DATA / "journal-1-chat.db", store)
    with (
        closing(sqlite3.connect(store)) as connection,
        connection,
    ):  # as the command would have marked them
        connection.execute(
            """UPDATE runs SET conversation = 'old', options = '{"model": "openai:m"}'"""
        )
    with ModelServer([answer("Again.")]) as server:
        assert (
            command("chat", "old", "--base-url", server.url, stdin="Once more\n").stdout
            == "Again.\n"
        )
    sent = prompt(server.requests[0])
    assert [sent.count(each) for each in ("你好！", "What is 6 * 7?", "6*7", "Bye.")] == [
        1,
        1,
        1,
        1,
    ]


def test_a_programs_session_needs_its_model_and_keeps_its_own_memories(command, store):
    script = [action("remember", text="The code is 4711."), answer("Noted.")]
    Agent(FakeModel(script), tools=[tools.remember], store=store).run("Note it", session="user-42")
    assert "started from Python" in command("chat", "user-42").stderr
    with ModelServer([action("recall", query="code"), answer("ok")] * 2) as server:
        for _ in range(2):
            command("chat", "user-42", "-t", "recall", *using(server), stdin="The code?\n")
            assert "4711" in last(server.requests[-1])


def test_turns_are_shown_exported_and_deleted(command, store):
    with ModelServer([answer("ok")] * 4) as server:
        name = command("chat", *using(server), stdin="first\nprivate\nthird\n").stderr.split()[-1]
        runs = exported(command)
        assert [len(run["history"]) for run in runs] == [0, 2, 4]
        assert (
            f"Conversation: {name}, turn 2 of 3"
            in command("runs", "show", runs[1]["run_id"]).stdout
        )
        assert f"--conversation {name}" in command("runs", "delete", runs[1]["run_id"]).stderr
        command("chat", name, stdin="fourth\n")
    assert "third" in prompt(server.requests[3]) and "private" not in prompt(server.requests[3])
    assert [
        command("runs", "delete", *more).returncode for more in ([], ["--conversation", "x"])
    ] == [2, 2]
    command("runs", "delete", "--conversation", name)
    assert not exported(command) and b"private" not in store.read_bytes()


def test_an_unknown_conversation(command):
    done = command("chat", "abc")
    assert done.returncode == 2 and "No conversation" in done.stderr


def test_on_a_terminal(command):
    script = [Reply(answer("Half"), fault="stall"), answer("First."), answer("Second.")]
    with ModelServer(script) as server, command.on_terminal("chat", *using(server)) as terminal:
        terminal.expect(">")
        terminal.type("slow\r")
        assert server.wait_for_request()
        terminal.type("\x03")
        terminal.expect("Stopped.")
        assert server.wait_for_hangup()

        terminal.expect(">")
        terminal.type("你坏\x7f吗\x1b[D好\r")  # backspace, and the left arrow
        terminal.expect("First.\r\n")
        terminal.expect(">")
        terminal.type("\x1b[A")  # the up arrow
        terminal.expect("你好吗")
        terminal.type("\r")
        terminal.expect("Second.\r\n")
        terminal.expect(">")
        terminal.type("exit\r")
        assert terminal.wait() == 0
    assert last(server.requests[1]) == "Question: 你好吗" and "停止" in prompt(server.requests[1])
    assert last(server.requests[2]) == "Question: 你好吗"


def test_sigterm_ends_the_chat(command):
    with ModelServer([Reply("", fault="stall")]) as server:
        process = command.start("chat", *using(server), stdin=subprocess.PIPE)
        process.stdin.write(b"one\ntwo\n")
        process.stdin.flush()
        assert server.wait_for_request(timeout=30)
        process.terminate()
        process.communicate()
    assert (process.returncode, len(server.requests)) == (130, 1)


@pytest.mark.parametrize("options", [[], ["--no-store"]])
def test_commands(command, options):
    lines = "one \\\nmore\ntwo\n/undo\n/model openai:other\n/tools get_time\nthree\n"
    lines += "/new\n/undo\n/tmp is full\n/help\n"
    with ModelServer([answer("ok")] * 4) as server:
        done = command(
            "chat", *using(server), *options, stdin=f"{lines}/hlep\n/model qwn\n/model\n"
        )
    third, fourth = server.requests[2:]
    assert "one\nmore" in prompt(third) and "Question: two" not in prompt(third)
    assert third.body["model"] == "other" and "calculator" not in prompt(third)
    assert [undated(each["content"]) for each in fourth.messages[1:]] == ["Question: /tmp is full"]
    for words in (
        "Tools: get_time",
        "nothing to undo",
        "/undo   Forget",
        "no command /hlep",
        "no provider",
    ):
        assert words in done.stderr
    assert done.stderr.count("Model: openai:other") == 2
    assert len(exported(command)) == (0 if options else 3)


def test_completion_and_several_lines_on_a_terminal(command):
    with (
        ModelServer([answer("Done.")]) as server,
        command.on_terminal("chat", *using(server)) as terminal,
    ):
        terminal.expect(">")
        terminal.type("/too\t")
        terminal.expect("ls")
        terminal.type("\r")
        terminal.expect("Tools: calculator")
        terminal.expect(">")
        terminal.type(
            "a\x1b\rb \\\r\x1b[200~c\nd\x1b[201~\r"
        )  # Alt-Enter, a backslash, and a paste
        terminal.expect("Done.\r\n")
    assert last(server.requests[0]) == "Question: a\nb \nc\nd"
