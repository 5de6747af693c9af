"""A list of models, of which each stands in when those before it are down."""

import contextlib

import pytest

from react_agent import Agent, Limits, Model, ToolContext, events, tool
from react_agent.errors import (
    AuthError,
    ContentFilterError,
    QuotaError,
    RequestError,
    UnavailableError,
    UsageError,
)
from react_agent.testing import FakeModel
from tests.helpers.common import action, answer, last, of_kind, prompt, shown_answer
from tests.helpers.model_server import Failure, ModelServer, Reply

DOWN, SPENT = Failure(503), QuotaError("Spent.")
SEND, DONE = action("send", to="a"), answer("Done.")


@pytest.fixture
def model():
    """Makes a model on a scripted server of its own, whose `requests` it has."""
    with contextlib.ExitStack() as stack:

        def make(name, script, **options):
            server = stack.enter_context(ModelServer(script))
            made = Model(name, base_url=server.url, api_key="key", **{"retries": 0} | options)
            made.requests = server.requests
            return made

        yield make


def sender(sent, **flags):
    return tool(lambda to: sent.append(to) or f"sent to {to}", name="send", **flags)


@pytest.mark.parametrize(
    ("failure", "tries"),
    [
        (DOWN, 2),
        (Failure(429, headers={"Retry-After": "0"}), 2),
        (
            Failure(429, headers={"Retry-After": "400"}),
            1,
        ),  # it would leave the next too little time
        (Failure(402, message="Insufficient Balance"), 1),
        (Reply(answer("Half of an answer that"), fault="drop"), 2),
    ],
    ids=["down", "rate limit", "long wait", "quota", "mid-stream"],
)
def test_the_run_goes_on_with_the_next_and_repeats_no_tool(driver, model, failure, tries):
    sent, first = [], model("openai:one", [SEND, failure, failure], retries=1)
    second = model("openai:two", [action("send", to="b"), DONE])
    seen = driver.stream(Agent([first, second], tools=[sender(sent)]), "Go")
    assert (seen[-1].result.answer, shown_answer(seen), sent) == ("Done.", "Done.", ["a", "b"])
    assert (len(first.requests), seen[-1].result.usage.requests) == (1 + tries, 3 + tries)
    assert last(second.requests[0]) == "Observation: sent to a"
    [change] = of_kind(events.Fallback, seen)
    assert (change.failed, change.model) == ("openai:one", "openai:two") and change.reason
    assert shown_answer(seen[: seen.index(change)]) == ""


@pytest.mark.parametrize("kind", [ContentFilterError, RequestError, AuthError])
def test_other_failures_are_raised(driver, kind):
    with pytest.raises(kind):
        driver.run(Agent([FakeModel(kind("No.")), FakeModel(DONE)]), "Go")


RETIRED = [
    ("ernie", Failure(403, code="model_offline")),
    ("ernie:ernie-4.5-turbo-128k", Failure(401, code="invalid_model")),
    ("ernie:ERNIE-Bot-turbo", Failure(401, code="invalid_model")),
    ("qwen:qwen-turbo", Failure(404, code="model_not_found")),
    ("qwen:qwen3-max-preview", Failure(403, code="access_denied")),
    ("kimi:kimi-k2.5", Failure(404, message="Not found the model kimi-k2.5 or Permission denied")),
    ("openai:old-1.5", Failure(400, code="model_decommissioned")),
    ("openai:old-1.5", Failure(410)),
    (
        "openai:old-1.5",
        Failure(404, code="model_not_found", message="The model `old-1.5` has been deprecated"),
    ),
    ("openai:old-1.5", Failure(400, message="old-1.5 is no longer served. Use another.")),
    (
        "openai:old-1.5",
        Failure(500, message="The model that you asked for has reached its end of life."),
    ),
    ("openai:old-1.5", Failure(403, message="This model is offline")),
    ("hunyuan:old-1.5", Failure(400, message="该模型已下线，请更换模型")),
    ("zhipu:old-1.5", Failure(200, {"error": {"message": "old-1.5已停止服务"}})),
]


@pytest.mark.parametrize(("name", "failure"), RETIRED)
def test_a_retired_model_gives_way_at_once(driver, model, name, failure):
    first = model(name, [failure], retries=8)
    seen = driver.stream(Agent([first, FakeModel(DONE)]), "Go")
    [change] = of_kind(events.Fallback, seen)
    assert (seen[-1].result.answer, change.failed, len(first.requests)) == ("Done.", first.name, 1)


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("ernie:ernie-4.5-turbo-128k", "such as ernie:ernie-5.1"),
        ("ernie", "current list, as in ernie:MODEL"),
        ("openai:old", "current list, as in openai:MODEL"),
    ],
)
def test_a_retired_model_with_no_fallback_names_the_fix(model, name, fix):
    with pytest.raises(RequestError, match=f"retired.*{fix}"):
        Agent(model(name, [Failure(403, code="model_offline")])).run("Go")


@pytest.mark.parametrize(
    ("name", "failure"),
    [
        ("ernie:ernie-51", Failure(401, code="invalid_model")),
        ("qwen:qwen-turboo", Failure(404, code="model_not_found")),
        ("qwen:qwen-turbo", Failure(401, code="invalid_api_key")),
        ("qwen:qwen-turbo", Failure(400, message="messages must not be empty")),
        ("ollama:offline-coder", Failure(404, message="model 'offline-coder' not found")),
        ("openai:one", Failure(404, message="The model does not exist or has been deprecated")),
        ("openai:one", Failure(400, code="content_filter", message="Model output was removed")),
        ("openai:one", Failure(400, message="模型不存在或已下线")),
        ("openai:one", Failure(400, message="`functions` is no longer supported with this model")),
        ("openai:one", Failure(400, message="For this model, `seed` is deprecated")),
        ("openai:one", Failure(400, message="For this model `seed` is deprecated")),
        ("openai:one", Failure(400, message="The model parameter `seed` is deprecated")),
        ("openai:one", Failure(400, message="Bad request. This model will be retired in May")),
    ],
)
def test_a_mistake_is_not_taken_for_a_retirement(model, name, failure):
    with pytest.raises((RequestError, AuthError, ContentFilterError)) as caught:
        Agent([model(name, [failure]), FakeModel(DONE)]).run("Go")
    assert "Name a" not in str(caught.value)


@pytest.mark.parametrize(
    "message", ["The model is offline", "The model is temporarily no longer available"]
)
def test_an_outage_is_not_taken_for_a_retirement(model, message):
    outage = Failure(503, message=message, headers={"Retry-After": "0"})
    assert Agent(model("openai:one", [outage, DONE], retries=1)).run("Go").answer == "Done."


def test_each_run_and_decision_starts_with_the_first(driver):
    agent = Agent(
        [FakeModel([SPENT, SPENT, answer("One.")]), FakeModel([SPENT] * 2), FakeModel([DONE] * 2)]
    )
    assert driver.decide(agent, "Go").answer == "Done."
    assert [driver.run(agent, "Go").answer for _ in range(2)] == ["Done.", "One."]


def test_the_next_is_spoken_to_as_if_it_had_been_the_only_one(driver, model):
    """The first is small and thinks, and has had its prompt cut short."""

    def run(*models):
        return driver.run(Agent(models, tools=[sender([])], approve=True), "Go", history=history)

    history = [
        {"role": role, "content": f"{n} " * 400} for n in range(6) for role in ("user", "assistant")
    ]
    first = model("ollama:qwen3:0.6b", [SEND, DOWN], context=3000, thinking=True)
    second, alone = model("openai:two", [DONE]), model("openai:two", [SEND, DONE])
    assert run(first, second).answer == run(alone).answer
    assert second.requests[0].body == alone.requests[1].body
    ours, theirs = first.requests[1], second.requests[0]
    assert (
        ours.messages[0] != theirs.messages[0]
        and "0 0 0" not in prompt(ours)
        and "stop" not in ours.body
    )


def test_a_redraw_of_a_small_models_is_not_asked_of_the_next(model):
    first = model("ollama:qwen3:0.6b", [answer("I have sent it."), DOWN])
    second = model("openai:two", [SEND, DONE])
    assert Agent([first, second], tools=[sender([])]).run("Send it").answer == "Done."
    assert len(first.requests) == 2 and last(second.requests[0]) == "Question: Send it"


def test_the_last_request_falls_back_too():
    agent = Agent(
        [FakeModel([SEND, SPENT]), FakeModel(DONE)], tools=[sender([])], limits=Limits(steps=1)
    )
    assert agent.run("Go").best_effort == "Done."


def test_a_run_does_not_spend_its_time_on_a_wait_that_another_was_given(model):
    first = model("openai:one", [Failure(429, headers={"Retry-After": "100"})], retries=1)
    agent = Agent([first, FakeModel(DONE)])
    with contextlib.closing(agent.stream("Go")) as waiting:
        assert any(isinstance(event, events.Retry) for event in waiting)
        assert agent.run("Go", limits=Limits(seconds=60)).answer == "Done."


class TestResuming:
    def test_it_stays_with_the_model_that_took_over(self, driver, tmp_path):
        models = [FakeModel([SPENT]), FakeModel([SEND, DONE])]
        agent = Agent(models, tools=[sender([], needs_approval=True)], store=tmp_path / "runs.db")
        assert driver.resume(agent, driver.run(agent, "Go").run_id, approve=True).answer == "Done."

    @pytest.mark.parametrize("count", [1, 2])
    def test_on_other_models_it_starts_with_their_first(self, model, count):
        tools = [sender([], needs_approval=True)]
        waiting = Agent([FakeModel(SPENT), FakeModel(SEND)], tools=tools).run("Go")
        others = [model("openai:other", [DONE]), FakeModel([])][:count]
        assert Agent(others, tools=tools).resume(waiting, approve=True).answer == "Done."

    @pytest.mark.parametrize(
        ("failure", "kind"), [(DOWN, UnavailableError), (Failure(401), AuthError)]
    )
    def test_after_a_failure_it_starts_with_the_first(self, driver, model, tmp_path, failure, kind):
        sent, models = [], [FakeModel([SPENT, DONE]), model("openai:two", [SEND, failure])]
        agent = Agent(models, tools=[sender(sent)], store=tmp_path / "runs.db")
        with pytest.raises(kind):
            driver.run(agent, "Go")
        assert (driver.resume(agent).answer, sent) == ("Done.", ["a"])


class TestChildRuns:
    @staticmethod
    def leader(*models):
        helper = Agent(models).as_tool("helper", "Helps.")
        return Agent(
            [FakeModel([action("helper", task="Help"), DONE]), FakeModel([])], tools=[helper]
        )

    def test_a_sub_agent_falls_back_on_its_own_list(self, driver):
        seen = driver.stream(self.leader(FakeModel(SPENT), FakeModel(answer("Helped."))), "Go")
        assert of_kind(events.Fallback, [each.event for each in of_kind(events.Nested, seen)])
        assert seen[-1].result.steps[0].observation == "Helped." and not of_kind(
            events.Fallback, seen
        )

    def test_its_failure_is_not_the_leaders(self, driver):
        with pytest.raises(QuotaError):
            driver.run(self.leader(FakeModel(SPENT)), "Go")

    def test_a_tool_asks_the_model_that_the_run_has_come_to_and_then_the_next(self, driver):
        def asking(context: ToolContext) -> str:
            return context.ask("Well?")

        models = [FakeModel([SPENT]), FakeModel([action("asking"), SPENT, DONE]), FakeModel("Yes.")]
        assert driver.run(Agent(models, tools=[asking]), "Go").steps[0].observation == "Yes."


@pytest.mark.parametrize("models", [[], ["qwen", None], [["qwen"]], ["qwen", "nobody:x"]])
def test_a_bad_list(models):
    with pytest.raises(UsageError):
        Agent(models)
