"""`instructions`, `tools` and `limits` for one run."""

import asyncio
import re

import pytest

from react_agent import Agent, Limits, Result, Usage, events, tool
from react_agent.errors import QuotaError, RequestError, UnavailableError, UsageError
from react_agent.testing import FakeModel
from react_agent.tools import calculator, get_time
from tests.helpers.common import action, answer, prompt


@tool(needs_approval=True)
def pay(amount: int) -> str:
    return "Paid."


async def collected(stream):
    return [event async for event in stream]


METHODS = {
    "run": lambda agent, **options: agent.run("?", **options),
    "stream": lambda agent, **options: list(agent.stream("?", **options)),
    "decide": lambda agent, **options: agent.decide("?", **options),
    "arun": lambda agent, **options: asyncio.run(agent.arun("?", **options)),
    "astream": lambda agent, **options: asyncio.run(collected(agent.astream("?", **options))),
    "adecide": lambda agent, **options: asyncio.run(agent.adecide("?", **options)),
}


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_they_replace_the_agents_own_for_one_run(method):
    model = FakeModel(lambda messages: answer("ok"))
    agent = Agent(model, tools=[calculator], instructions="Be formal.")
    method(agent, instructions="Be brief.", tools=[get_time])
    method(agent, instructions="", tools=[])
    method(agent, instructions=None, tools=None, limits=None)
    words = ["Be formal.", "calculator", "Be brief.", "get_time"]
    seen = [[word for word in words if word in prompt(request)] for request in model.requests]
    assert seen == [words[2:], [], words[:2]]


def test_limits(driver):
    model = FakeModel(lambda messages: action("calculator", expression=f"1 + {len(messages)}"))
    agent = Agent(model, tools=[calculator], limits=Limits(steps=4))
    assert len(driver.run(agent, "?", limits=Limits(steps=2)).steps) == 2
    assert len(driver.run(agent, "?").steps) == 4


@pytest.mark.parametrize(
    "options", [{"instructions": 3}, {"tools": "calculator"}, {"limits": {"steps": 1}}]
)
def test_a_bad_one_is_named(options):
    with pytest.raises(UsageError, match=f"{next(iter(options))} must be"):
        Agent(FakeModel([])).run("?", **options)


def test_an_unknown_one_is_a_type_error():
    with pytest.raises(TypeError, match="no option tool"):
        Agent(FakeModel([])).run("?", tool=[calculator])


@pytest.mark.parametrize("stored", [False, True])
def test_a_resumed_result_keeps_them(driver, tmp_path, stored):
    model = FakeModel([action("pay", amount=5), action("pay", amount=6), answer("A guess.")])
    agent = Agent(model, tools=[calculator], store=tmp_path / "runs.db" if stored else None)
    result = driver.run(agent, "?", instructions="Be brief.", tools=[pay], limits=Limits(steps=2))
    for _ in range(2):
        result = driver.resume(agent, result, approve=True)
    assert (result.reason, [step.observation for step in result.steps]) == (
        "step_limit",
        ["Paid."] * 2,
    )
    assert len({request.messages[0]["content"] for request in model.requests}) == 1


def test_a_run_resumed_by_its_id_does_not_gain_tools(tmp_path):
    model = FakeModel([action("pay", amount=5), answer("Done.")])
    store = tmp_path / "runs.db"
    run_id = Agent(model, store=store).run("?", instructions="Be brief.", tools=[pay]).run_id
    with pytest.raises(UsageError, match=r"does not have: pay\. Pass tools= again"):
        Agent(model, tools=[calculator], store=store).resume(run_id, approve=True)
    assert (
        Agent(model, tools=[calculator, pay], store=store).resume(run_id, approve=True).answer
        == "Done."
    )
    assert model.requests[1].messages[0] == model.requests[0].messages[0]


@pytest.mark.parametrize("is_async", [False, True])
def test_resuming_as_a_stream_with_new_options(is_async):
    model = FakeModel([action("pay", amount=5), answer("Done.")])
    agent = Agent(model, tools=[pay])
    waiting = agent.run("?", limits=Limits(steps=1), instructions="Be brief.")
    options = {"approve": True, "limits": Limits(steps=2)}
    if is_async:
        stream = asyncio.run(collected(agent.aresume_stream(waiting, **options)))
    else:
        stream = list(agent.resume_stream(waiting, **options))
    assert events.ToolResult("pay", "Paid.", "ok") in stream and stream[-1].result.answer == "Done."
    assert "Be brief." in prompt(model.requests[1])


def test_a_run_changes_only_the_limits_that_it_names():
    model = FakeModel(lambda messages: action("calculator", expression=f"1 + {len(messages)}"))
    agent = Agent(model, tools=[calculator], limits=Limits(steps=2, tokens=1))
    assert agent.run("?", limits=Limits(steps=8)).reason == "token_limit"
    assert len(agent.run("?", limits=Limits(tokens=None)).steps) == 2
    assert len(agent.run("?", limits=Limits(steps=10, tokens=None)).steps) == 10


def test_a_resume_changes_only_the_limits_that_it_names(tmp_path):
    model = FakeModel(lambda messages: action("pay", amount=len(messages)))
    agent = Agent(model, tools=[pay], store=tmp_path / "runs.db")
    waiting = agent.run("?", limits=Limits(tokens=1))
    assert (
        agent.resume(waiting.run_id, approve=True, limits=Limits(steps=8)).reason == "token_limit"
    )


def named(name, replies):
    model = FakeModel(replies)
    model.name = name
    return model


def test_a_runs_model_replaces_the_agents_and_its_fallbacks(driver):
    hosted = named("hosted", [answer("From far away.")])
    agent = Agent([named("first", []), hosted])
    assert driver.run(agent, "?", model=named("private", [answer("Here.")])).answer == "Here."
    with pytest.raises(QuotaError):
        driver.run(agent, "?", model=named("private", [QuotaError("Spent.")]))
    assert not hosted.requests


def test_a_resumed_run_keeps_its_model(tmp_path):
    private = named(
        "private", lambda said: answer("Paid.") if len(said) > 2 else action("pay", amount=1)
    )
    agent = Agent(named("hosted", []), tools=[pay], store=tmp_path / "runs.db")
    assert agent.resume(agent.run("?", model=private), approve=True).answer == "Paid."
    waiting = agent.run("?", model=private)
    with pytest.raises(UsageError, match=r"private\. Pass model= again"):
        agent.resume(waiting.run_id, approve=True)
    assert agent.resume(waiting.run_id, approve=True, model=private).answer == "Paid."


def test_a_run_can_have_its_own_approver(driver):
    model = FakeModel(
        lambda said: answer("Ok.") if len(said) > 4 else action("pay", amount=len(said))
    )
    agent = Agent(model, tools=[pay])

    def small(call):
        return call.args["amount"] < 3

    for result in (
        driver.run(agent, "?", approve=small),
        driver.resume(agent, agent.run("?"), approve=small),
    ):
        assert [step.outcome for step in result.steps] == ["ok", "refused"]
    assert agent.run("?").status == "needs_approval"


def test_usage_is_kept_by_model_and_on_an_error():
    first = named("first", [action("calculator", expression="1+1"), QuotaError("Spent.")])
    agent = Agent([first, named("second", [answer("2"), RequestError("No.")])], tools=[calculator])
    usage = Result.loads(agent.run("?").dumps()).usage
    assert {name: share.requests for name, share in usage.by_model.items()} == {
        "first": 2,
        "second": 1,
    }
    assert sum(usage.by_model.values(), Usage()) == usage

    failing = FakeModel([action("calculator", expression="1+1"), RequestError("No.")])
    with pytest.raises(RequestError) as raised:
        agent.run("?", model=failing)
    assert raised.value.usage.requests == 2 and raised.value.usage.total_tokens > 0


def test_the_log_has_a_line_for_each_request_retry_and_call_and_no_text(caplog):
    script = [
        UnavailableError("It said 777.", retry_after=0),
        action("calculator", expression="777+0"),
    ]
    with caplog.at_level("INFO", "react_agent"):
        Agent(FakeModel([*script, answer("777")]), tools=[calculator]).run("What is 777?")
    lines = [re.sub(r"\d+\.\d+|\b\d+ (?=prompt|comp)", "", line) for line in caplog.messages]
    steps = [each.msg.split()[0] for each in caplog.records if each.name == "react_agent.steps"]
    assert steps == ["Request", "Retry", "Request", "Call", "Request"]
    assert "fake:scripted is failing or cannot be reached. Retrying." in lines
    assert "tokens" in lines[-1] and "777" not in str(lines)
