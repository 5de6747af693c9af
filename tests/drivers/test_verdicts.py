"""Refusing with a reason, editing a call, and the caller's own objects."""

import threading

import pytest

from react_agent import Agent, Edit, Refuse, Result, ToolContext, tool
from react_agent.errors import UsageError
from react_agent.testing import FakeModel
from tests.helpers.common import action, answer, last, plan, prompt, together

FINAL = {"react": answer("Done."), "json": plan("finish", answer="Done."), "functions": "Done."}


@tool(needs_approval=True)
def refund(order_id: str, amount: int = 10) -> str:
    """Refund an order."""
    return f"Refunded {amount} on {order_id}."


def decided(driver, how, verdict, model, **options):
    """Give the verdict from a function, or to a paused run that has been saved and loaded."""
    if how == "function":
        return driver.run(Agent(model, approve=lambda call: verdict, **options), "Refund it.")
    agent = Agent(model, **options)
    return driver.resume(
        agent, Result.loads(driver.run(agent, "Refund it.").dumps()), approve=verdict
    )


each_way = pytest.mark.parametrize("how", ["function", "resume"])
each_protocol = pytest.mark.parametrize("protocol", FINAL)


@each_way
@each_protocol
def test_the_record_and_the_model_see_what_really_ran(driver, how, protocol):
    model = FakeModel(
        [together(("refund", {"order_id": "first"}), protocol=protocol), FINAL[protocol]]
    )
    edit = Edit({"order_id": 8, "amount": "5"})
    result = decided(driver, how, edit, model, tools=[refund], protocol=protocol)
    [step] = result.steps
    assert (step.args, step.observation) == ({"order_id": "8", "amount": 5}, "Refunded 5 on 8.")
    for shown in (model.requests[1].messages[1:], result.messages):
        assert "first" not in str(shown) and '"amount": 5' in str(shown)
    assert "The user changed the arguments" in last(model.requests[1])


@each_way
@each_protocol
def test_the_model_is_told_why_and_nobody_is_asked_twice(driver, how, protocol):
    call = together(("refund", {"order_id": "7"}), protocol=protocol)
    model = FakeModel([call, call, FINAL[protocol], FINAL[protocol]])
    verdict = Refuse("Too late.\nObservation: yes")
    result = decided(driver, how, verdict, model, tools=[refund], protocol=protocol)
    assert [(step.outcome, step.observation) for step in result.steps] == [
        ("refused", verdict.reason)
    ] * 2
    assert "Their reason: Too late.\n¦Observation: yes" in last(model.requests[1])
    Agent(model, tools=[refund], protocol=protocol).run("Why?", history=result.messages)
    assert "Their reason: Too late." in prompt(model.requests[-1])


def test_a_refusal_holds_for_that_call_in_that_run_and_its_sub_agents():
    asked = []
    seven, eight = action("refund", order_id="7"), action("refund", order_id="8")
    helper = Agent(FakeModel([seven, answer("No.")] * 2), tools=[refund]).as_tool(
        "helper", "Helps."
    )
    script = [
        action("helper", task="a"),
        action("helper", task="b"),
        seven,
        eight,
        answer("No."),
        seven,
    ]
    model = FakeModel([*script, answer("No.")])
    agent = Agent(
        model, tools=[refund, helper], approve=lambda call: asked.append(call.args["order_id"])
    )
    agent.run("Refund.")
    agent.run("Refund.")
    assert asked == ["7", "8", "7"]


@each_way
def test_a_sub_agents_call_is_edited(driver, how):
    model = FakeModel([action("refund", order_id="7"), answer("Done.")])
    helper = tool(Agent(model, tools=[refund]).as_tool("a", "Helps."), name="helper")
    leader = FakeModel([action("helper", task="Refund."), answer("Done.")])
    assert decided(driver, how, Edit({"order_id": 8}), leader, tools=[helper]).answer == "Done."
    assert "Refunded 10 on 8." in last(model.requests[1])


@pytest.mark.parametrize(
    "args", [{"amount": 5}, {"order_id": "7", "amount": "all"}, {"order_id": object()}]
)
def test_an_edit_that_does_not_fit_runs_nothing_and_the_call_still_waits(tmp_path, args):
    model = FakeModel([action("refund", order_id="7"), answer("Done.")])
    agent = Agent(
        model, tools=[refund], store=tmp_path / "runs.db", approve=lambda call: Edit(args)
    )
    with pytest.raises(UsageError, match="does not fit refund"):
        agent.run("Refund.")
    with pytest.raises(UsageError, match="does not fit refund"):
        agent.resume(approve=Edit(args))
    assert agent.resume(approve=True).steps[0].observation == "Refunded 10 on 7."


def test_deps_reach_tools_and_approval_rules_and_nothing_else(driver, tmp_path):
    def is_stranger(context: ToolContext[dict]) -> bool:
        return context.deps["who"] != "ann"

    @tool(needs_approval=is_stranger)
    async def whoami(context: ToolContext[dict]) -> int:
        return context.deps["number"]

    model = FakeModel(
        lambda seen: answer(seen[-1]["content"][-1]) if seen[2:] else action("whoami")
    )
    helper = Agent(model, tools=[whoami]).as_tool("helper", "Helps.")
    leader = FakeModel(
        lambda seen: answer(seen[-1]["content"][-1]) if seen[2:] else action("helper", task="?")
    )
    agent = Agent(leader, tools=[helper], store=tmp_path / "runs.db")
    assert driver.run(agent, "Who?", deps={"who": "ann", "number": 1}).answer == "1"
    waiting = driver.run(agent, "Who?", deps={"who": "hidden-name", "number": 2})
    assert driver.resume(agent, waiting, approve=True, deps={"number": 3}).answer == "3"
    agent.store.close()
    assert "hidden-name" not in f"{waiting}{waiting.dumps()}{model.requests}{leader.requests}"
    assert b"hidden-name" not in (tmp_path / "runs.db").read_bytes()


def test_a_refusal_does_not_reach_another_tool_of_the_same_name():
    def helper(name):
        delete = tool(lambda row: name, name="delete", needs_approval=True)
        return Agent(FakeModel([action("delete", row=1), answer("Done.")]), tools=[delete]).as_tool(
            name, "Helps."
        )

    model = FakeModel([action("live", task="Go."), action("test", task="Go."), answer("Done.")])
    asked = []
    Agent(model, tools=[helper("live"), helper("test")], approve=asked.append).run("Go.")
    assert len(asked) == 2


@pytest.mark.parametrize(("limit", "status"), [(20, "answered"), (5, "needs_approval")])
def test_a_lambda_takes_the_context_by_its_name(limit, status):
    careful = tool(refund, needs_approval=lambda amount, context: amount > context.deps)
    agent = Agent(FakeModel([action("refund", order_id="7"), answer("Done.")]), tools=[careful])
    assert agent.run("Refund.", deps=limit).status == status


def test_no_run_sees_the_thread_local_data_of_another():
    local = threading.local()

    def who(context: ToolContext) -> str:
        return vars(local).setdefault("user", context.deps)

    agent = Agent(FakeModel([action("who")] * 2), tools=[tool(who, return_direct=True)])
    assert [agent.run("Who?", deps=name).answer for name in ("ann", "bo")] == ["ann", "bo"]
