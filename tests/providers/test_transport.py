"""httpx as users meet it: their own clients, respx, and OpenTelemetry's instrumentation."""

import asyncio
import logging
import signal
import subprocess
import sys
import threading

import httpx
import pytest
import respx
from opentelemetry.instrumentation.httpx import HTTPXClientInstrumentor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from react_agent import Agent, Limits, Model
from react_agent.errors import AuthError, RequestError, UsageError
from tests.helpers.common import answer
from tests.helpers.model_server import Failure, ModelServer, Raw, Reply, delta

QUERY_KEY = "opensesame0123"
PATH_KEY = "sk-0123456789abcdef"


def whole(text):
    return {"choices": [{"message": {"content": answer(text)}}]}


def agent_on(url, **options):
    return Agent(Model("openai:m", base_url=url, retries=0, **options))


def both_clients(**settings):
    """Options for a model. No connection is kept, because each async run has a loop of its own."""
    settings |= {"limits": httpx.Limits(max_keepalive_connections=0), "trust_env": False}
    return {
        "http_client": httpx.Client(**settings),
        "async_http_client": httpx.AsyncClient(**settings),
    }


@pytest.fixture
def server():
    with ModelServer(lambda body: answer("real")) as server:
        yield server


@pytest.fixture
def instrument():
    """Switches the instrumentation on, and returns the tracer and the spans' exporter."""
    instrumentor = HTTPXClientInstrumentor()

    def switch_on():
        exporter = InMemorySpanExporter()
        provider = TracerProvider()
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        instrumentor.instrument(tracer_provider=provider)
        return provider.get_tracer("test"), exporter

    yield switch_on
    instrumentor.uninstrument()


@pytest.fixture(params=["sync", "async"])
def ask(request):
    """Gets an agent's answer. Async runs share one loop, and so its clients."""
    with asyncio.Runner() as runner:
        if request.param == "sync":
            yield lambda agent: agent.run("?").answer
        else:
            yield lambda agent: runner.run(agent.arun("?")).answer


def test_respx_sees_requests_for_as_long_as_it_is_on(ask, server):
    agent = agent_on(f"{server.url}?key={QUERY_KEY}")
    assert ask(agent) == "real"
    with respx.mock:
        route = respx.post(f"{server.url}/chat/completions", params={"key": QUERY_KEY})
        route.respond(json=whole("mocked"))
        assert ask(agent) == "mocked"
    assert ask(agent) == "real"
    assert len(server.requests) == 2


def test_a_request_that_respx_does_not_expect_fails_at_once(ask, server):
    with respx.mock, pytest.raises(RequestError, match="not mocked") as caught:
        ask(Agent(Model("openai:m", base_url=f"{server.url}?key={QUERY_KEY}")))
    assert not server.requests and QUERY_KEY not in str(caught.value)


def test_instrumentation_that_is_switched_on_late_sees_requests(driver, server, instrument):
    agent = agent_on(server.url)
    driver.run(agent, "?")
    tracer, exporter = instrument()
    with tracer.start_as_current_span("caller") as caller:
        driver.run(agent, "?")
    span = exporter.get_finished_spans()[0]
    assert f"{server.url}/chat/completions" in span.attributes.values()
    assert span.context.trace_id == caller.context.trace_id
    assert ["traceparent" in request.headers for request in server.requests] == [False, True]


@pytest.mark.parametrize("has_own_clients", [False, True])
def test_a_key_in_the_url_is_sent_but_never_shown(ask, instrument, caplog, has_own_clients):
    caplog.set_level(logging.DEBUG)
    target = f"/v1/{PATH_KEY}/chat/completions?key={QUERY_KEY}"
    with ModelServer([answer("4"), Failure(308, target, {"Location": target})]) as server:
        options = both_clients(follow_redirects=True) if has_own_clients else {}
        agent = agent_on(f"{server.url}/{PATH_KEY}?key={QUERY_KEY}", **options)
        assert ask(agent) == "4"
        caplog.clear()
        _tracer, exporter = instrument()
        with pytest.raises(RequestError, match="redirects") as caught:
            ask(agent)
    [span] = exporter.get_finished_spans()
    shown = f"{caplog.text} {span.to_json()} {caught.value}"
    assert [request.path for request in server.requests] == [target, target]
    assert "HTTP Request: POST" in caplog.text
    assert QUERY_KEY not in shown and PATH_KEY not in shown


def test_the_programs_own_requests_are_logged_as_they_were(server, caplog):
    caplog.set_level(logging.INFO)
    agent_on(f"{server.url}?key={QUERY_KEY}").run("?")
    httpx.post(f"{server.url}?key={QUERY_KEY}", trust_env=False)
    assert caplog.text.count(QUERY_KEY) == 1


def test_each_kind_of_run_uses_its_own_client_and_leaves_it_open(server):
    async def main():
        async with httpx.AsyncClient(headers={"via": "async"}, trust_env=False) as async_client:
            agent = agent_on(server.url, http_client=client, async_http_client=async_client)
            agent.run("?")
            await agent.arun("?")
            agent.model.close()
            await agent.arun("?")
            assert not client.is_closed and not async_client.is_closed

    with httpx.Client(headers={"via": "sync"}, trust_env=False) as client:
        asyncio.run(main())
    assert [request.headers["via"] for request in server.requests] == ["sync", "async", "async"]


def test_a_sync_client_alone_carries_async_runs_too(ask, server):
    with httpx.Client(headers={"via": "sync"}, trust_env=False) as client:
        assert ask(agent_on(server.url, http_client=client)) == "real"
    assert server.requests[0].headers["via"] == "sync"


def test_an_async_client_alone_refuses_a_sync_run(server):
    with pytest.raises(UsageError, match="`http_client` too"):
        agent_on(server.url, async_http_client=httpx.AsyncClient()).run("?")
    assert not server.requests


def test_a_closed_client_is_named(ask, server):
    clients = both_clients()
    clients["http_client"].close()
    asyncio.run(clients["async_http_client"].aclose())
    with pytest.raises(UsageError, match="http_client` is closed"):
        ask(agent_on(server.url, **clients))


@pytest.mark.parametrize(
    ("spec", "option", "kind"),
    [
        ("qwen", "http_client", httpx.AsyncClient),
        ("qwen", "async_http_client", httpx.Client),
        ("local", "http_client", httpx.Client),
        ("qianfan-sdk", "http_client", httpx.Client),
        ("dashscope-sdk", "async_http_client", httpx.AsyncClient),
    ],
)
def test_a_client_that_cannot_be_used_is_refused(spec, option, kind):
    with pytest.raises(UsageError, match=f"`{option}`"):
        Model(spec, **{option: kind()})


def test_a_signer_gets_the_real_url_and_stands_in_for_a_key(ask):
    class Signer(httpx.Auth):
        def auth_flow(self, request):
            for _ in range(2):
                signed.append(str(request.url))
                request.headers["authorization"] = "Signed signature0123"
                yield request

    signed = []
    with ModelServer(lambda body: Failure(401, message="Bad signature0123")) as server:
        clients = both_clients(auth=Signer(), params={"tenant": "ours"})
        model = Model("qwen", base_url=f"{server.url}?key={QUERY_KEY}", **clients)
        with pytest.raises(AuthError, match=r"Bad \*\*\*"):
            ask(Agent(model))
    assert signed == [f"{server.url}/chat/completions?tenant=ours&key={QUERY_KEY}"] * 2


def test_the_models_timeout_replaces_a_clients(ask):
    with ModelServer(Reply(answer("4"), chunk_size=999, delay=0.05)) as server:
        assert ask(agent_on(server.url, **both_clients(timeout=0.001))) == "4"


def test_the_time_limit_holds_whatever_a_client_waits_for(driver, server):
    release = threading.Event()

    def wait(request):
        release.wait()
        return httpx.Response(500)

    client = httpx.Client(transport=httpx.MockTransport(wait))
    model = Model("openai:m", base_url=server.url, http_client=client)
    agent = Agent(model, limits=Limits(seconds=0.2))
    assert driver.run(agent, "?").reason == "time_limit"
    release.set()


def test_a_cookie_is_not_passed_on_to_the_next_request(ask):
    reply = Raw([delta(answer("4"), finish="stop")], headers={"Set-Cookie": "user=first"})
    with ModelServer([reply] * 2) as server:
        assert ask(agent_on(server.url)) == ask(agent_on(server.url)) == "4"
    assert server.connections == 1 and "cookie" not in server.requests[1].headers


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_hangs_up_on_a_reused_connection_before_the_response_begins():
    program = """if True:
        import signal, sys
        from react_agent import Agent, Model

        signal.signal(signal.SIGINT, signal.default_int_handler)
        agent = Agent(Model("openai:m", base_url=sys.argv[1], timeout=600))
        agent.run("?")
        try:
            agent.run("?")
        except KeyboardInterrupt:
            sys.stdin.read()
    """
    with ModelServer([answer("4"), Raw(status=None, fault="stall")]) as server:
        command = [sys.executable, "-c", program, server.url]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
            assert server.wait_for_request(2, timeout=60)
            process.send_signal(signal.SIGINT)
            assert server.wait_for_hangup() and process.poll() is None
        assert server.connections == 1
