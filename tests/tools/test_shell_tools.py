import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from react_agent import Agent, Limits
from react_agent.providers.vendors.table import VENDORS
from react_agent.testing import FakeModel
from react_agent.tools.command.tools import shell
from tests.helpers.common import action, answer, eventually, last

linux = pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux lets a process adopt orphans"
)

# A child, an orphan in a session of its own, and a shell that ignores polite signals.
FAMILY = "trap '' TERM INT; sleep 99 & echo $$ $! > p; (setsid sleep 99 & echo $! >> p); mv p pids"


def agent(work, command, seconds=60, name="shell", approve=True):
    model = FakeModel([action(name, command=command), answer("done")])
    return Agent(
        model, tools=[shell], workdir=work, approve=approve, limits=Limits(tool_seconds=seconds)
    )


def run(work, command):
    return agent(work, command).run("Go").steps[0].observation


def survivors(work):
    pids = (work / "pids").read_text().split()
    assert len(pids) == 3
    return [pid for pid in pids if Path("/proc", pid).exists()]


def test_a_command_waits_for_approval(tmp_path, driver):
    runner = agent(tmp_path, "touch made", name="shell工具", approve=None)
    paused = driver.run(runner, "执行命令")
    assert paused.status == "needs_approval" and not (tmp_path / "made").exists()
    assert (
        driver.resume(runner, paused, approve=True).steps[0].observation
        == "退出码 0。\n（没有输出。）"
    )
    assert (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo out; echo err >&2; exit 3", "Exit status 3.\nout\nerr"),
        ("cat; echo 没有输入", "Exit status 0.\n没有输入"),
        ("yes | head -1", "Exit status 0.\ny"),
        ("echo bye; kill 0", "Killed by signal 15.\nbye"),
    ],
)
def test_status_and_output(tmp_path, command, expected):
    assert run(tmp_path, command) == expected


@pytest.mark.parametrize("encodings", [["gbk"], ["utf-16"], ["gbk", "utf-8"]], ids=str)
def test_output_is_decoded(tmp_path, encodings):
    (tmp_path / "out").write_bytes(b"".join("找不到文件\r\n".encode(name) for name in encodings))
    assert run(tmp_path, "cat out") == "Exit status 0." + "\n找不到文件" * len(encodings)


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
@pytest.mark.parametrize("lines", [2000, 100_000])
def test_long_output_keeps_its_start_and_its_end(tmp_path, encoding, lines):
    (tmp_path / "out").write_text("".join(f"第{n}行内容\n" for n in range(lines)), encoding)
    model = FakeModel([action("shell", command="cat out"), answer("done")])
    shown = (
        Agent(model, tools=[shell], workdir=tmp_path, approve=True).run("Go").steps[0].observation
    )
    assert shown.startswith("Exit status 0.\n第0行内容\n") and shown.endswith(
        f"第{lines - 1}行内容"
    )
    assert f"{(tmp_path / 'out').stat().st_size} bytes is omitted" in shown
    assert shown in last(model.requests[-1])


def test_a_module_in_the_working_folder_is_not_imported(tmp_path, monkeypatch):
    (tmp_path / "queue.py").write_text("raise SystemExit(1)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert run(tmp_path, "ls") == "Exit status 0.\nqueue.py"


@linux
def test_the_limit_kills_everything_and_keeps_the_output(tmp_path, driver):
    result = driver.run(agent(tmp_path, f"{FAMILY}; echo begun; yes", seconds=3), "Go")
    shown = result.steps[0].observation
    assert (
        shown.startswith("Killed at the time limit")
        and "\nbegun\ny\n" in shown
        and len(shown) < 25_000
    )
    assert result.answer == "done" and not survivors(tmp_path)


@linux
def test_background_children_end_with_the_command(tmp_path):
    assert run(tmp_path, f"{FAMILY}; echo over") == "Exit status 0.\nover"
    assert not survivors(tmp_path)


@linux
@pytest.mark.parametrize("how", ["task", "stream"])
def test_cancelling_kills_everything(tmp_path, how):
    runner = agent(tmp_path, f"{FAMILY}; sleep 100")

    async def listen():
        return [event async for event in runner.astream("Go")]

    async def main():
        task = asyncio.create_task(runner.arun("Go") if how == "task" else listen())
        assert await asyncio.to_thread(eventually, (tmp_path / "pids").exists)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled() and not survivors(tmp_path)

    asyncio.run(main())


@linux
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("start", ["agent.run('Go')", "asyncio.run(agent.arun('Go'))"])
def test_nothing_outlives_the_agent(tmp_path, number, start):
    program = f"""
import asyncio, signal
from react_agent import Agent
from react_agent.testing import FakeModel
from react_agent.tools.command.tools import shell
signal.signal(signal.SIGINT, signal.default_int_handler)
model = FakeModel({action("shell", command=f"{FAMILY}; sleep 100")!r})
agent = Agent(model, tools=[shell], approve=True)
{start}
"""
    command = [sys.executable, "-c", program]
    with subprocess.Popen(
        command, cwd=tmp_path, start_new_session=True, stderr=subprocess.DEVNULL
    ) as process:
        assert eventually((tmp_path / "pids").exists)
        os.killpg(process.pid, number)
    assert process.returncode == -number
    assert eventually(lambda: not survivors(tmp_path))


def test_secrets_are_kept_out_of_the_environment(tmp_path, monkeypatch):
    names = [name for vendor in VENDORS for name in vendor.key_variables]
    names += [
        "QIANFAN_AK",
        "QIANFAN_BEARER_TOKEN",
        "DASHSCOPE_API_KEY_FILE_PATH",
        "TAVILY_API_KEY",
        "AMAP_KEY",
    ]
    names += [
        "BOCHA_API_KEY",
        "HF_TOKEN",
        "AWS_SECRET_ACCESS_KEY",
        "PGPASSWORD",
        "my_apikey",
        "BAIDU_MAP_AK",
    ]
    secret = dict.fromkeys(names, "hush") | {
        "OPENAI_BASE_URL": "https://me:hush@example.test/v1",
        "SEARCH_URL": "https://example.test/?q=1&api_key=hush",
        "MINE": "sk-hush0123456789",
    }
    plain = dict.fromkeys(
        ["TOKENIZERS_PARALLELISM", "SSH_AUTH_SOCK", "KEYBOARD", "AUTHOR", "TASK"], "seen"
    )
    for name, value in (secret | plain).items():
        monkeypatch.setenv(name, value)
    shown = run(tmp_path, "env | grep -e hush -e =seen").splitlines()[1:]
    assert sorted(shown) == sorted(f"{name}=seen" for name in plain)
