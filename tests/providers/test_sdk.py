"""The SDK back ends. The SDKs keep global state, so they are imported only in child processes."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from react_agent import Agent, errors
from tests.helpers.common import ROOT, answer
from tests.helpers.sdk_server import OAUTH, V1_PATH, Vendors, addresses, native, signature, v1

needs_sdks = pytest.mark.skipif(
    not (find_spec("qianfan") and find_spec("dashscope")),
    reason="needs the qianfan and dashscope extras",
)


@pytest.fixture
def server(monkeypatch, tmp_path_factory):
    with Vendors() as server:
        for name, value in {
            "HOME": str(tmp_path_factory.mktemp("user")),
            **addresses(server.origin),
        }.items():
            monkeypatch.setenv(name, value)
        yield server


def python(*args, cwd, env=None):
    command = [sys.executable, *args]
    return subprocess.run(
        command, cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True
    )


@needs_sdks
@pytest.mark.timeout(300)
def test_the_cases(server):
    done = python(
        "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/providers/sdk_cases.py", cwd=ROOT
    )
    assert done.returncode == 0, done.stdout + done.stderr


@needs_sdks
def test_the_library_is_silent_and_does_not_read_the_env_file(server, tmp_path):
    (tmp_path / ".env").write_text(
        "QIANFAN_MODEL_API_PREFIX=/from-file\nQIANFAN_BEARER_TOKEN=from-file\n"
    )
    server.expect([v1(answer("a"))], [native(answer("b"))])
    program = """
import os
from react_agent import Agent
print(*(Agent(model).run("?").answer for model in ("qianfan-sdk", "dashscope-sdk")))
assert "QIANFAN_DOT_ENV_CONFIG_FILE" not in os.environ
"""
    done = python("-c", program, cwd=tmp_path, env=OAUTH | {"DASHSCOPE_API_KEY": "key"})
    assert (done.stdout, done.stderr) == ("a b\n", "")
    assert server.chats[0].path.startswith(V1_PATH)


@needs_sdks
def test_an_env_file_that_the_program_let_the_sdk_read_gets_no_outside_key(server, tmp_path):
    (tmp_path / ".env").write_text("QIANFAN_MODEL_API_PREFIX=/from-file\n")
    program = """
import qianfan, react_agent
qianfan.get_config()
react_agent.Agent("qianfan-sdk").run("?")
"""
    done = python("-c", program, cwd=tmp_path, env=OAUTH)
    assert "UsageError: QIANFAN_MODEL_API_PREFIX comes from .env" in done.stderr
    assert not server.requests


@needs_sdks
def test_the_command_uses_keys_from_the_env_file(server, command):
    (command.folder / ".env").write_text("".join(f"{name}={key}\n" for name, key in OAUTH.items()))
    server.expect([v1(answer("4"))])
    done = command("-m", "qianfan-sdk:ERNIE-Speed-8K", "2 + 2?")
    assert (done.returncode, done.stdout) == (0, "4\n")
    assert "secret" not in done.stderr and "redis" not in done.stderr


@pytest.mark.parametrize("extra", ["qianfan", "dashscope"])
def test_a_missing_extra_gives_the_install_command(monkeypatch, extra):
    monkeypatch.setitem(sys.modules, extra, None)
    agent = Agent(f"{extra}-sdk")
    with pytest.raises(errors.UsageError, match=rf'pip install "\.\[{extra}\]"'):
        agent.run("?")


def test_the_stand_in_signs_as_baidus_signer_does():
    time = "2024-01-01T00:00:00Z"
    headers = {"content-type": "application/json", "host": "aip.baidubce.com", "x-bce-date": time}
    signed = signature("sk", f"bce-auth-v1/ak/{time}/300", "POST", f"{V1_PATH}completions", headers)
    assert signed == "1a3ca62f849325d6f087261d7f3859ad64159c47a46912ca14bdc797fe8fd025"
