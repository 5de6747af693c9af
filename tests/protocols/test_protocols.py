"""The `json` and `functions` protocols."""

import json

import pytest

from react_agent import Agent, Limits, events
from react_agent.testing import FakeModel
from react_agent.tools import calculator
from tests.helpers.common import agent_on, last, of_kind, plan, prompt, shown_answer
from tests.helpers.model_server import DONE, ModelServer, Raw, Reply, delta


class TestJson:
    @pytest.mark.parametrize(
        ("question", "headings"),
        [
            ("6 * 7?", ["Goal", "Constraints", "Actions", "Resources", "Best practices"]),
            ("六乘七是多少？", ["目标", "限制条件", "动作", "资源", "最佳实践"]),
        ],
    )
    def test_a_run(self, driver, question, headings):
        first = plan("calculator", expression="6 * 7")
        with ModelServer([f"{first}\n{plan('finish', answer='41')}", plan("finish", answer="42")]) as server:
            stream = driver.stream(agent_on(server, tools=[calculator], protocol="json"), question)
        assert shown_answer(stream) == "42"
        assert of_kind(events.Progress, stream)[0].text == "Working on it."
        assert all(heading in prompt(server.requests[0]) for heading in headings)
        assert [message["content"] for message in server.requests[1].messages[2:]] == [
            first,
            "Observation: 42",
        ]

    def test_prose_is_not_an_answer(self):
        model = FakeModel(["It is 41.", plan("finish", answer="42")])
        assert Agent(model, protocol="json").run("?").answer == "42"
        assert "one JSON object" in last(model.requests[1])

    def test_history_is_shown_as_plans(self):
        model = FakeModel([plan("finish", answer="ok")])
        history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
        Agent(model, protocol="json").run("?", history=history)
        assert json.loads(model.requests[0].messages[2]["content"])["action"]["args"] == {"answer": "Hello"}


class TestFunctions:
    def run(self, driver, script, **options):
        with ModelServer(script) as server:
            stream = driver.stream(agent_on(server, tools=[calculator], protocol="functions", **options), "?")
        return stream, server.requests

    def test_several_calls_in_one_reply(self, driver):
        calls = [("calculator", {"expression": "1+1"}), ("calculator", {"expression": "2+2"})]
        stream, requests = self.run(driver, [Reply("Let me see.", tool_calls=calls), "2 and 4"])
        assert (shown_answer(stream), of_kind(events.AnswerWithdrawn, stream)) == ("2 and 4", [])
        assert requests[0].body["tools"] == [{"type": "function", "function": calculator.schema}]
        assert "stop" not in requests[0].body
        asked, *results = requests[1].messages[2:]
        assert [call["id"] for call in asked["tool_calls"]] == ["call_0", "call_1"]
        assert results == [
            {"role": "tool", "tool_call_id": "call_0", "content": "2"},
            {"role": "tool", "tool_call_id": "call_1", "content": "4"},
        ]

    def test_a_bad_call_among_good_ones_gets_its_own_result(self, driver):
        calls = [("calculator", '{"expression": "1+'), ("nope", {}), ("calculator", "{'expression': '2+2'}")]
        stream, requests = self.run(driver, [Reply(tool_calls=calls), "4"])
        assert [step.observation for step in stream[-1].result.steps] == ["4"]
        results = [message["content"] for message in requests[1].messages[3:]]
        assert "broke off" in results[0] and "no tool named" in results[1] and results[2] == "4"

    def test_the_legacy_function_call(self, driver):
        pieces = [{"name": "calculator"}, {"arguments": '{"expression"'}, {"arguments": ': "3*3"}'}]
        legacy = Raw([*(delta(function_call=piece) for piece in pieces), delta(finish="function_call"), DONE])
        stream, requests = self.run(driver, [legacy, "9"])
        assert (stream[-1].result.answer, last(requests[1])) == ("9", "9")

    def test_calls_cut_by_the_token_cap_do_not_run(self, driver):
        cut = Reply(tool_calls=[("calculator", {"expression": "1"})], finish="length")
        assert self.run(driver, [cut, "ok"])[0][-1].result.steps == []

    def test_call_markup_in_the_text_is_not_an_answer(self, driver):
        leaked = '<tool_call>{"name": "calculator", "arguments": {"expression": "3*3"}}</tool_call>'
        assert self.run(driver, [leaked, "9"])[0][-1].result.steps[0].observation == "9"

    def test_only_bad_calls_are_unreadable_replies(self, driver):
        stream, requests = self.run(driver, lambda body: Reply(tool_calls=[("nope", {})]))
        assert (stream[-1].result.reason, len(requests)) == ("unreadable", 4)

    def test_the_last_request_forbids_tools(self, driver):
        script = [Reply(tool_calls=[("calculator", {"expression": "1"})]), "Maybe 1."]
        stream, requests = self.run(driver, script, limits=Limits(steps=1))
        assert (stream[-1].result.best_effort, requests[1].body["tool_choice"]) == ("Maybe 1.", "none")
