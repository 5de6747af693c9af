"""`trace=True`, with OpenTelemetry's real SDK."""

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from react_agent import Agent, Limits, ToolContext, events, tool
from react_agent.errors import AuthError, QuotaError
from react_agent.testing import FakeModel
from tests.helpers.common import action, agent_on, answer, together
from tests.helpers.model_server import ModelServer
from tests.helpers.serving import serving

EXPORTER = InMemorySpanExporter()
tracer = trace.get_tracer("application")


@pytest.fixture(scope="module", autouse=True)
def provider():
    made = TracerProvider()
    made.add_span_processor(SimpleSpanProcessor(EXPORTER))
    trace.set_tracer_provider(made)


@pytest.fixture
def spans():
    EXPORTER.clear()
    return EXPORTER.get_finished_spans


def paths(spans):
    by_id = {span.context.span_id: span for span in spans}

    def path(span):
        return f"{path(by_id[span.parent.span_id])} > {span.name}" if span.parent else span.name

    return sorted(map(path, spans))


def failures(spans):
    return {span.name: span.attributes["error.type"] for span in spans if not span.status.is_ok}


@tool(read_only=True)
def look(word: str) -> str:
    with tracer.start_as_current_span("query"):
        return f"found {word}"


@tool(read_only=True)
async def ask(context: ToolContext) -> str:
    with tracer.start_as_current_span("think"):
        return await context.aask("Well?")


def test_spans_nest_through_sub_agents_and_calls_side_by_side(driver, spans):
    helper = Agent(FakeModel([action("look", word="b"), answer("Done.")]), tools=[look])
    tools = [look, ask, tool(helper.as_tool("helper", "Helps."), read_only=True)]
    calls = together(
        ("look", {"word": "a"}), ("ask", {}), ("helper", {"task": "Go."}), protocol="react"
    )
    with tracer.start_as_current_span("request"):
        driver.run(
            Agent(FakeModel([calls, "Fine.", answer("Done.")]), tools=tools, trace=True), "Go."
        )
    below = [
        *("chat scripted", "chat scripted", "execute_tool look", "execute_tool look > query"),
        *(f"execute_tool ask{rest}" for rest in ("", " > think", " > chat scripted")),
        "execute_tool helper",
        *(
            f"execute_tool helper > invoke_agent helper{rest}"
            for rest in (
                "",
                *[" > chat scripted"] * 2,
                " > execute_tool look",
                " > execute_tool look > query",
            )
        ),
    ]
    root = "request > invoke_agent"
    assert paths(spans()) == sorted(["request", root, *(f"{root} > {path}" for path in below)])


@pytest.mark.parametrize("level", [True, "content"])
def test_tokens_and_errors_are_there_and_content_only_if_asked_for(spans, tmp_path, level):
    def fail(word: str) -> str:
        raise ValueError(f"no {word}")

    with ModelServer([action("fail", word="private"), answer("private")]) as server:
        agent = agent_on(server, tools=[fail], trace=level, store=tmp_path / "runs.db")
        result = agent.run("private?", session="s")
    first, call, second, run = (
        {key.removeprefix("gen_ai."): v for key, v in s.attributes.items()} for s in spans()
    )
    assert (first["operation.name"], first["provider.name"], first["request.model"]) == (
        "chat",
        "openai",
        "m",
    )
    assert (
        first["usage.input_tokens"] + second["usage.input_tokens"] == result.usage.prompt_tokens > 0
    )
    assert (run["usage.output_tokens"], run["conversation.id"]) == (
        result.usage.completion_tokens,
        "s",
    )
    assert (call["tool.name"], call["tool.call.id"]) == ("fail", "call_1")
    assert failures(spans()) == {"execute_tool fail": "tool_error"}
    assert ["private" in span.to_json() for span in spans()] == [level == "content"] * 3 + [False]


def test_a_failure_a_fallback_and_a_limit_are_marked(spans):
    with pytest.raises(AuthError):
        Agent(FakeModel([AuthError("No.")]), trace=True).run("Go.")
    assert failures(spans()) == {"chat scripted": "AuthError", "invoke_agent": "AuthError"}
    EXPORTER.clear()
    models = [
        FakeModel([QuotaError("No.")]),
        FakeModel([action("look", word="a"), answer("A guess.")]),
    ]
    Agent(models, tools=[look], limits=Limits(steps=1), trace=True).run("Go.")
    assert failures(spans()) == {"chat scripted": "QuotaError", "invoke_agent": "step_limit"}


def test_a_stream_leaves_the_callers_span_alone_and_ends_its_own_when_closed(spans):
    stream = Agent(FakeModel([answer("Hello there.")], chunk_size=1), trace=True).stream("Hi")
    while not isinstance(next(stream), events.AnswerText):
        pass
    assert trace.get_current_span() is trace.INVALID_SPAN
    stream.close()
    assert paths(spans()) == ["invoke_agent", "invoke_agent > chat scripted"]


def test_with_it_off_there_are_no_spans(spans):
    Agent(FakeModel([answer("Hello.")])).run("Hi")
    assert not spans()


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_plain_chat_through_the_gateway_makes_spans(spans, stream):
    request = {"messages": [{"role": "user", "content": "Hi."}], "stream": stream}
    with serving(Agent(FakeModel(["Hello."]), trace=True)) as client:
        assert client.post("/v1/chat/completions", json=request).status_code == 200
    # FastAPI puts spans of its own round ours.
    assert any(path.endswith("invoke_agent > chat scripted") for path in paths(spans()))
    [chat] = [span for span in spans() if span.name == "chat scripted"]
    assert chat.attributes["gen_ai.usage.output_tokens"] > 0
