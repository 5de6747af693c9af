"""MCP tools, against real servers."""

import asyncio
import contextlib
import gc
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from react_agent import Agent, Limits, tool
from react_agent.errors import ToolError, UsageError
from react_agent.testing import FakeModel
from react_agent.tools import calculator
from react_agent.tools.mcp.tools import mcp_tools
from tests.helpers.common import ROOT, action, agent_on, answer, eventually, last, using
from tests.helpers.model_server import ModelServer

pytest.importorskip("mcp")

SERVER = str(ROOT / "tests" / "helpers" / "mcp_server.py")
SECRET = "open-sesame"
CODE = "The code of locker 7 is 6674."
LOOK_UP = [action("locker_code", locker=7), answer("6674")]


def stdio(kind, **settings):
    return {"command": sys.executable, "args": [SERVER, kind], **settings}


def call(tools, name, **args):
    return asyncio.run(next(each for each in tools if each.name == name)(**args))


def pid_of(tools):
    return json.loads(call(tools, "process"))["pid"]


def is_gone(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


@contextlib.contextmanager
def listening(transport, **env):
    words = [sys.executable, SERVER, "lockers", transport]
    with subprocess.Popen(
        words, env=os.environ | env, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


@pytest.fixture(scope="module")
def tools():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_API_KEY", "sk-model")
        patch.setenv("MY_KEY", SECRET)
        entry = stdio(
            "awkward", env={"LOCKER_KEY": "${MY_KEY}", "PORT": 80}, cwd=str(ROOT / "docs")
        )
        connected = mcp_tools({"servers": {"gym": entry, "off": {"disabled": True}}}, trust=True)
    with connected:
        yield connected


def test_a_call_that_times_out_leaves_the_session_usable(tools, driver):
    pid = pid_of(tools)
    with ModelServer([action("nap"), answer("Too slow."), *LOOK_UP]) as model:
        driver.run(agent_on(model, tools=tools, limits=Limits(tool_seconds=0.2)), "Nap.")
        assert driver.run(agent_on(model, tools=[calculator, *tools]), "Code?").answer == "6674"
    assert CODE in last(model.requests[3])
    assert pid_of(tools) == pid


def test_threads_share_a_session(tools):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda n: call(tools, "locker_code", locker=n), range(24)))
    assert [int(text.split()[4]) for text in results] == list(range(24))


def test_a_server_gets_its_own_environment_and_no_model_key(tools):
    process = json.loads(call(tools, "process"))
    assert (process["env"]["LOCKER_KEY"], process["env"]["PORT"]) == (SECRET, "80")
    assert not {"OPENAI_API_KEY", "MY_KEY"} & process["env"].keys()
    assert Path(process["cwd"]).samefile(ROOT / "docs")


def test_results_become_text(tools):
    assert call(tools, "mixed").splitlines() == [
        '{"城市": "北京"}',
        "<image: image/png, 1000 bytes, not shown>",
        "<resource note://1>",
        "你好",
        "<resource note://2: binary data, 1000 bytes, not shown>",
        "<link to plan: note://3>",
    ]
    with pytest.raises(
        ToolError, match=r"^The key \*\*\* has expired\. See postgres://gym:\*\*\*@db/keys$"
    ):
        call(tools, "refuse")


@pytest.mark.parametrize("trust", ["no", "false", "", 1, None])
def test_trust_must_be_a_real_flag(trust):
    with pytest.raises(UsageError, match="trust must be True or False"):
        mcp_tools([sys.executable, SERVER], trust=trust)


def test_a_dead_server_is_reported_and_started_again(tools):
    with pytest.raises(ToolError, match='"gym" stopped'):
        call(tools, "die")
    assert call(tools, "locker_code", locker=7) == CODE


def test_names_are_distinct_and_closing_ends_the_servers():
    async def connect_inside_a_loop():
        return mcp_tools(
            {"mcpServers": {"a": stdio("awkward"), "b": stdio("lockers"), "c": stdio("paged")}}
        )

    with asyncio.run(connect_inside_a_loop()) as tools:
        names = {each.name for each in tools}
        assert {
            "a_locker_code",
            "b_locker_code",
            "calculator",
            "page_0",
            "page_1",
            "page_2",
        } < names
        assert "search_files" in names
        assert all(each.needs_approval for each in tools)  # in spite of readOnlyHint
        assert call(tools, "b_locker_code", locker=7) == CODE
        pid = pid_of(tools)
    assert is_gone(pid)
    with pytest.raises(ToolError, match="has been closed"):
        call(tools, "process")


def result_of(tools, name, **args):
    agent = Agent(FakeModel([action(name, **args), answer("Done.")]), tools=tools)
    return agent.run("Go.").steps[0].observation


def test_a_tool_is_renamed_only_beside_another_of_its_name(tools):
    assert result_of(tools, "calculator") == "the server's own"
    assert result_of([*tools, calculator], "gym_calculator") == "the server's own"
    assert result_of([*tools, calculator], "calculator", expression="1+1") == "2"
    assert result_of(tools, "calculator") == "the server's own"  # The other agent changed nothing.


def test_a_qualified_name_that_is_taken_gets_a_number(tools):
    own = tool(lambda: "mine", name="gym_calculator", description="Mine.")
    assert result_of([*tools, calculator, own], "gym_calculator") == "mine"
    assert result_of([*tools, calculator, own], "gym_calculator_2") == "the server's own"


def test_a_tool_with_other_flags_is_renamed_too_but_not_one_that_the_user_named(tools):
    [theirs] = [each for each in tools if each.name == "calculator"]
    changed = tool(theirs, read_only=True)
    assert result_of([calculator, changed], "gym_calculator") == "the server's own"
    for twins in ([calculator, tool(theirs, name="calculator")], [theirs, theirs]):
        with pytest.raises(UsageError, match="Two tools are named calculator"):
            Agent(FakeModel([]), tools=twins)


def test_servers_of_separate_calls_may_share_a_name(tools):
    with mcp_tools({"servers": {"pool": stdio("lockers")}}, trust=True) as others:
        calls = [action(f"{server}_locker_code", locker=7) for server in ("gym", "pool")]
        result = Agent(FakeModel([*calls, answer("6674")]), tools=[*tools, *others]).run("Code?")
    assert [step.observation for step in result.steps] == [CODE, CODE]


def test_a_run_that_used_a_qualified_name_resumes_without_the_clash(tools, tmp_path):
    held = [tool(each, needs_approval=True) for each in tools]
    store = tmp_path / "runs.db"
    first = Agent(FakeModel([action("gym_calculator")]), tools=[calculator, *held], store=store)
    paused = first.run("Go.")
    assert paused.pending.tool == "gym_calculator"
    second = Agent(FakeModel([answer("Done.")]), tools=held, store=store)
    result = second.resume(paused.run_id, approve=True)
    assert result.steps[0].observation == "the server's own"


def test_a_server_lives_as_long_as_one_of_its_tools():
    kept = [
        each for each in mcp_tools([sys.executable, SERVER, "awkward"]) if each.name == "process"
    ]
    gc.collect()
    pid = pid_of(kept)
    del kept
    gc.collect()
    assert eventually(lambda: is_gone(pid))


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_http(transport):
    with listening(transport, SERVER_TOKEN=SECRET) as url:
        with pytest.raises(UsageError, match=r"HTTP 401.*headers") as refusal:
            mcp_tools(f"{url}?key={SECRET}")
        assert SECRET not in str(refusal.value)
        tools = mcp_tools(
            {"mcpServers": {"gym": {"url": url, "headers": {"Authorization": f"Bearer {SECRET}"}}}}
        )
        assert call(tools, "locker_code", locker=7) == CODE
    with tools:
        for _ in range(2):
            with pytest.raises(ToolError, match=r'"gym" (stopped|did not start)'):
                call(tools, "locker_code", locker=7)


def test_a_failed_start_quotes_the_server_without_its_secrets(tmp_path):
    script = tmp_path / "server.py"
    script.write_text(
        "import os, sys; sys.exit(f'\\x1b[31mBad: {os.environ[\"KEY\"]} {sys.argv[2]}')"
    )
    with pytest.raises(
        UsageError, match=r"(?s)did not start: it exited.*\n  Bad: \*\*\* \*\*\*$"
    ) as failure:
        mcp_tools([f"KEY={SECRET}", sys.executable, script, "-p", "swordfish"])
    assert "swordfish" not in str(failure.value)


def test_starting_has_a_time_limit(monkeypatch):
    monkeypatch.setattr("react_agent.tools.mcp.session.START_SECONDS", 0.2)
    with pytest.raises(UsageError, match=r"no answer in 0\.2 seconds"):
        mcp_tools([sys.executable, "-c", "import sys; sys.stdin.read()"])


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(UsageError, match=r'pip install "\.\[mcp\]"'):
        mcp_tools("python server.py")


def journal_bytes():
    paths = Path(os.environ["REACT_AGENT_HOME"]).rglob("*")
    return b"".join(path.read_bytes() for path in paths if path.is_file())


def test_the_command_resumes_from_a_file_whose_secrets_it_never_records(command):
    settings = {"mcpServers": {"gym": stdio("awkward", env={"LOCKER_KEY": SECRET})}}
    (command.folder / "mcp.json").write_text(json.dumps(settings), encoding="utf-16")
    with ModelServer([action("refuse"), answer("Expired.")]) as model:
        asked = command(*using(model), "--mcp", "mcp.json", "Code?")
        resumed = command("resume", "--approve")
    assert (asked.returncode, resumed.stdout) == (4, "Expired.\n")
    assert "has expired" in last(model.requests[1])
    assert "noise" not in asked.stdout + asked.stderr
    assert b"mcp.json" in journal_bytes() and SECRET.encode() not in journal_bytes()


def test_the_command_asks_again_for_a_url_that_may_hold_a_secret(command):
    with listening("http") as url, ModelServer(LOOK_UP) as model:
        spec = ("--mcp", f"{url}?k={SECRET}")
        assert command(*using(model), *spec, "Code?").returncode == 4
        assert "--mcp of this run" in command("resume", "--approve").stderr
        assert command("resume", "--approve", *spec).stdout == "6674\n"
    assert CODE in last(model.requests[1])
    assert b"withheld" in journal_bytes() and SECRET.encode() not in journal_bytes()


def test_ctrl_c_ends_the_server_and_trust_is_not_recorded(command):
    spec = shlex.join([sys.executable, SERVER, "awkward"])
    with (
        ModelServer([action("process"), action("nap")]) as model,
        command.start(*using(model), "--mcp", spec, "--trust-mcp", "Nap.") as process,
    ):
        assert model.wait_for_request(2, timeout=60)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert is_gone(int(re.search(r"pid\D+(\d+)", last(model.requests[1]))[1]))
    assert b"awkward" in journal_bytes() and b"trust_mcp" not in journal_bytes()


def test_the_command_lists_mcp_tools_after_the_defaults(command):
    listing = command("tools", "--mcp", shlex.join([sys.executable, SERVER])).stdout
    assert listing.startswith("calculator(")
    assert "locker_code(locker: integer)  [may need approval]" in listing


def test_the_example():
    with ModelServer([action("find_book", title="Walden"), answer("Shelf 36.")]) as model:
        env = os.environ | {"REACT_AGENT_MODEL": "openai:m", "OPENAI_BASE_URL": model.url}
        printed = subprocess.check_output(
            [sys.executable, ROOT / "examples" / "mcp_tools.py"], env=env
        )
    assert printed == b"Shelf 36.\n"
    assert "Walden is on shelf 36." in last(model.requests[1])


@pytest.mark.parametrize(
    ("trust", "expected"), [(True, ["locker_code"]), ("reads", ["locker_code"]), (False, [])]
)
def test_only_a_trusted_server_is_believed_that_a_tool_only_reads(trust, expected):
    with mcp_tools([sys.executable, SERVER], trust=trust) as tools:
        assert [each.name for each in tools if each.read_only] == expected
