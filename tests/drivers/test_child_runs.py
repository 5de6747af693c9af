"""Sub-agents, and tools that ask the model."""

import pytest

from react_agent import Agent, Limits, ToolContext, events, tool
from react_agent.errors import AuthError
from react_agent.testing import FakeModel
from react_agent.tools import calculator
from tests.helpers.common import action, agent_on, answer, last, of_kind, prompt, shown_answer
from tests.helpers.model_server import Failure, ModelServer, Reply

DELEGATE = [action("maths", task="What is 6 * 7?"), answer("It is 42.")]
SOLVE = [action("calculator", expression="6 * 7"), answer("42")]


def leader(model, specialist, **options):
    return Agent(model, tools=[specialist.as_tool("maths", "Solves sums.")], **options)


def test_a_specialists_events_nest_and_its_usage_counts(driver):
    boss, worker = FakeModel(DELEGATE), FakeModel(SOLVE)
    agent = leader(boss, Agent(worker, tools=[calculator]))
    stream = driver.stream(agent, "?")
    nested = [event.event for event in of_kind(events.Nested, stream) if event.tool == "maths"]
    assert events.ToolResult("calculator", "42", "ok") in nested
    assert (shown_answer(nested), shown_answer(stream)) == ("42", "It is 42.")
    assert (stream[-1].result.usage.requests, len(stream[-1].result.steps)) == (4, 1)
    assert last(worker.requests[0]) == "Question: What is 6 * 7?"
    assert "calculator" not in prompt(boss.requests[1])
    assert list(agent.tools[0].parameters["properties"]) == ["task"]


@pytest.mark.parametrize(
    ("limits", "reason"), [(Limits(steps=3), "step_limit"), (Limits(tokens=50), "token_limit")]
)
def test_a_specialist_spends_the_leaders_budget(driver, limits, reason):
    endless = [action("calculator", expression=str(n)) for n in range(9)]
    with ModelServer(DELEGATE) as boss, ModelServer(endless) as worker:
        maths = agent_on(worker, tools=[calculator]).as_tool("maths", "Solves sums.")
        result = driver.run(agent_on(boss, tools=[maths], limits=limits), "?")
    assert (result.reason, len(worker.requests), result.steps[0].outcome) == (reason, 2, "error")


def test_a_specialist_that_gives_up_is_a_failed_tool():
    boss = FakeModel(DELEGATE)
    leader(boss, Agent(FakeModel(SOLVE), tools=[calculator], limits=Limits(steps=1))).run("?")
    assert "gave up (step_limit)" in last(boss.requests[1])


def test_a_child_run_is_exempt_from_tool_seconds(driver):
    with ModelServer([Reply(answer("42"), delay=0.08)]) as worker:
        agent = leader(FakeModel(DELEGATE), agent_on(worker), limits=Limits(tool_seconds=0.5))
        assert driver.run(agent, "?").steps[0].observation == "42"


@pytest.mark.parametrize("stored", [False, True])
def test_approval_goes_up_two_levels_and_resuming_repeats_nothing(driver, tmp_path, stored):
    models = [FakeModel(DELEGATE), FakeModel(DELEGATE), FakeModel(SOLVE)]
    worker = Agent(models[2], tools=[tool(calculator, needs_approval=True)])
    agent = leader(
        models[0], leader(models[1], worker), store=tmp_path / "runs.db" if stored else None
    )
    waiting = driver.run(agent, "?")
    assert waiting.pending == events.ToolCall("calculator", {"expression": "6 * 7"})
    assert driver.resume(agent, waiting, approve=True).answer == "It is 42."
    assert [len(model.requests) for model in models] == [2, 2, 2]
    assert last(models[2].requests[1]) == "Observation: 42"


def test_the_leaders_callback_decides_for_its_specialists():
    asked = []
    worker = Agent(FakeModel(SOLVE), tools=[tool(calculator, needs_approval=True)], approve=True)
    leader(FakeModel(DELEGATE), worker, approve=asked.append).run("?")
    assert [call.tool for call in asked] == ["calculator"]


def test_a_specialists_bad_key_fails_the_run_which_can_be_resumed(driver, tmp_path):
    with ModelServer([SOLVE[0], Failure(401), SOLVE[1]]) as worker:
        agent = leader(
            FakeModel(DELEGATE), agent_on(worker, tools=[calculator]), store=tmp_path / "runs.db"
        )
        with pytest.raises(AuthError) as caught:
            driver.run(agent, "?")
        assert driver.resume(agent, caught.value.run_id).answer == "It is 42."


def summarise(text: str, context: ToolContext) -> str:
    return context.ask(f"Shorten: {text}") + context.ask("Again")


async def async_summarise(text: str, context: ToolContext) -> str:
    return await context.aask(f"Shorten: {text}") + await context.aask("Again")


@pytest.mark.parametrize("function", [summarise, async_summarise])
def test_a_tool_can_ask_the_model(driver, function):
    script = [action("summarise", text="long"), "<think>hm</think>Action: x", "!", answer("ok")]
    with ModelServer(script) as server:
        agent = agent_on(server, tools=[tool(function, name="summarise")], limits=Limits(steps=2))
        stream = driver.stream(agent, "?")
    result = stream[-1].result
    assert (result.steps[0].observation, shown_answer(stream)) == ("Action: x!", "ok")
    assert server.requests[1].messages == [{"role": "user", "content": "Shorten: long"}]
    assert (result.usage.requests, result.usage.total_tokens) == (4, 60)


def test_blocking_on_the_model_in_an_async_tool_is_an_error_and_no_deadlock(driver):
    async def careless(context: ToolContext) -> str:
        return context.ask("Hi")

    result = driver.run(Agent(FakeModel([action("careless"), answer("x")]), tools=[careless]), "?")
    assert "aask" in result.steps[0].observation
