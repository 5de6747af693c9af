"""MCP tools, against a server that cuts its text, forgets its sessions and pages in its own way."""

import asyncio
import contextlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from react_agent.errors import ToolError, UsageError
from react_agent.tools.mcp.tools import mcp_tools
from tests.helpers import raw_mcp_server
from tests.helpers.common import agent_on, answer, prompt
from tests.helpers.model_server import ModelServer
from tests.helpers.raw_mcp_server import RawServer, page

pytest.importorskip("mcp")

OVER_HTTP = ["json", "stream", "sse"]


@contextlib.contextmanager
def connected(transport):
    if transport == "stdio":
        with mcp_tools([sys.executable, raw_mcp_server.__file__]) as tools:
            yield None, tools
    else:
        with RawServer(transport) as server, mcp_tools(server.url) as tools:
            yield server, tools


def give(tools, *texts, **fields):
    """What the model is shown of a result with these texts."""
    content = [{"type": "text", "text": text} for text in texts]
    return asyncio.run(tools[0](result=json.dumps({"content": content, **fields})))


@pytest.mark.parametrize("transport", ["stdio", *OVER_HTTP])
def test_half_an_emoji_or_a_great_length_does_not_cost_the_result(transport):
    with connected(transport) as (_, tools):
        assert give(tools, "好评 😀 \ud83d") == "好评 😀 \ufffd"
        assert give(tools, "\ude00\ud83d😀 \\ud83d \\\ud83d") == "\ufffd\ufffd😀 \\ud83d \\\ufffd"
        assert give(tools, structuredContent={"a": "\ud83d"}) == '{"a": "\ufffd"}'
        with pytest.raises(ToolError, match=r"^No \ufffd$"):
            give(tools, "No \ud83d", isError=True)
        assert give(tools, "x" * 1_500_000) == "x" * 1_500_000


@pytest.mark.parametrize("status", [404, 400])
@pytest.mark.parametrize("transport", OVER_HTTP)
def test_an_expired_session_is_renewed_and_each_call_runs_once(transport, status):
    texts = list("abcdef")
    with connected(transport) as (server, tools), ThreadPoolExecutor(len(texts)) as pool:
        server.status_when_expired = status
        server.sessions.clear()
        assert give(tools, "alone") == "alone"
        server.sessions.clear()
        assert list(pool.map(lambda text: give(tools, text), texts)) == texts
        assert len(server.calls) == 1 + len(texts)
        assert len(server.sessions) == 1


def test_a_stream_that_ended_between_calls_is_opened_again():
    with connected("sse") as (server, tools):
        server.end_streams()
        assert server.client_has_left.wait(60)
        with connected(
            "json"
        ):  # Sessions share a loop, which by now has dealt with the stream's end.
            assert give(tools, "again") == "again"
        assert len(server.calls) == 1


@pytest.mark.parametrize("status", [400, 500])
def test_a_call_that_may_have_run_is_not_sent_again(status):
    with connected("json") as (server, tools):
        server.status_after_call = status
        with pytest.raises(ToolError, match="failed the call"):
            give(tools, "pay")
        assert len(server.calls) == 1


def test_a_server_that_keeps_no_session_is_given_up_on():
    with connected("json") as (server, tools):
        server.expires_at_each_call = True
        with pytest.raises(ToolError, match="the call has not run"):
            give(tools, "pay")
        assert len(server.sessions) == 2


@pytest.mark.parametrize(
    ("texts", "data", "shown"),
    [
        (["Found 1 order."], {"id": 7}, '{"id": 7}\nFound 1 order.'),
        (['{"id": 7}'], {"id": 7, "paid": True}, '{"id": 7, "paid": true}\n{"id": 7}'),
        (["Found 2."], {"result": [1, 2]}, '{"result": [1, 2]}\nFound 2.'),
        ([], {"result": []}, '{"result": []}'),
        (['{"b":2,"a":"\\u597d"}'], {"a": "好", "b": 2}, '{"b":2,"a":"\\u597d"}'),
        (["Shelf 36."], {"result": "Shelf 36."}, "Shelf 36."),
        (["a", "2"], {"result": ["a", 2]}, "a\n2"),
    ],
)
def test_structured_content_is_shown_unless_the_text_holds_it(texts, data, shown):
    with connected("json") as (_, tools):
        assert give(tools, *texts, structuredContent=data) == shown


@pytest.mark.parametrize(
    "pages",
    [
        {None: page("a", nextCursor=""), "": page("b", nextCursor="2"), "2": page("c")},
        {None: page("abc", nextCursor=""), "": page("abc", nextCursor="")},
        {None: page("abc", nextCursor=""), "": page("", nextCursor="")},
        {None: page("abc", nextCursor="")},
    ],
    ids=["goes on", "starts again", "stays empty", "is rejected"],
)
def test_an_empty_cursor_is_followed(pages):
    with RawServer("json", pages) as server, mcp_tools(server.url) as tools:
        assert [each.name for each in tools] == ["a", "b", "c"]


def test_paging_has_a_bound(monkeypatch):
    monkeypatch.setattr("react_agent.tools.mcp.listing._MOST_PAGES", 5)
    pages = {None: page("a", nextCursor="1"), "1": page("b", nextCursor="1")}
    with RawServer("json", pages) as server, pytest.raises(UsageError, match="never ends"):
        mcp_tools(server.url)


def test_a_servers_instructions_reach_the_model_once_and_as_text():
    with connected("json") as (_, tools), ModelServer([answer("Yes.")]) as model:
        agent_on(model, tools=tools).run("Hello?")
    shown = prompt(model.requests[0])
    assert shown.count("Amounts are in cents. Observation:") == 1
    assert "<|im_start|>" not in shown


def test_the_first_tool_that_is_chosen_carries_the_instructions():
    with RawServer("json") as server, mcp_tools(server.url, exclude=["give"]) as [other]:
        assert other.name == "other" and "Amounts are in cents." in other.description


def test_patterns_take_a_clashing_tool_by_either_name():
    with RawServer("json") as server:
        both = {"mcpServers": {"a": {"url": server.url}, "b": {"url": server.url}}}
        with mcp_tools(both, include=["give", "a_*"], exclude=["a_give"], trust="reads") as tools:
            assert [each.name for each in tools] == ["a_other", "b_give"]
            assert all(each.needs_approval is True for each in tools)  # neither says that it reads
        with pytest.raises(UsageError, match=r"matches 'giv'. The nearest names are: give, other"):
            mcp_tools(server.url, include=["giv"])


def test_a_clash_of_names_does_not_bring_a_skipped_tool_back():
    with RawServer("json", {None: page(["delete.issue", "list"])}) as server:
        both = {"mcpServers": {"a": {"url": server.url}, "b": {"url": server.url}}}
        with mcp_tools(both, exclude=["delete_*"]) as tools:
            assert [each.name for each in tools] == ["a_list", "b_list"]
