"""Faults of the service, against a real loopback server, under both drivers."""

import asyncio
import itertools
import subprocess
import sys
import time
import uuid

import pytest

from react_agent import Agent, Limits, Model, events, tool
from react_agent.errors import (
    AuthError,
    ContentFilterError,
    ContextError,
    QuotaError,
    RateLimitError,
    UnavailableError,
)
from react_agent.tools import calculator
from tests.helpers.common import action, agent_on, answer, last, of_kind, prompt, shown_answer
from tests.helpers.model_server import Failure, ModelServer, Raw, Reply
from tests.helpers.qwen import qwen_tokenizer

WHOLE = answer("The whole answer, from start to end.")
CALL = action("calculator", expression="12 * 34")


def busy(seconds="0"):
    return Failure(429, headers={"Retry-After": seconds})


@pytest.mark.parametrize(
    "fault",
    [
        Failure(429),
        Failure(500),
        Failure(502, "<html>Bad gateway</html>"),
        Raw(status=None, fault="reset"),
        Raw(status=None, fault="stall"),
        Raw(fault="pings"),
    ],
    ids=["429", "500", "502", "reset", "stall", "pings"],
)
def test_a_passing_fault_is_retried(driver, fault):
    with ModelServer([fault, WHOLE]) as server:
        stream = driver.stream(agent_on(server, model={"timeout": 0.5}), "?")
    assert stream[-1].result.answer == "The whole answer, from start to end."
    assert len(of_kind(events.Retry, stream)) == 1
    assert server.requests[0].body == server.requests[1].body


def test_five_429s_in_a_row_are_survived(driver):
    with ModelServer([*[busy()] * 5, WHOLE]) as server:
        result = driver.run(agent_on(server), "?")
    assert (result.status, result.usage.requests, result.usage.total_tokens) == ("answered", 6, 15)


def test_waits_grow_and_are_jittered(driver):
    with ModelServer([*[Failure(503)] * 3, WHOLE]) as server:
        waits = [
            event.seconds for event in of_kind(events.Retry, driver.stream(agent_on(server), "?"))
        ]
    assert 0.125 <= waits[0] <= 0.25 <= waits[1] <= 0.5 <= waits[2] <= 1
    assert waits[1] != 2 * waits[0]


def test_retry_after_holds_back_every_run_on_the_model(driver):
    arrivals = []

    def script(body):
        arrivals.append(time.monotonic())
        return busy("0.7") if len(arrivals) == 1 else WHOLE

    with ModelServer(script) as server:
        model = Model("openai:m", base_url=server.url)
        assert driver.stream(Agent(model), "first", until=events.Retry)[-1].seconds >= 0.7
        assert driver.run(Agent(model), "second").answer
    assert arrivals[1] - arrivals[0] >= 0.7


def test_a_wait_beyond_the_time_limit_is_not_begun(driver):
    with ModelServer([busy("3600"), WHOLE]) as server:
        agent = agent_on(server)
        with pytest.raises(RateLimitError) as caught:
            driver.run(agent, "?")
        assert caught.value.retry_after == 3600
        assert driver.run(agent, "?").answer


def test_retries_run_out(driver):
    with ModelServer(lambda body: Failure(500)) as server, pytest.raises(UnavailableError):
        driver.run(agent_on(server, model={"retries": 1}), "?")
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (Failure(401), AuthError),
        (Failure(429, code="insufficient_quota"), QuotaError),
        (Failure(400, code="content_filter"), ContentFilterError),
        (Reply(WHOLE, finish="content_filter"), ContentFilterError),
    ],
)
def test_a_lasting_fault_costs_one_request(driver, fault, error):
    stream = []
    with ModelServer([fault]) as server, pytest.raises(error) as caught:
        driver.stream(agent_on(server), "?", into=stream)
    assert len(server.requests) == 1
    assert caught.value.run_id == stream[0].run_id
    assert shown_answer(stream) == ""


@pytest.mark.parametrize(
    "ending",
    [
        {"fault": "drop"},
        {"fault": "reset"},
        {"fault": "stall"},
        {"finish": None},
        {"finish": "length"},
    ],
    ids=str,
)
class TestHalfAReply:
    def test_is_withdrawn(self, driver, ending):
        with ModelServer([Reply(WHOLE, after=55, delay=0.002, **ending), WHOLE]) as server:
            stream = driver.stream(agent_on(server, model={"timeout": 0.5}), "?")
        assert len(of_kind(events.AnswerWithdrawn, stream)) == 1
        assert (
            shown_answer(stream)
            == stream[-1].result.answer
            == "The whole answer, from start to end."
        )

    def test_is_never_a_call(self, driver, ending):
        cut = Reply("Action: calculator\nAction Input: 12 * 3", **ending)
        with ModelServer([cut, CALL, WHOLE]) as server:
            result = driver.run(agent_on(server, tools=[calculator], model={"timeout": 0.5}), "?")
        assert [step.observation for step in result.steps] == ["408"]


def test_the_model_is_told_of_the_token_cap(driver):
    with ModelServer(lambda body: Reply(WHOLE, finish="length")) as server:
        result = driver.run(agent_on(server), "?")
    assert "shorter" in last(server.requests[1])
    assert (result.reason, result.answer, result.best_effort) == ("unreadable", None, None)


def test_an_endless_reply_is_cut_off(driver):
    endless = Reply("la " * 700_000, chunk_size=100_000, fault="stall")
    with ModelServer([endless, WHOLE]) as server:
        assert driver.run(agent_on(server), "?").answer == "The whole answer, from start to end."
        assert server.wait_for_hangup()


def test_a_bare_end_can_be_accepted(driver):
    with ModelServer([Reply(WHOLE, finish=None)]) as server:
        assert driver.run(agent_on(server, model={"accept_bare_end": True}), "?").answer


@pytest.mark.parametrize("name", ["stop", "temperature", "max_tokens", "stream_options"])
def test_a_refused_parameter_is_dropped_for_good(driver, name):
    def script(body):
        return Failure(400, code="unsupported_parameter", param=name) if name in body else WHOLE

    with ModelServer(script) as server:
        agent = Agent(Model(f"openai:{uuid.uuid4()}", base_url=server.url, max_tokens=50))
        assert driver.run(agent, "?").answer and driver.run(agent, "?").answer
    assert [name in request.body for request in server.requests] == [True, False, False]
    assert ("max_completion_tokens" in server.requests[2].body) == (name == "max_tokens")


@pytest.mark.parametrize(
    "reply",
    [
        Reply("<think>A draft:\nObservation: none</think>\nFinal Answer: ok"),
        Reply(answer("```\nObservation: ok\n```")),
    ],
)
def test_a_reply_that_a_stop_word_cut_is_asked_for_without_it(driver, reply):
    with ModelServer([reply, reply], obey_stop=True) as server:
        assert "ok" in driver.run(agent_on(server, limits=Limits(steps=1)), "?").answer
    assert ["stop" in request.body for request in server.requests] == [True, False]


def test_reasoning_is_not_sent_back_and_turns_stop_words_off(driver):
    with ModelServer(
        [Reply(CALL, reasoning="secret musing"), Reply(WHOLE, reasoning="more")]
    ) as server:
        stream = driver.stream(agent_on(server, tools=[calculator]), "?")
    assert "stop" not in server.requests[1].body and "musing" not in prompt(server.requests[1])
    assert len(of_kind(events.AnswerText, stream)) > 1


@pytest.mark.parametrize(
    "reply", [Reply(WHOLE, fault="stall"), Reply(WHOLE * 99, delay=0.05), Raw(fault="pings")]
)
def test_the_time_limit_ends_a_reply(driver, reply):
    with ModelServer([reply]) as server:
        stream = driver.stream(agent_on(server, limits=Limits(seconds=0.4)), "?")
        assert server.wait_for_hangup()
    assert (stream[-1].result.reason, shown_answer(stream), len(server.requests)) == (
        "time_limit",
        "",
        1,
    )


def test_an_abandoned_stream_hangs_up_and_can_be_resumed(driver, tmp_path):
    with ModelServer([CALL, Reply(WHOLE, fault="stall"), WHOLE]) as server:
        agent = agent_on(server, tools=[calculator], store=tmp_path / "runs.db")
        started, *_ = driver.stream(agent, "?", until=events.AnswerText)
        assert server.wait_for_hangup()
        result = driver.resume(agent, started.run_id)
    assert (result.status, len(result.steps), len(server.requests)) == ("answered", 1, 3)


def test_a_cancelled_task_hangs_up_and_can_be_resumed(tmp_path):
    async def cancel_then_resume():
        task = asyncio.create_task(agent.arun("?"))
        await asyncio.to_thread(server.wait_for_request)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled() and await asyncio.to_thread(server.wait_for_hangup)
        return await agent.aresume()

    with ModelServer([Reply(WHOLE, fault="stall"), WHOLE]) as server:
        agent = agent_on(server, store=tmp_path / "runs.db")
        assert asyncio.run(cancel_then_resume()).status == "answered"


def test_a_stream_that_nobody_reads_runs_no_tool():
    ran = itertools.count()

    def note() -> int:
        return next(ran)

    async def look_away():
        stream = agent.astream("?")
        while not isinstance(await anext(stream), events.ToolCall):
            pass
        await asyncio.sleep(0.1)

    with ModelServer([action("note"), WHOLE]) as server:
        agent = agent_on(server, tools=[note])
        asyncio.run(look_away())
    assert next(ran) == 0


@pytest.mark.parametrize(
    "stray", ["Close it with\n</think>\nand go on.", "<think>Hm.</think>It is 4."]
)
def test_a_reasoning_tag_in_one_answer_does_not_affect_other_runs(driver, stray):
    with ModelServer([answer(stray), WHOLE]) as server:
        agent = Agent(Model("llamacpp:m", base_url=server.url), tools=[calculator])
        driver.run(agent, "?")
        stream = driver.stream(agent, "?")
    first, second = (request.body for request in server.requests)
    assert second == first and second.keys() >= {"stop", "grammar"}
    assert len(of_kind(events.AnswerText, stream)) > 1


def test_reasoning_tags_turn_stop_and_the_grammar_off_for_their_own_run(driver):
    with ModelServer([f"<think>Hm.</think>{CALL}", WHOLE]) as server:
        driver.run(Agent(Model("llamacpp:m", base_url=server.url), tools=[calculator]), "?")
    assert not server.requests[1].body.keys() & {"stop", "grammar"}


def test_a_tool_that_is_left_waiting_for_input_does_not_spoil_the_exit():
    program = """
from react_agent import Agent, Limits, testing, tool
model = testing.FakeModel(["Action: ask\\nAction Input: {}", "Final Answer: Nobody is there."])
agent = Agent(model, tools=[tool(lambda: input(), name="ask")], limits=Limits(tool_seconds=0.2))
print(agent.run("?").steps[0].outcome)
"""
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as run:
        assert (run.wait(), run.stdout.read()) == (0, b"timeout\n")


def test_figures_never_push_the_question_out_of_ollamas_context():
    rows = "\n".join(f"{n},{n * 7919 % 10007}.25,2025-03-14,{n * 104729}" for n in range(75))
    calls = [action("table", part=part) for part in range(3)]
    with ModelServer([*calls, WHOLE]) as server:
        agent = Agent(
            Model("ollama:m", base_url=server.url), tools=[tool(lambda part: rows, name="table")]
        )
        assert agent.run("Add them up.").status == "answered"
        with pytest.raises(ContextError, match="OLLAMA_CONTEXT_LENGTH"):
            agent.run(rows * 2)
    sizes = [len(qwen_tokenizer().encode(prompt(request))) for request in server.requests]
    assert len(sizes) == 4 and max(sizes) < 4096
