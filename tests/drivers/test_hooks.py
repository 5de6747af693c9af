"""Hooks see each request, call, result and answer, and nothing gets past one."""

import logging

import pytest

from react_agent import (
    Agent,
    Edit,
    Hook,
    Limits,
    Refuse,
    Result,
    Source,
    Stop,
    ToolContext,
    events,
    tool,
)
from react_agent.errors import UsageError
from react_agent.testing import FakeModel
from tests.helpers.common import action, answer, last, of_kind, plan, prompt, shown_answer, together
from tests.helpers.serving import serving

SECRET = "13812345678"
DONE = answer("Done.")


def hook(**methods):
    return type("Policy", (Hook,), {name: staticmethod(each) for name, each in methods.items()})()


def raising(error):
    def method(*args):
        raise error

    return method


MASK = hook(after_call=lambda call, text, context: text.replace(SECRET, "***"))


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    def pay(amount: int):
        paid.append(amount)
        return f"Paid {amount} to {SECRET}"

    return tool(pay)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "runs.db"


def on_disk(store):
    return b"".join(path.read_bytes() for path in store.parent.glob("runs.db*") if path.is_file())


@pytest.mark.parametrize("protocol", ["react", "json", "functions"])
def test_each_point_can_change_what_passes_it(driver, protocol, pay, paid):
    class Policy(Hook):
        def before_request(self, messages, context):
            messages[0]["content"] += " Be kind."

        async def before_call(self, call, context):
            return Edit({"amount": min(call.args["amount"], context.deps)})

        def after_call(self, call, text, context):
            return text.replace(SECRET, f"***{call.args['amount']}")

        async def before_answer(self, text, context):
            return f"{text} (checked)"

    done = {"react": DONE, "json": plan("finish", answer="Done."), "functions": "Done."}[protocol]
    model = FakeModel([together(("pay", {"amount": 900}), protocol=protocol), done])
    agent = Agent(model, tools=[pay], protocol=protocol, hooks=[Policy()])
    result = driver.run(agent, "Pay.", deps=50)
    assert (paid, result.steps[0].args, result.answer) == ([50], {"amount": 50}, "Done. (checked)")
    assert "Paid 50 to ***50" in last(model.requests[1])
    assert [prompt(request).count("Be kind.") for request in model.requests] == [1, 1]


def test_hooks_run_in_order_and_a_refusal_reaches_the_model(pay, paid):
    hooks = [
        hook(before_call=lambda call, context: Edit({"amount": call.args["amount"] * 2})),
        hook(before_call=lambda call, context: Refuse(f"{call.args['amount']} is too much.")),
    ]
    model = FakeModel([action("pay", amount=4), DONE])
    result = Agent(model, tools=[pay], hooks=hooks).run("Pay.")
    assert (paid, result.steps[0].outcome) == ([], "refused")
    assert "8 is too much." in last(model.requests[1])


def test_before_call_comes_before_approval_once_and_again_after_an_edit(pay, paid, store):
    seen = []

    def add_fee(call, context):
        seen.append(call.args["amount"])
        return Refuse() if call.args["amount"] > 100 else Edit({"amount": call.args["amount"] + 1})

    def agent(*replies):
        tools = [tool(pay, needs_approval=True)]
        return Agent(
            FakeModel(list(replies)), tools=tools, hooks=[hook(before_call=add_fee)], store=store
        )

    waiting = agent(action("pay", amount=5)).run("Pay.")
    assert (waiting.pending.args, paid) == ({"amount": 6}, [])
    agent(DONE).resume(waiting.run_id, approve=True)
    assert (seen, paid) == ([5], [6])

    waiting = agent(action("pay", amount=7)).run("Pay.")
    result = agent(DONE).resume(Result.loads(waiting.dumps()), approve=Edit({"amount": 500}))
    assert (seen, paid, result.steps[0].outcome) == ([5, 7, 500], [6], "refused")


@pytest.mark.parametrize("fails", [False, True])
def test_what_after_call_masks_appears_nowhere(driver, store, caplog, fails):
    def find(context: ToolContext):
        context.cite(
            Source(file="staff.pdf", page=2, title=f"Call {SECRET}", text=f"Ann: {SECRET}")
        )
        context.cite(Source(url=f"https://example.com/{SECRET}"))
        text = context.ask(f"Shorten: Ann has the number {SECRET}")
        if fails:
            raise ValueError(text)
        return text

    model = FakeModel([action("find"), f"Ann: {SECRET}", DONE])
    with caplog.at_level(logging.DEBUG, "react_agent"):
        stream = driver.stream(Agent(model, tools=[find], hooks=[MASK], store=store), "Who?")
    result = stream[-1].result
    assert "Ann: ***" in result.steps[0].observation and result.usage.requests == 3
    assert result.sources == ([] if fails else [Source(file="staff.pdf", page=2)])
    assert SECRET not in f"{stream} {result.dumps()} {caplog.text} {prompt(model.requests[-1])}"
    assert SECRET.encode() not in on_disk(store)


def test_a_call_whose_hook_fails_is_done_and_its_text_is_withheld(driver, pay, paid, store):
    broken = hook(after_call=raising(RuntimeError(f"cannot mask {SECRET}")))
    tools = [tool(pay, return_direct=True, idempotent=True)]
    with pytest.raises(RuntimeError):
        driver.run(
            Agent(FakeModel([action("pay", amount=1)]), tools=tools, hooks=[broken], store=store),
            "Pay.",
        )
    model = FakeModel([DONE])
    result = driver.resume(Agent(model, tools=tools, store=store))
    assert (paid, result.answer) == ([1], "Done.")
    assert (result.steps[0].outcome, result.steps[0].observation) == ("ok", "")
    assert "withheld" in last(model.requests[0]) and SECRET.encode() not in on_disk(store)


@pytest.mark.parametrize(
    ("point", "calls"),
    [("before_request", 0), ("before_call", 0), ("after_call", 1), ("before_answer", 1)],
)
class TestEachPoint:
    def agent(self, pay, point, method):
        model = FakeModel([action("pay", amount=1), DONE])
        return Agent(model, tools=[pay], hooks=[hook(**{point: method})])

    def test_stop_ends_the_run(self, driver, pay, paid, point, calls):
        stream = driver.stream(self.agent(pay, point, raising(Stop("Not today."))), "Pay.")
        result = stream[-1].result
        assert (result.status, result.reason) == ("gave_up", "stopped")
        assert (result.stopped_because, result.best_effort) == ("Not today.", None)
        assert len(paid) == len(result.steps) == calls and not shown_answer(stream)

    def test_an_error_lets_nothing_through(self, driver, pay, paid, point, calls):
        seen = []
        with pytest.raises(KeyError):
            driver.stream(self.agent(pay, point, raising(KeyError())), "Pay.", into=seen)
        assert len(paid) == calls and not of_kind(events.AnswerText, seen)

    def test_a_value_of_the_wrong_kind_is_an_error(self, pay, paid, point, calls):
        with pytest.raises(UsageError, match=f"What Policy.{point} returns must be"):
            self.agent(pay, point, lambda *args: False).run("Pay.")
        assert len(paid) == calls


def test_a_refused_answer_is_never_streamed_and_is_asked_for_again(driver):
    polite = hook(
        before_answer=lambda text, context: Refuse("Be polite.") if "fool" in text else None
    )
    model = FakeModel([answer("No, you fool."), answer("No, sorry.")], chunk_size=2)
    stream = driver.stream(Agent(model, hooks=[polite]), "May I?")
    assert [each.text for each in of_kind(events.AnswerText, stream)] == ["No, sorry."]
    assert "Be polite." in last(model.requests[1]) and "fool" not in str(stream[-1].result.messages)
    stubborn = Agent(FakeModel(lambda messages: answer("You fool.")), hooks=[polite]).run("May I?")
    assert (stubborn.status, stubborn.best_effort, stubborn.usage.requests) == ("gave_up", None, 3)


def test_a_direct_answer_and_a_best_effort_pass_through_before_answer(pay):
    refuse = hook(before_answer=lambda text, context: Refuse() if SECRET in text else text.upper())
    direct = Agent(
        FakeModel([action("pay", amount=1), DONE]),
        tools=[tool(pay, return_direct=True)],
        hooks=[refuse],
    )
    assert direct.run("Pay.").answer == "DONE."
    for guess, kept in [("maybe", "MAYBE"), (SECRET, None)]:
        agent = Agent(
            FakeModel([action("pay", amount=1), answer(guess)]), tools=[pay], hooks=[refuse]
        )
        result = agent.run("Pay.", limits=Limits(steps=1))
        assert (result.reason, result.best_effort) == ("step_limit", kept)


def test_a_changed_answer_must_fit_the_output_type():
    def agent(text):
        return Agent(FakeModel([answer("[1]")]), hooks=[hook(before_answer=lambda *args: text)])

    assert agent("[1, 2]").run("?", output=list[int]).output == [1, 2]
    with pytest.raises(UsageError, match="output type"):
        agent("hidden").run("?", output=list[int])


def test_a_sub_agent_has_its_own_hooks_and_then_its_leaders(driver, pay):
    seen = []

    def noting(name):
        return hook(before_call=lambda call, context: seen.append((name, context.agent, call.tool)))

    clerk = Agent(FakeModel([action("pay", amount=1), DONE]), tools=[pay], hooks=[noting("own")])
    model = FakeModel([action("clerk", task="Pay."), DONE])
    leader = Agent(model, tools=[clerk.as_tool("clerk", "Pays.")], hooks=[noting("leader"), MASK])
    stream = driver.stream(leader, "Pay.")
    assert seen == [("leader", None, "clerk"), ("own", "clerk", "pay"), ("leader", "clerk", "pay")]
    assert SECRET not in f"{stream} {stream[-1].result.dumps()}"


def test_stop_in_a_sub_agent_ends_the_whole_run(driver, pay, paid):
    clerk = Agent(
        FakeModel([action("pay", amount=1)]), tools=[pay], hooks=[hook(before_call=raising(Stop()))]
    )
    leader = Agent(
        FakeModel([action("clerk", task="Pay.")]), tools=[clerk.as_tool("clerk", "Pays.")]
    )
    assert (driver.run(leader, "Pay.").reason, paid) == ("stopped", [])


def test_calls_side_by_side_each_pass_the_hooks(driver):
    look = tool(lambda key: f"{key} {SECRET}", name="look", read_only=True)
    model = FakeModel(
        [together(*(("look", {"key": key}) for key in "abc"), protocol="react"), DONE]
    )
    not_b = hook(before_call=lambda call, context: Refuse() if call.args["key"] == "b" else None)
    result = driver.run(Agent(model, tools=[look], hooks=[not_b, MASK]), "Look.")
    assert [step.observation for step in result.steps] == ["a ***", "", "c ***"]


def test_plain_chat_through_the_gateway_passes_them_too():
    def check(messages, context):
        if "bomb" in str(messages):
            raise Stop("No.")

    policy = hook(
        before_request=check, before_answer=lambda text, context: text.replace(SECRET, "***")
    )
    with serving(Agent(FakeModel([f"Call {SECRET}."]), hooks=[policy])) as client:
        replies = [
            client.post(
                "/v1/chat/completions", json={"messages": [{"role": "user", "content": text}]}
            )
            for text in ("Who?", "A bomb?")
        ]
    assert replies[0].json()["choices"][0]["message"]["content"] == "Call ***."
    assert replies[1].status_code == 403


@pytest.mark.parametrize("hooks", [[Hook], MASK, [print]])
def test_only_instances_of_hook_are_taken(hooks):
    with pytest.raises(UsageError, match="hooks must be a list of instances of Hook"):
        Agent(FakeModel([]), hooks=hooks)
