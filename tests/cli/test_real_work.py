"""Several built-in tools together, through the command."""

import pytest

from react_agent import tools
from tests.helpers.common import answer, last, plan, prompt, using
from tests.helpers.model_server import ModelServer
from tests.helpers.web_services import KEY, WebServices


def test_the_exports():
    assert tools.__all__ == [
        "append_to_file",
        "ask_user",
        "calculator",
        "edit_file",
        "fetch_page",
        "get_current_temperature",
        "get_time",
        "list_files",
        "math_solver",
        "mcp_tools",
        "openapi_tools",
        "query_table",
        "read_file",
        "recall",
        "remember",
        "run_python",
        "save_table",
        "search",
        "search_files",
        "search_wikipedia",
        "shell",
        "translate",
        "update_plan",
        "weather",
        "write_to_file",
    ]
    assert all(callable(getattr(tools, name)) for name in tools.__all__)


@pytest.mark.parametrize("env", [{}, {"BOCHA_API_KEY": KEY}])
def test_the_default_tools_are_harmless(command, env):
    with ModelServer([answer("ok")]) as server:
        command("Hi", "--protocol", "functions", *using(server), env=env)
    offered = [each["function"]["name"] for each in server.requests[0].body["tools"]]
    assert offered == ["calculator", "get_time", "weather", *["search"] * bool(env)]


def test_a_plan_is_researched_and_written_to_a_file(command, monkeypatch):
    script = [
        plan("search", query="理财计划"),
        plan("write_to_file", filename="理财计划.txt", content="一、先存应急金\n二、定投"),
        plan("finish", answer="已写入理财计划.txt"),
    ]
    with WebServices() as web, ModelServer(script) as server:
        web.install(monkeypatch, TAVILY_API_KEY=KEY)
        options = "--protocol", "json", "-t", "search", "-t", "write_to_file"
        done = command(
            "ask", *options, "请帮我制定一份理财计划，写入到理财计划.txt", *using(server)
        )
    assert (done.returncode, done.stdout) == (0, "已写入理财计划.txt\n")
    assert (command.folder / "理财计划.txt").read_text() == "一、先存应急金\n二、定投"
    assert len(web.requests) == 1 and "http" in last(server.requests[1])
    assert "Working on it." in done.stderr and "最佳实践" in prompt(server.requests[0])
