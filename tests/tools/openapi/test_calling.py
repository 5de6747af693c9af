"""Approval, replies and failures, under both drivers."""

import asyncio
import contextlib

import httpx
import pytest

from react_agent import Agent, Limits, ToolError
from react_agent.errors import UsageError
from react_agent.testing import FakeModel
from react_agent.tools import openapi_tools
from tests.helpers.common import action, answer, last
from tests.helpers.rest_service import document, operation

READ = document({"/x": operation()})
WRITE = document({"/x": operation("post")})


def agent_for(tool, **options):
    return Agent(FakeModel([action("op"), answer("done")]), tools=[tool], **options)


@pytest.mark.parametrize("method", ["get", "head", "post", "put", "patch", "delete"])
def test_only_get_and_head_run_unasked(service, load, method):
    tool = load(document({"/x": operation(method)}))
    is_read = method in ("get", "head")
    assert tool.read_only == tool.idempotent == is_read
    assert agent_for(tool).run("Go").status == ("answered" if is_read else "needs_approval")
    assert len(service.requests) == is_read


def test_trust_holds_under_the_small_profile(service, load):
    result = agent_for(load(WRITE, trust=True), profile="small").run("Hello")
    assert result.status != "needs_approval" and service.last.method == "POST"


@pytest.mark.parametrize("kind", [None, httpx.Client, httpx.AsyncClient])
def test_any_client_under_either_driver(service, driver, kind):
    client = kind and kind(headers={"X-Via": "mine"})
    [tool] = openapi_tools(service.publish(READ), http_client=client)
    assert driver.run(agent_for(tool), "Go").steps[0].observation == '{"ok": true}'
    assert [each.headers["X-Via"] for each in service.requests] == [kind and "mine"] * 2
    assert not (client and client.is_closed)


def test_a_clients_own_address_and_loading_inside_an_event_loop(service):
    async def main():
        async with httpx.AsyncClient(base_url=f"{service.url}/v2") as client:
            [tool] = openapi_tools(service.publish(READ), http_client=client)
            await tool()

    asyncio.run(main())
    assert service.last.target == "/v2/x"


def test_an_async_client_that_is_in_use_is_named_as_the_cause(service):
    def in_use(request):
        raise RuntimeError("<Event> is bound to a different event loop")  # as asyncio says it

    client = httpx.AsyncClient(transport=httpx.MockTransport(in_use))
    with pytest.raises(UsageError, match="Load the tools before you use the client"):
        openapi_tools(service.publish(READ), http_client=client)


@pytest.mark.parametrize(
    ("content", "content_type", "text"),
    [
        ('{"a": 1.10, "b": 12345678901234567890.5, "c": 1E400, "c": -0}', "application/json", None),
        (
            r'["\u8ba2\u5355", "\\u8ba2", "\u0022"]',
            "application/json",
            r'["订单", "\\u8ba2", "\""]',
        ),
        ("订单".encode("gbk"), "text/plain; charset=GBK", "订单"),
        (
            b"\x89PNG\0\0",
            "image/png",
            "HTTP 200 OK. The reply is 6 bytes of image/png, which cannot be shown.",
        ),
    ],
)
def test_a_reply_arrives_as_it_was_sent(service, load, content, content_type, text):
    service.routes["/x"] = (200, content, {"Content-Type": content_type})
    assert load(READ)() == (text or content)


@pytest.mark.parametrize("kind", [contextlib.nullcontext, httpx.Client])
def test_a_reply_that_is_too_large(service, load, kind):
    service.routes["/x"] = (200, b"1" * 10_000_000, {})
    with kind() as client:
        assert load(WRITE, http_client=client)().startswith("HTTP 200 OK. The reply is over 9 MB")


@pytest.mark.parametrize("status", [201, 303])
def test_a_reply_with_no_body_gives_its_headers(service, load, status):
    service.routes["/x"] = (status, "", {"Location": "/x/7", "Set-Cookie": "sid=secret"})
    text = load(WRITE)()
    assert text.startswith(f"HTTP {status}") and "location: /x/7" in text and "secret" not in text
    assert len(service.requests) == 1


def test_an_error_gives_its_status_and_body_and_is_not_retried(service, load, observe):
    service.routes["/x"] = (503, {"message": "库存不足"}, {"Retry-After": "3"})
    told = observe(load(WRITE))
    assert 'HTTP 503 Service Unavailable (POST /x)\n{"message": "库存不足"}\nRetry-After: 3' in told
    assert len(service.requests) == 1


def test_a_cookie_from_the_service_reaches_no_later_call(service, load):
    service.routes["/x"] = (200, "1", {"Set-Cookie": "user=a"})
    tool = load(READ)
    assert tool() == tool() and "Cookie" not in service.last.headers


def test_a_write_that_times_out_has_an_unknown_outcome(service, load, driver):
    service.routes["/x"] = lambda seen: service.closing.wait(30) and None
    agent = agent_for(load(WRITE, trust=True), limits=Limits(tool_seconds=0.5))
    assert driver.run(agent, "Go").steps[0].outcome == "timeout"
    assert "outcome is unknown" in last(agent.model.requests[1])
    assert len(service.requests) <= 1


def test_a_write_whose_connection_drops_has_an_unknown_outcome(service, load):
    service.routes["/x"] = lambda seen: None
    with pytest.raises(ToolError, match="outcome is unknown"):
        load(WRITE)()
    assert len(service.requests) == 1


def test_a_write_that_never_left_says_so_in_the_runs_language(service, load):
    tool = load(WRITE, trust=True)
    service.__exit__()
    with pytest.raises(ToolError, match="the call has not run"):
        tool()
    assert "没有执行" in agent_for(tool, language="zh").run("Go").steps[0].observation
