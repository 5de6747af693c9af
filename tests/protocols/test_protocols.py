"""The `json` and `functions` protocols."""

import json

import pytest

from react_agent import Agent, Limits, events, tool
from react_agent.errors import UsageError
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
        with ModelServer(
            [f"{first}\n{plan('finish', answer='41')}", plan("finish", answer="42")]
        ) as server:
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
        assert json.loads(model.requests[0].messages[2]["content"])["action"]["args"] == {
            "answer": "Hello"
        }


class TestFunctions:
    def run(self, driver, script, **options):
        with ModelServer(script) as server:
            stream = driver.stream(
                agent_on(server, tools=[calculator], protocol="functions", **options), "?"
            )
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
        calls = [
            ("calculator", '{"expression": "1+'),
            ("nope", {}),
            ("calculator", "{'expression': '2+2'}"),
        ]
        stream, requests = self.run(driver, [Reply(tool_calls=calls), "4"])
        assert [step.observation for step in stream[-1].result.steps] == ["4"]
        results = [message["content"] for message in requests[1].messages[3:]]
        assert "broke off" in results[0] and "no tool named" in results[1] and results[2] == "4"

    def test_the_legacy_function_call(self, driver):
        pieces = [{"name": "calculator"}, {"arguments": '{"expression"'}, {"arguments": ': "3*3"}'}]
        legacy = Raw(
            [*(delta(function_call=piece) for piece in pieces), delta(finish="function_call"), DONE]
        )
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
        assert (stream[-1].result.best_effort, requests[1].body["tool_choice"]) == (
            "Maybe 1.",
            "none",
        )


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize(
    "text",
    [
        "Your card is blocked.\nAction: ring the bank",
        "Action: ring the bank\nOwner: you",
        "Action: Escalate",
        "Thought: the fee is wrong.\nAction: ring the bank",
        "Action: use a calculator to check the bill",
        "Notes from the test.\nObservation: it turned blue.\nThought: copper?\n"
        "Final Answer: copper",
        "问题：卡被冻结\n行动：联系银行",
        "Answer: yes",
    ],
)
def test_under_functions_labels_in_an_answer_are_text(driver, text, size):
    stream = driver.stream(
        Agent(FakeModel([text], chunk_size=size), tools=[calculator], protocol="functions"), "?"
    )
    assert stream[-1].result.answer == shown_answer(stream) == text


@pytest.mark.parametrize(
    "text",
    [
        'Let me see.\nAction: calculator\nAction Input: {"expression": "6*7"}',
        'Action: calculator(expression="6*7")',
        '<tool_call>{"name": "calculator", "arguments": {"expression": "6*7"}}</tool_call>',
    ],
)
def test_under_functions_a_call_written_as_text_still_runs(text):
    result = Agent(
        FakeModel([text, "Final Answer: 42"]), tools=[calculator], protocol="functions"
    ).run("?")
    assert (result.steps[0].observation, result.answer) == ("42", "42")


@pytest.mark.parametrize("name", ["finish", "Finish", "_finish"])
def test_under_json_no_tool_may_be_named_finish(name):
    tools = [tool(calculator, name=name)]
    with pytest.raises(UsageError, match=f"no tool can be named {name}"):
        Agent(FakeModel([]), tools=tools, protocol="json")
    with pytest.raises(UsageError, match="Rename it"):
        Agent(FakeModel([]), protocol="json").run("?", tools=tools)


@pytest.mark.parametrize(
    "name", ["done", "final_answer", "finish_order", "answer", "reply", "skip"]
)
def test_under_json_a_tool_with_a_name_like_finish_is_a_tool(name):
    model = FakeModel([plan(name, expression="6*7"), plan("finish", answer="It is 42.")])
    result = Agent(model, tools=[tool(calculator, name=name)], protocol="json").run("?")
    assert ([step.observation for step in result.steps], result.answer) == (["42"], "It is 42.")


def argument_read_from(written):
    def save(text: str) -> str:
        return text

    model = FakeModel([f'Action: save\nAction Input: {{"text": {written}}}'])
    return Agent(model, tools=[save]).decide("?").args["text"]


@pytest.mark.parametrize(
    "text",
    [
        "C:\nApples",
        "C:\nApples\r\npears",
        "d:\tvalue",
        ".\tnext",
        "C:\r\nA",
        "D:\\备份\n每周清理",
        "C:\\new\\bin",
    ],
)
def test_valid_json_is_not_taken_for_a_windows_path(text):
    assert argument_read_from(json.dumps(text, ensure_ascii=False)) == text


@pytest.mark.parametrize(
    "path", [r"C:\Users\new\table", r"D:\temp\report.txt", r"C:\Program Files\x", r".\data"]
)
def test_a_windows_path_with_single_backslashes_is_kept(path):
    assert argument_read_from(f'"{path}"') == path
