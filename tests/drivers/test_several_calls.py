"""Several calls in one reply.

A barrier shows that they run side by side: alone, a call would fail.
"""

import asyncio
import re
import threading
from typing import Annotated

import pytest
from pydantic import AfterValidator

from react_agent import Agent, Limits, ToolContext, events, tool
from react_agent.errors import RequestError
from react_agent.testing import FakeModel
from tests.helpers.common import action, answer, eventually, latest, of_kind, plan, prompt, together

DONE = {"functions": "Done.", "react": answer("Done."), "json": plan("finish", answer="Done.")}


@pytest.fixture(params=["functions", "react", "json"])
def protocol(request):
    return request.param


def looks(keys, name="look"):
    return [(name, {"key": key}) for key in keys]


def agent_for(calls, tools, protocol="functions", **options):
    model = FakeModel([together(*calls, protocol=protocol), DONE[protocol]])
    return Agent(model, tools=tools, protocol=protocol, **options)


def lookup(made, name="look", *, waits=lambda key: None, **flags):
    def function(key: str) -> str:
        waits(key)
        made.append(key)
        return f"found-{key}"

    return tool(function, name=name, **{"read_only": True} | flags)


def meeting(count):
    barrier = threading.Barrier(count)
    return lambda key: barrier.wait(20)


def shown(agent):
    return re.findall(r"found-(\w+)", prompt(agent.model.requests[-1]))


def outcomes(result):
    return [step.outcome for step in result.steps]


def test_lookups_run_side_by_side_and_are_shown_in_the_order_asked(driver, protocol):
    def last_first(key):
        meet(key)
        eventually(lambda: len(of_kind(events.ToolResult, seen)) == "cba".index(key))

    seen, meet = [], meeting(3)
    agent = agent_for(looks("abc"), [lookup([], waits=last_first)], protocol)
    result = driver.stream(agent, "Go", into=seen)[-1].result
    assert (result.answer, result.usage.requests, shown(agent)) == ("Done.", 2, [*"abc"])
    assert [step.observation for step in result.steps] == ["found-a", "found-b", "found-c"]
    keys = {call.id: call.args["key"] for call in of_kind(events.ToolCall, seen)}
    ended = [(keys[each.id], each.observation) for each in of_kind(events.ToolResult, seen)]
    assert ended == [("c", "found-c"), ("b", "found-b"), ("a", "found-a")]


def test_async_lookups_run_side_by_side(driver):
    @tool(read_only=True)
    async def look(key: str) -> str:
        await asyncio.wait_for(barrier.wait(), 20)
        return key

    barrier = asyncio.Barrier(3)
    assert outcomes(driver.run(agent_for(looks("abc"), [look]), "Go")) == ["ok"] * 3


def test_more_calls_than_run_at_once(driver):
    keys = [f"k{n}" for n in range(70)]
    agent = agent_for(looks(keys), [lookup([])])
    assert driver.run(agent, "Go").answer == "Done." and shown(agent) == keys


@pytest.mark.parametrize("names", ["send look look", "look send look", "look look send"])
def test_a_change_is_never_made_beside_another_call(driver, protocol, names):
    made, calls = [], [(name, {"key": f"key{n}"}) for n, name in enumerate(names.split())]
    agent = agent_for(calls, [lookup(made), lookup(made, "send", read_only=False)], protocol)
    seen = driver.stream(agent, "Go")
    assert (
        made == shown(agent) == (["key0", "key1", "key2"] if protocol == "functions" else ["key0"])
    )
    kinds = [type(each) for each in of_kind((events.ToolCall, events.ToolResult), seen)]
    assert kinds == [events.ToolCall, events.ToolResult] * len(made)
    for sent_back in (agent.model.requests[1].messages, seen[-1].result.messages):
        assert ("key1" in str(sent_back)) == (protocol == "functions")


def test_a_decision_has_every_call_that_could_run(driver, protocol):
    calls = [("send", {"key": "a"}), ("look", {}), ("look", {"key": "b"})]
    tools = [lookup(None), lookup(None, "send", read_only=False)]
    decision = driver.decide(agent_for(calls, tools, protocol), "Go")
    assert [(call.tool, call.args) for call in decision.calls] == [calls[0], calls[2]]
    assert (decision.tool, decision.args) == calls[0]


def test_a_call_that_cannot_run_does_not_stop_the_others(driver, protocol):
    agent = agent_for(
        [*looks("a"), ("look", {}), *looks("c")], [lookup([], waits=meeting(2))], protocol
    )
    assert outcomes(driver.run(agent, "Go")) == ["ok", "ok"]
    assert re.search(r"(?s)found-a.*key.*found-c", prompt(agent.model.requests[1]))


@pytest.mark.parametrize("protocol", ["react", "json"])
def test_earlier_calls_are_shown_in_a_form_that_reads_as_the_same_calls(protocol):
    agent = agent_for(looks("c"), [lookup([])], protocol)
    agent.decide("More", history=agent_for(looks("ab"), [lookup([])]).run("Go").messages)
    copied = FakeModel([agent.model.requests[0].messages[2]["content"]])
    decision = Agent(copied, tools=agent.tools, protocol=protocol).decide("Go")
    assert [(call.tool, call.args) for call in decision.calls] == looks("ab")


def test_no_id_comes_twice_in_a_conversation(protocol):
    first = agent_for(looks("ab"), [lookup([])], protocol).run("Go")
    messages = (
        agent_for(looks("cd"), [lookup([])], protocol).run("More", history=first.messages).messages
    )
    assert len({each["tool_call_id"] for each in messages if each["role"] == "tool"}) == 4


def test_the_small_profile_runs_the_calls_before_a_made_up_one(protocol):
    order = tool(lambda order_id: "sent", name="order", read_only=True)
    calls = [("order", {"order_id": each}) for each in ("A-1001", "A-1002", "Z-9999")]
    agent = agent_for(calls, [order], protocol, profile="small")
    assert len(agent.run("Where are A-1001 and A-1002?").steps) == 2
    assert "Z-9999" not in str(agent.model.requests[1].messages)


def test_each_call_has_its_own_verdict(driver, protocol):
    made = []
    agent = agent_for(looks("abc"), [lookup(made, waits=meeting(2), needs_approval=True)], protocol)
    result = driver.run(agent, "Go")
    for key, verdict in zip("abc", [True, False, True], strict=True):
        assert (result.pending.args, made) == ({"key": key}, [])
        result = driver.resume(agent, result, approve=verdict)
    assert outcomes(result) == ["ok", "refused", "ok"]


def test_a_call_that_hangs_or_fails_spoils_no_other(driver):
    def waits(key):
        if key == "a":
            over.wait(20)
        assert key != "b"

    over = threading.Event()
    result = driver.run(
        agent_for(looks("abc"), [lookup([], waits=waits)], limits=Limits(tool_seconds=1)), "Go"
    )
    over.set()
    assert outcomes(result) == ["timeout", "error", "ok"]


def test_time_spent_side_by_side_counts_once(driver):
    """Added up, these waits would be twice the limit."""
    over = threading.Event()
    tools = [lookup([], waits=lambda key: over.wait(20))]
    result = driver.run(
        agent_for(looks(map(str, range(30))), tools, limits=Limits(seconds=7, tool_seconds=0.5)),
        "Go",
    )
    over.set()
    assert (result.answer, outcomes(result)) == ("Done.", ["timeout"] * 30)


def test_a_closed_stream_resumes_with_only_the_unfinished_calls(driver, protocol, tmp_path):
    made, over = [], threading.Event()
    tools = [lookup([], waits=lambda key: key == "b" or over.wait(20))]
    agent = agent_for(looks("abc"), tools, protocol, store=tmp_path / "runs.db")
    driver.stream(agent, "Go", until=events.ToolResult)
    over.set()
    assert driver.resume(agent, tools=[lookup(made, waits=meeting(2))]).answer == "Done."
    assert (sorted(made), shown(agent)) == (["a", "c"], [*"abc"])


def test_tools_side_by_side_can_each_ask_the_model(driver):
    @tool(read_only=True)
    def look(key: str, context: ToolContext) -> str:
        return context.ask(key)

    def script(messages):
        if len(messages) == 1:
            return f"found-{messages[0]['content']}"
        return "Done." if messages[-1]["role"] == "tool" else together(*looks("abc"))

    agent = Agent(FakeModel(script), tools=[look], protocol="functions")
    assert (driver.run(agent, "Go").usage.requests, shown(agent)) == (5, [*"abc"])


class TestSubAgents:
    @staticmethod
    def script(messages):
        label, _, text = latest(messages).partition(": ")
        if text == "broken":
            return RequestError("No.")
        return answer(text) if label == "Observation" else action("look", key=text)

    def leader(self, look, tasks="abc", **options):
        helper = Agent(FakeModel(self.script), tools=[look]).as_tool("helper", "Looks.")
        calls = [("helper", {"task": task}) for task in tasks]
        return agent_for(calls, [tool(helper, read_only=True)], **options)

    def test_they_run_side_by_side_and_their_events_name_their_call(self, driver):
        seen = driver.stream(agent := self.leader(lookup([], waits=meeting(3))), "Go")
        tasks = {call.id: call.args["task"] for call in of_kind(events.ToolCall, seen)}
        inner = [
            each for each in of_kind(events.Nested, seen) if isinstance(each.event, events.ToolCall)
        ]
        assert {tasks[each.id]: each.event.args["key"] for each in inner} == {
            key: key for key in "abc"
        }
        assert shown(agent) == [*"abc"]

    def test_they_share_the_steps(self, driver):
        result = driver.run(self.leader(lookup([]), limits=Limits(steps=3)), "Go")
        assert (result.reason, result.usage.requests) == (
            "step_limit",
            3 + 1,
        )  # and one for a best effort

    def test_they_wait_for_verdicts_one_at_a_time(self, driver, tmp_path):
        made = []
        agent = self.leader(lookup(made, needs_approval=True), store=tmp_path / "runs.db")
        result = driver.run(agent, "Go")
        for key in "abc":
            assert result.pending.args == {"key": key}
            result = driver.resume(agent, result, approve=key != "b")
        assert (result.answer, made) == ("Done.", ["a", "c"])

    def test_an_approver_is_asked_once_for_each(self, driver):
        asked = []
        agent = self.leader(
            lookup([], needs_approval=True), approve=lambda call: not asked.append(call.args["key"])
        )
        assert (driver.run(agent, "Go").answer, asked) == ("Done.", [*"abc"])

    def test_one_that_fails_lets_the_others_finish(self, driver):
        seen = []
        with pytest.raises(RequestError):
            driver.stream(self.leader(lookup([]), ["broken", "b"]), "Go", into=seen)
        assert [each.observation for each in of_kind(events.ToolResult, seen)] == ["found-b"]


def test_a_long_prompt_is_built_off_the_event_loop_and_its_calls_still_run():
    threads = []

    def look(word: str) -> str:
        return word

    def note_thread(value):
        threads.append(threading.current_thread())
        return value

    replies = [
        together(("look", {"word": "a"}), ("look", {"word": "b"}), protocol="react"),
        answer("1"),
    ]
    agent = Agent(FakeModel(replies), tools=[tool(look, read_only=True)])
    result = asyncio.run(
        agent.arun("word " * 20_000, output=Annotated[int, AfterValidator(note_thread)])
    )
    assert ([step.observation for step in result.steps], result.output) == (["a", "b"], 1)
    assert threads and threading.current_thread() not in threads


def test_forty_lookups_all_run(protocol):
    keys, made = [f"k{n}" for n in range(40)], []
    agent = agent_for(looks(keys), [lookup(made)], protocol)
    agent.run("?")
    assert sorted(made) == sorted(keys) and shown(agent) == keys
    assert "were not run" not in prompt(agent.model.requests[-1])


@pytest.mark.parametrize("protocol", ["react", "json"])
@pytest.mark.parametrize(("count", "read_only", "runs"), [(2, False, 1), (501, True, 500)])
def test_the_model_is_told_of_calls_that_were_dropped(protocol, count, read_only, runs):
    made = []
    agent = agent_for(looks(map(str, range(count))), [lookup(made, read_only=read_only)], protocol)
    agent.run("?")
    assert len(made) == runs and "other calls in that reply were not run" in prompt(
        agent.model.requests[-1]
    )


@pytest.mark.parametrize(
    ("between", "is_told"), [("\n", True), ("\nObservation: made up\n", False)]
)
def test_the_model_is_told_of_a_call_that_followed_another_thought(between, is_told):
    made = []
    model = FakeModel([between.join(action("look", key=key) for key in "ab"), answer("Done.")])
    Agent(model, tools=[lookup(made)]).run("?")
    assert made == ["a"] and ("were not run" in prompt(model.requests[1])) is is_told
