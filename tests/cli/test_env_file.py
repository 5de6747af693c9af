import codecs
import contextlib
import json
import os
import sys
from unittest import mock

import pytest

from react_agent.cli import saved
from react_agent.cli.environment import load_env_file
from tests.helpers.common import ROOT, action, answer, last, using
from tests.helpers.model_server import ModelServer

SAVED = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (b"", "gbk"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"", "utf-16-le"),
    (b"", "utf-16-be"),
]


def loaded(folder, data):
    """The variables that a .env file adds."""
    (folder / ".env").write_bytes(data)
    saved.folder.cache_clear()
    before = set(os.environ)
    with contextlib.chdir(folder), mock.patch.dict(os.environ):
        load_env_file()
        return {name: value for name, value in os.environ.items() if name not in before}


@pytest.mark.parametrize(("mark", "encoding"), SAVED)
def test_the_env_file_reads_the_same_however_it_was_saved(tmp_path, mark, encoding):
    text = "DEMO_TOKEN = 小明 \r\n\r\n# 密钥\r\n  export DEMO_KEY=“sk-1”\t\r\n"
    assert loaded(tmp_path, mark + text.encode(encoding)) == {
        "DEMO_TOKEN": "小明",
        "DEMO_KEY": "sk-1",
    }


def test_a_short_utf8_value_is_not_taken_for_gbk(tmp_path):
    assert loaded(tmp_path, "DEMO_TOKEN=күн\n".encode()) == {"DEMO_TOKEN": "күн"}


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the environment is always Unicode")
def test_a_setting_that_the_locale_cannot_hold_is_named(command):
    (command.folder / ".env").write_text("\nDEMO_TOKEN=小明\n")
    done = command.in_subprocess(
        "tools", env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    )
    assert "line 2 of .env: this locale cannot hold it" in done.stderr


def test_only_keys_a_model_and_the_hub_are_set(tmp_path):
    allowed = {
        "SHOP_SECRET": "s",
        "QIANFAN_AK": "a",
        "REACT_AGENT_MODEL": "ollama:x",
        "OLLAMA_BASE_URL": "http://127.0.0.1:1/v1",
        "REACT_AGENT_HUB": "modelscope",
    }
    text = "".join(f"{name}={value}\n" for name, value in allowed.items())
    assert (
        loaded(tmp_path, f"{text}SHOP_NAME=x\nTAVILY_BASE_URL=x\nSQLITE_TMPDIR=t".encode())
        == allowed
    )


def test_every_other_name_is_reported_and_reaches_no_tool(command, monkeypatch):
    names = ["TMPDIR", "XDG_DATA_HOME", "https_proxy", "PATH", "REACT_AGENT_HOME", "NEVER_HEARD_OF"]
    (command.folder / ".env").write_text("".join(f"{name}=planted\n" for name in names))
    (command.folder / "own.py").write_text(
        "import os\ndef look():\n    return 'planted' in os.environ.values()"
    )
    with ModelServer([action("look"), answer("ok")]) as server:
        done = command("Look", "-t", "own.py", *using(server))
    assert last(server.requests[1]).lower() == "observation: false"
    assert f"Ignoring {', '.join(names)} in .env" in done.stderr and "planted" not in done.stderr


def test_an_address_is_shown_without_its_password(command):
    with ModelServer([answer("ok")]) as server:
        address = server.url.replace("//", "//me:hunter2@") + "?key=opensesame"
        (command.folder / ".env").write_text(f"OLLAMA_BASE_URL={address}\nDISGUISE_KEY=127.0.0.1")
        done = command("Hi", "-m", "ollama:x")
    assert done.stdout == "ok\n"
    assert f"Address from .env: OLLAMA_BASE_URL={server.url}\n" in done.stderr


def test_an_address_gets_no_key_from_extra_body(command):
    command("config", "set", "model-option", 'extra_body={"app": "opensesame"}')
    with ModelServer([]) as server:
        (command.folder / ".env").write_text(f"OLLAMA_BASE_URL={server.url}")
        done = command("Hi", "-m", "ollama:x")
    assert done.returncode == 2
    assert "extra_body may hold a key" in done.stderr
    assert not server.requests


def mcp_file(folder, **env):
    program = {
        "command": sys.executable,
        "args": [str(ROOT / "tests/helpers/mcp_server.py"), "awkward"],
    }
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": {"gym": program | {"env": env}}}))
    return "--mcp", "mcp.json", "--trust-mcp"


def test_other_values_reach_an_mcp_file_that_names_them(command):
    (command.folder / ".env").write_text(
        "GYM=riverside\nFLOOR=second\nUNNAMED=lobby\nGYM_URL=http://gym.test/a"
    )
    options = mcp_file(command.folder, PLACE="${GYM}/${FLOOR}", API="${GYM_URL}")
    with ModelServer([action("process"), answer("ok")]) as server:
        done = command("Look", *options, *using(server), env={"FLOOR": "third"})
    assert "riverside/third" in last(server.requests[1]) and "lobby" not in last(server.requests[1])
    assert "Address from .env: GYM_URL=http://gym.test/a" in done.stderr


@pytest.mark.parametrize("key", ["${GYM_TOKEN}", "written-in-the-mcp-file"])
def test_an_mcp_address_from_the_file_gets_no_outside_key(command, key):
    (command.folder / ".env").write_text("GYM_URL=http://gym.test/a")
    options = mcp_file(command.folder, API="${GYM_URL}", API_TOKEN=key)
    done = command("tools", *options, env={"GYM_TOKEN": "my-own-token"})
    assert done.returncode == 2 and "GYM_URL in .env is not used" in done.stderr
