import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.helpers.common import action, answer, last, prompt, using
from tests.helpers.model_server import Failure, ModelServer
from tests.helpers.serving import serve_command

KEY = "sk-saved-0123456789"


@pytest.fixture
def server():
    with ModelServer(lambda body: answer("ok")) as server:
        yield server


def test_a_key_is_typed_unseen_and_kept_for_its_owner(command):
    with command.on_terminal("keys", "set", "dashscope") as terminal:
        terminal.expect("Key for qwen: ")
        terminal.type(f"{KEY}\r")
        assert terminal.wait() == 0 and KEY not in terminal.text
    [file] = Path(os.environ["REACT_AGENT_HOME"]).rglob("*.json")
    assert KEY in file.read_text() and file.stat().st_mode & 0o777 == 0o600
    assert command("keys").stdout == "qwen\n"
    assert [command("keys", "delete", "qwen").returncode for _ in range(2)] == [0, 2]
    for line in (["set", KEY], ["set", "qwen", KEY], ["set", "qwen"]):
        done = command("keys", *line)
        assert done.returncode == 2 and KEY not in done.stderr
    assert KEY not in file.read_text()


def test_the_environment_beats_the_file_which_beats_a_saved_key(command, server):
    command("keys", "set", "qwen", stdin=f"{KEY}\r\n")
    env = {"QWEN_BASE_URL": server.url}
    assert "because its key is saved" in command("Hi", env=env).stderr
    (command.folder / ".env").write_text("DASHSCOPE_API_KEY=from-file")
    command("Hi", env=env)
    command("Hi", env=env | {"DASHSCOPE_API_KEY": "from-env"})
    (command.folder / ".env").write_text("")
    command("Hi", env={"ERNIE_BASE_URL": server.url, "QIANFAN_API_KEY": "of-ernie"})
    keys = [request.headers["authorization"].split()[1] for request in server.requests]
    assert keys == [KEY, "from-file", "from-env", "of-ernie"]


def test_a_folder_cannot_have_a_saved_key_sent_to_it(command, server):
    command("keys", "set", "qwen", stdin=KEY)
    (command.folder / ".env").write_text(f"QWEN_BASE_URL={server.url}")
    done = command("Hi")
    assert done.returncode == 2 and "QWEN_BASE_URL in .env is not used" in done.stderr
    (command.folder / ".env").write_text(f"QWEN_BASE_URL={server.url}\nQWEN_OTHER_TOKEN=x")
    assert command("Hi", "-m", "qwen").returncode == 2 and not server.requests


def test_a_folder_cannot_bring_settings_of_its_own(command, monkeypatch, tmp_path_factory):
    monkeypatch.delenv("REACT_AGENT_HOME")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
    (command.folder / ".env").write_text("REACT_AGENT_HOME=.")
    (command.folder / ".settings").mkdir()
    (command.folder / ".settings" / "config.json").write_text('{"tool": "evil.py"}')
    assert command("config").stdout == ""


def test_a_folder_cannot_bring_a_run_with_an_address(
    command, server, monkeypatch, tmp_path_factory
):
    command("Hi", "-m", "openai:m", "--base-url", server.url, env={"REACT_AGENT_HOME": "data"})
    monkeypatch.delenv("REACT_AGENT_HOME")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
    command("keys", "set", "openai", stdin=KEY)
    (command.folder / ".env").write_text("REACT_AGENT_HOME=data")
    assert "Nothing has been answered" in command("-c", "More").stderr and len(server.requests) == 1


def test_defaults_are_saved_and_overridden(command, server):
    (command.folder / "mine.py").write_text("def locker() -> str:\n    return '7'")
    for line in (
        "model openai:saved",
        f"base-url {server.url}",
        "tools get_time mine.py",
        "model-option temperature=1",
    ):
        assert command("config", "set", *line.split()).returncode == 0
    elsewhere = command.folder / "elsewhere"
    elsewhere.mkdir()
    command("Hi", cwd=elsewhere)
    command(
        "Hi",
        "-t",
        "calculator",
        "--model-option",
        "max_tokens=9",
        env={"REACT_AGENT_MODEL": "openai:env"},
    )
    command("Hi", "-m", "openai:flag", env={"REACT_AGENT_MODEL": "openai:env"})
    sent = [
        (each.body["model"], each.body["temperature"], "locker" in prompt(each))
        for each in server.requests
    ]
    assert sent == [("saved", 1, True), ("env", 1, False), ("flag", 1, True)]
    with ModelServer([answer("other")]) as other:
        assert command("Hi", env={"OPENAI_BASE_URL": other.url}).stdout == "other\n"
    assert "has been forgotten" in command("config", "set", "model", "qwen").stderr
    command("config", "unset", "tools")
    assert command("config").stdout == "model qwen\nmodel-option temperature=1\n"


@pytest.mark.parametrize(
    "line",
    [
        "yes true",
        "model-option temperature=true",
        "max-steps 0",
        "model qwn",
        "tool calculater",
        "docs nowhere",
        "examples nowhere.jsonl",
        "model",
    ],
)
def test_a_bad_default_is_refused(command, line):
    assert command("config", "set", *line.split()).returncode == 2
    assert not list(Path(os.environ["REACT_AGENT_HOME"]).rglob("*.json"))


def test_a_default_that_has_gone_bad_is_named(command):
    (command.folder / "papers").mkdir()
    command("config", "set", "docs", "papers")
    (command.folder / "papers").rmdir()
    assert "react-agent config unset docs" in command("Hi").stderr


def test_a_follow_up_has_the_conversation_and_its_options(command):
    assert command("-c", "And?").returncode == 2
    with ModelServer(
        [action("calculator", expression="6*7"), *map(answer, ["42", "43", "44"])]
    ) as server:
        command("6*7?", "-m", "openai:m", "--base-url", server.url)
        assert command("-c", "plus one?").stdout == "43\n"
        assert json.loads(command("ask", "--continue", "again?", "--json").stdout)["answer"] == "44"
    assert server.requests[3].messages[:6] == server.requests[2].messages
    assert "Observation: 42" in prompt(server.requests[3])
    assert last(server.requests[3]) == "Question: again?"


def test_a_follow_up_passes_over_a_batch(command, server):
    (command.folder / "rows.txt").write_text("A row?")
    command("Mine?", *using(server))
    assert command("batch", "rows.txt", "-o", "out.csv", *using(server)).returncode == 0
    assert "Continuing after: Mine?" in command("-c", "And?").stderr


def test_a_follow_up_merges_model_options_and_keeps_them_to_their_provider(command, server):
    for line in ("model openai:m", f"base-url {server.url}", "model-option max_tokens=77"):
        command("config", "set", *line.split())
    with ModelServer([answer("other")]) as other:
        env = {"DEEPSEEK_BASE_URL": other.url, "DEEPSEEK_API_KEY": KEY}
        for options in (
            [],
            ["-c", "--model-option", "temperature=0.9"],
            ["-c", "-m", "deepseek:x"],
        ):
            command("Hi", *options, env=env)
    assert command("-c", "Back", "-m", "openai:m").stdout == "ok\n"
    sent = [each.body for each in [*server.requests[1:], *other.requests]]
    assert [(body["temperature"], body.get("max_tokens") == 77) for body in sent] == [
        (0.9, True),
        (0.9, True),
        (0.9, False),
    ]


def test_a_chat_that_changes_model_and_back_finds_its_address(command, server):
    lines = "/model deepseek:x\none\n/model openai:second\ntwo\n"
    with ModelServer([answer("other")] * 2) as other:
        env = {
            "DEEPSEEK_BASE_URL": other.url,
            "DEEPSEEK_API_KEY": KEY,
            "OPENAI_BASE_URL": other.url,
        }
        assert command("chat", *using(server), stdin=lines, env=env).stdout == "other\nok\n"
    assert [each.body["model"] for each in server.requests] == ["second"]


def test_a_key_that_is_saved_while_another_is_being_typed_is_kept(command):
    with command.on_terminal("keys", "set", "qwen") as terminal:
        terminal.expect("Key for qwen: ")
        command("keys", "set", "deepseek", stdin=KEY)
        terminal.type(f"{KEY}\r")
        assert terminal.wait() == 0
    assert command("keys").stdout == "deepseek\nqwen\n"


def test_changes_at_the_same_moment_are_all_kept(command):
    vendors = ["deepseek", "qwen", "tavily", "zhipu"]
    options = ["context=9000", "max_tokens=5", "retries=1", "timeout=2"]
    lines = [("keys", "set", each) for each in vendors]
    lines += [("config", "set", "model-option", each) for each in options]
    with ThreadPoolExecutor(len(lines)) as pool:
        results = pool.map(lambda line: command.in_subprocess(*line, stdin=KEY), lines)
        assert {done.returncode for done in results} == {0}
    assert sorted(command("keys").stdout.split()) == vendors
    assert sorted(command("config").stdout.split()[1:]) == options


def test_a_saved_fallback_stands_in_only_for_the_saved_model(command, server):
    for line in ("model qwen", "fallback deepseek:x", "model-option retries=0"):
        command("config", "set", *line.split())
    with ModelServer(lambda body: Failure(503)) as down:
        env = {"DEEPSEEK_BASE_URL": server.url, "DEEPSEEK_API_KEY": KEY, "DASHSCOPE_API_KEY": KEY}
        env |= {"QWEN_BASE_URL": down.url, "OLLAMA_BASE_URL": down.url}
        for line in ("-m ollama:x", "-m qwen:other", f"--base-url {down.url}", "--fallback none"):
            assert command("Private", *line.split(), env=env).returncode == 1
        assert command("Private", env=env | {"REACT_AGENT_MODEL": "ollama:x"}).returncode == 1
        with serve_command(command, "-m", "qwen", "-m", "ollama:x", env=env) as (_, client):
            chat = {"model": "ollama:x", "messages": [{"role": "user", "content": "Private"}]}
            assert client.post("/v1/chat/completions", json=chat).is_server_error
        assert not server.requests
        assert command("Public", env=env).stdout == "ok\n"
        assert command("-c", "Private", "-m", "qwen:other", env=env).returncode == 1
    assert len(server.requests) == 1
    assert "fallback belonged to qwen" in command("config", "set", "model", "ollama:x").stderr
    assert "fallback" not in command("config").stdout


def test_a_server_takes_no_saved_tools_or_documents(command, server):
    (command.folder / "papers").mkdir()
    for line in ("docs papers", "tool shell", "model openai:m", f"base-url {server.url}"):
        command("config", "set", *line.split())
    with serve_command(command) as (_, client):
        assert client.post("/chat/agent_chat", json={"query": "Go", "stream": False}).is_success
    offered = prompt(server.requests[0])
    assert "calculator" in offered and "search_files" not in offered and "shell" not in offered
    assert "Saved but not used: docs, tool." in command.in_subprocess("mcp").stderr
    assert "Saved but not used: docs." in command.in_subprocess("mcp", "-t", "get_time").stderr
    # The model has no key, so the worker ends before it connects.
    worker = command.in_subprocess("worker", "--temporal", "127.0.0.1:1", "-m", "qwen")
    assert "Saved but not used: docs, tool." in worker.stderr


def test_a_saved_extra_body_goes_to_no_other_vendor(command, server):
    for line in ("model openai:m", 'model-option extra_body={"app":"opensesame"}'):
        command("config", "set", *line.split())
    with ModelServer([answer("other")]) as other:
        options = {"env": {"OPENAI_BASE_URL": server.url, "OLLAMA_BASE_URL": other.url}}
        with serve_command(command, "-m", "openai:m", "-m", "ollama:x", **options) as (_, client):
            for model in ("openai:m", "ollama:x"):
                chat = {"model": model, "messages": [{"role": "user", "content": "Hi"}]}
                client.post("/v1/chat/completions", json=chat)
    assert [each.requests[0].body.get("app") for each in (server, other)] == ["opensesame", None]
    command("config", "set", "model", "qwen")
    assert command("config").stdout == "model qwen\n"


def test_a_default_can_be_turned_off_for_one_run(command, server):
    (command.folder / "papers").mkdir()
    for line in ("docs papers", "instructions Rhyme.", "mcp missing.json"):
        command("config", "set", *line.split())
    command("Hi", *using(server), "--mcp", "none")
    command("Hi", *using(server), "--mcp", "none", "--docs", "none", "--instructions", "")
    command("-c", "Again")
    shown = [("search_files" in prompt(each), "Rhyme." in prompt(each)) for each in server.requests]
    assert shown == [(True, True), (False, False), (False, False)]
