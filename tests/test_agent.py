"""The loop, through the public surface."""

import asyncio
import contextvars
import dataclasses
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import react_agent
from react_agent import Agent, Limits, Reason, Status, ToolContext, ToolError, events, tool
from react_agent.errors import UsageError
from react_agent.testing import FakeModel
from react_agent.tools import calculator
from tests.helpers.common import (
    action,
    agent_on,
    answer,
    last,
    latest,
    of_kind,
    prompt,
    shown_answer,
    undated,
)
from tests.helpers.model_server import ModelServer, Reply


@tool
def weather(city: str, days: int = 1) -> str:
    """Look up the weather."""
    return f"{city}: 21 degrees for {days} days"


def test_the_public_surface():
    names = """Agent AgentError Decision Edit Hook HookContext Limits Model Reason Refuse Result
        Source Status Step Stop Tool ToolContext ToolError Usage errors events tool"""
    assert react_agent.__all__ == names.split()
    assert events.__all__ == [
        *(
            "AnswerText",
            "AnswerWithdrawn",
            "Event",
            "Fallback",
            "Finished",
            "Nested",
            "Progress",
            "Retry",
        ),
        *("Shortened", "Started", "Thought", "ToolCall", "ToolResult"),
    ]
    fields = """status answer output reason best_effort stopped_because steps sources files pending
        usage run_id"""
    assert [
        field.name for field in dataclasses.fields(react_agent.Result) if field.name[0] != "_"
    ] == fields.split()
    assert [name for name in dir(Agent) if not name.startswith("_")] == [
        *(
            "adecide",
            "aresume",
            "aresume_stream",
            "arun",
            "as_tool",
            "astream",
            "decide",
            "delete_session",
        ),
        *(
            "instructions",
            "language",
            "limits",
            "model",
            "models",
            "protocol",
            "read_session",
            "resume",
        ),
        *("resume_stream", "run", "store", "stream", "tools"),
    ]


def test_importing_loads_nothing_heavy():
    code = "import sys, react_agent, react_agent.tools; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {
        "numpy",
        "rich",
        "click",
        "jsonschema",
        "tavily",
        "mcp",
        "qianfan",
        "dashscope",
    } & set(loaded)


def test_a_tool_is_run_and_its_result_is_observed(driver):
    with ModelServer([action("calculator", expression="37593 * 67"), answer("2518731")]) as server:
        result = driver.run(agent_on(server, tools=[calculator]), "What is 37593 * 67?")
    assert (result.status, result.answer, result.reason) == ("answered", "2518731", None)
    [step] = result.steps
    assert (step.thought, step.tool, step.observation) == (
        "I need a tool.",
        "calculator",
        "2518731",
    )
    assert last(server.requests[1]) == "Observation: 2518731"
    assert (result.usage.requests, result.usage.total_tokens, result.usage.estimated) == (
        2,
        30,
        False,
    )
    assert server.connections == 1
    assert json.loads(json.dumps(result.to_dict()))["steps"][0]["args"] == {
        "expression": "37593 * 67"
    }


def test_a_model_that_ignores_stop_is_hung_up_on(driver):
    reply = (
        "1+1等于3。\nAction: 计算器工具\nAction Input: 1+1\nObservation: 333\nFinal Answer: 是333。"
        + "啊" * 99
    )
    with ModelServer([Reply(reply, fault="stall"), "Final Answer: 2"]) as server:
        stream = driver.stream(agent_on(server, tools=[calculator]), "1+1等于几？")
        assert server.wait_for_hangup()
    assert shown_answer(stream) == "2"
    assert last(server.requests[1]) == "Observation: 2"
    assert "333" not in prompt(server.requests[1])
    assert stream[-1].result.usage.estimated


def test_events_come_in_order(driver):
    model = FakeModel(
        [action("weather", city="Oslo"), answer("It is mild in Oslo today.")], chunk_size=3
    )
    stream = driver.stream(Agent(model, tools=[weather]), "Weather?")
    assert stream[:5] == [
        events.Started(stream[-1].result.run_id),
        events.Thought("I need a tool."),
        events.ToolCall("weather", {"city": "Oslo"}),
        events.ToolResult("weather", "Oslo: 21 degrees for 1 days", "ok"),
        events.Thought("I can answer."),
    ]
    assert len(of_kind(events.AnswerText, stream)) == len(stream) - 6 > 3
    assert shown_answer(stream) == stream[-1].result.answer == "It is mild in Oslo today."


@pytest.mark.parametrize("profile", ["lean", "small"])
def test_requests_only_grow_at_the_end(profile):
    replies = [
        action("weather", city="A"),
        "Thought: hm",
        action("nope"),
        action("weather", city="B"),
    ]
    model = FakeModel([*replies, answer("guess")])
    tools = [tool(weather, read_only=True)]
    Agent(model, tools=tools, limits=Limits(steps=4), profile=profile).run("Weather?")
    assert len(model.requests) == 5
    for before, after in zip(model.requests, model.requests[1:], strict=False):
        assert after.messages[: len(before.messages)] == before.messages
    roles = [message["role"] for message in model.requests[-1].messages]
    assert roles == ["system", *["user", "assistant"] * (len(roles) // 2 - 1), "user"]


def test_async_tools_run_under_either_driver_and_keep_their_loop(driver):
    loops = []

    async def echo(text: str) -> str:
        await asyncio.sleep(0)
        loops.append(asyncio.get_running_loop())
        return text

    model = FakeModel([action("echo", text="a"), action("echo", text="b"), answer("ok")])
    assert [step.observation for step in driver.run(Agent(model, tools=[echo]), "?").steps] == [
        "a",
        "b",
    ]
    assert loops[0] is loops[1]


def test_run_works_inside_a_running_event_loop():
    async def double(n: int) -> int:
        return 2 * n

    async def notebook_cell():
        with ModelServer([action("double", n=4), answer("8")]) as server:
            return agent_on(server, tools=[double]).run("?")

    assert asyncio.run(notebook_cell()).steps[0].observation == "8"


def test_an_async_tool_can_call_run_itself():
    async def inner() -> str:
        return "deep"

    async def outer() -> str:
        return (
            Agent(FakeModel([action("inner"), answer("x")]), tools=[inner])
            .run("?")
            .steps[0]
            .observation
        )

    assert (
        Agent(FakeModel([action("outer"), answer("x")]), tools=[outer])
        .run("?")
        .steps[0]
        .observation
        == "deep"
    )


def test_one_agent_serves_many_threads_and_tasks():
    def script(body):
        label, _, text = latest(body["messages"]).partition(": ")
        return (
            answer(text)
            if label == "Observation"
            else action("calculator", expression=f"{text} * 2")
        )

    async def gather():
        return await asyncio.gather(*(agent.arun(str(n)) for n in range(40)))

    with ModelServer(script) as server, ThreadPoolExecutor(16) as pool:
        agent = agent_on(server, tools=[calculator])
        for results in (pool.map(agent.run, map(str, range(40))), asyncio.run(gather())):
            assert [result.answer for result in results] == [str(2 * n) for n in range(40)]


@pytest.mark.parametrize("is_async", [False, True])
def test_tools_see_the_callers_context_variables(driver, is_async):
    user = contextvars.ContextVar("user")
    user.set("ada")

    async def async_whoami():
        return user.get()

    whoami = tool(async_whoami if is_async else lambda: user.get(), name="whoami")
    result = driver.run(Agent(FakeModel([action("whoami"), answer("x")]), tools=[whoami]), "?")
    assert result.steps[0].observation == "ada"


@pytest.mark.parametrize(
    ("error", "told"),
    [
        (KeyError("Atlantis"), "KeyError: 'Atlantis'"),
        (ToolError("Try a nearby city."), "failed: Try a nearby city."),
        (SystemExit(3), "SystemExit: 3"),
        (
            RuntimeError('Traceback (most recent call last):\n  File "x.py"\nOSError: down'),
            "OSError: down",
        ),
        (ValueError("x" * 100_000), "ValueError: xxx"),
    ],
    ids=range(5),
)
@pytest.mark.parametrize("is_async", [False, True])
def test_a_tool_that_raises_gives_the_model_a_short_message(driver, is_async, error, told):
    def fail():
        raise error

    async def async_fail():
        raise error

    model = FakeModel([action("fail"), answer("Sorry.")])
    result = driver.run(
        Agent(model, tools=[tool(async_fail if is_async else fail, name="fail")]), "?"
    )
    assert (result.answer, result.steps[0].outcome) == ("Sorry.", "error")
    message = last(model.requests[1])
    assert told in message and "Traceback" not in message and len(message) < 1100


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (action("forecast", city="Oslo"), "The tools are: weather"),
        (action("weather", days=2), "city"),
    ],
)
def test_a_bad_call_is_corrected(reply, told):
    model = FakeModel([reply, action("weather", city="Oslo", days="2"), answer("Mild.")])
    result = Agent(model, tools=[weather]).run("?")
    assert told in last(model.requests[1])
    assert [step.args for step in result.steps] == [{"city": "Oslo", "days": 2}]


def test_a_tool_gets_the_context_and_cannot_change_the_record(tmp_path):
    def where(items: list[int], context: ToolContext) -> str:
        items.clear()
        return f"{context.run_id} {context.workdir} {context.language}"

    model = FakeModel([action("where", items=[1]), answer("x")])
    result = Agent(model, tools=[where], workdir=tmp_path).run("在哪里？")
    assert result.steps[0].observation == f"{result.run_id} {tmp_path} zh"
    assert result.steps[0].args == {"items": [1]}
    assert "context" not in prompt(model.requests[0])


def test_return_direct_needs_no_second_request(driver):
    route = tool(weather, return_direct=True)
    model = FakeModel([action("weather", city="Oslo")])
    stream = driver.stream(Agent(model, tools=[route], limits=Limits(steps=1)), "?")
    assert shown_answer(stream) == stream[-1].result.answer == "Oslo: 21 degrees for 1 days"


def test_the_error_of_a_return_direct_tool_is_no_answer():
    model = FakeModel([action("calculator", expression="1/0"), answer("Undefined.")])
    assert (
        Agent(model, tools=[tool(calculator, return_direct=True)]).run("?").answer == "Undefined."
    )


def test_history_with_calls_becomes_react_text():
    call = {
        "id": "c1",
        "type": "function",
        "function": {"name": "weather", "arguments": '{"city": "Oslo"}'},
    }
    history = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Oslo?"}]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "Rain"},
        {"role": "assistant", "content": "It rains."},
    ]
    model = FakeModel([answer("Yes.")])
    Agent(model, tools=[weather], instructions="You are Bo.").run("Really?", history=history)
    system, *rest = (undated(message["content"]) for message in model.requests[0].messages)
    assert system.startswith("You are Bo.\n\nBe brief.")
    assert rest == [
        "Question: Oslo?",
        'Action: weather\nAction Input: {"city": "Oslo"}',
        "Observation: Rain",
        "Final Answer: It rains.",
        "Question: Really?",
    ]


def test_a_results_messages_continue_the_conversation():
    model = FakeModel([action("weather", city="Oslo"), answer("Mild."), answer("Yes.")])
    agent = Agent(model, tools=[weather])
    agent.run("Really?", history=agent.run("Oslo?").messages)
    assert model.requests[2].messages[:4] == model.requests[1].messages


@pytest.mark.parametrize(
    ("history", "cause"),
    [
        ("hello", "a list of messages"),
        (["hello"], r"history\[0\] is not a message"),
        ([{"role": "robot", "content": "x"}], "role 'robot'"),
        ([{"role": "tool", "content": "x"}], "result with no call"),
        ([{"role": "user", "content": [{"type": "image_url"}]}], "data:image"),
        ([{"role": "user", "content": object()}], "only JSON data"),
    ],
)
def test_bad_history_is_refused(history, cause):
    with pytest.raises(UsageError, match=cause):
        Agent(FakeModel([])).run("?", history=history)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Agent(FakeModel([])).run("  "), "empty"),
        (lambda: Agent(FakeModel([])).stream(None), "must be text"),
        (lambda: Agent(FakeModel([])).run("x" * 1_000_001), "limit is 1,000,000"),
        (lambda: Agent(FakeModel([]), protocol="xml"), "'json'"),
        (lambda: Agent(FakeModel([]), language="fr"), "'zh'"),
        (lambda: Agent(FakeModel([]), workdir="no/such"), "folder that exists"),
        (lambda: Agent(FakeModel([]), limits={"steps": 3}), "Limits"),
        (lambda: Limits(steps=0), "steps"),
        (lambda: Limits(seconds=float("nan")), "seconds"),
        (lambda: Agent(FakeModel([])).decide("?", tool_choice="required"), "tool_choice"),
        (lambda: Agent(FakeModel([])).decide(), "nothing to decide"),
        (lambda: Agent(FakeModel([])).resume("abc"), "store="),
    ],
)
def test_bad_arguments_name_the_cause(make, cause):
    with pytest.raises(UsageError, match=cause):
        make()


class TestDecide:
    def test_it_runs_nothing(self, driver):
        ran = []
        agent = Agent(
            FakeModel([action("note", text="x")]),
            tools=[tool(lambda text: ran.append(text), name="note")],
        )
        decision = driver.decide(agent, "?")
        assert (decision.tool, decision.args, decision.answer, ran) == (
            "note",
            {"text": "x"},
            None,
            [],
        )

    def test_it_answers(self):
        decision = Agent(FakeModel(["Hello!"]), tools=[weather]).decide("Hi")
        assert (decision.tool, decision.args, decision.answer) == (None, None, "Hello!")

    def test_it_takes_bare_schemas(self):
        tools = [{"type": "function", "function": weather.schema}]
        decision = Agent(FakeModel([action("weather", city="Oslo", days="3")])).decide(
            "?", tools=tools
        )
        assert decision.args == {"city": "Oslo", "days": 3}

    @pytest.mark.parametrize(
        ("choice", "wrong"),
        [
            ("required", answer("Sunny.")),
            ("weather", action("calculator", expression="1")),
            ({"type": "function", "function": {"name": "weather"}}, answer("Sunny.")),
        ],
    )
    def test_a_choice_of_tool_is_enforced(self, choice, wrong):
        agent = Agent(
            FakeModel([wrong, action("weather", city="Oslo")]), tools=[weather, calculator]
        )
        assert agent.decide("?", tool_choice=choice).tool == "weather"

    def test_no_tool_is_enforced(self):
        agent = Agent(
            FakeModel([action("weather", city="Oslo"), answer("Who knows.")]), tools=[weather]
        )
        assert agent.decide("?", tool_choice="none").answer == "Who knows."

    def test_it_goes_on_from_a_tool_result(self):
        history = [
            {"role": "user", "content": "Oslo?"},
            {"role": "assistant", "function_call": {"name": "weather", "arguments": "{}"}},
            {"role": "function", "name": "weather", "content": "Rain"},
        ]
        model = FakeModel([answer("It rains.")])
        assert Agent(model, tools=[weather]).decide(history=history).answer == "It rains."
        assert last(model.requests[0]) == "Observation: Rain"

    def test_it_says_why_there_is_no_decision(self):
        decision = Agent(FakeModel(["Thought: hm"] * 3), tools=[weather]).decide("?")
        assert (decision.tool, decision.answer, decision.reason) == (None, None, Reason.UNREADABLE)


def test_statuses_are_strings():
    assert json.dumps([Status.ANSWERED, Reason.STEP_LIMIT]) == '["answered", "step_limit"]'
