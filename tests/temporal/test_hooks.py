"""Hooks on a real Temporal server, where each step of a run starts again from its records."""

import pytest

from react_agent import Agent, Edit, Hook, Source, Stop, ToolContext, tool
from react_agent.testing import FakeModel
from tests.helpers.cluster import serving
from tests.helpers.common import action, answer, last, prompt, together

SECRET = "13812345678"
DONE = answer("Done.")


class Audit(Hook):
    def __init__(self):
        self.seen = []

    def before_request(self, messages, context):
        self.seen.append("request")

    async def before_call(self, call, context):
        self.seen.append(f"before {call.tool}")
        return Edit({"amount": call.args["amount"] + 1}) if call.tool == "pay" else None

    def after_call(self, call, text, context):
        self.seen.append(f"after {call.tool}")

    def before_answer(self, text, context):
        self.seen.append("answer")
        return text.upper()


class Mask(Hook):
    def after_call(self, call, text, context):
        return text.replace(SECRET, "***")


def raising_at(point, error):
    def method(*args):
        raise error

    return type("Policy", (Hook,), {point: method})()


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    def pay(amount: int) -> str:
        paid.append(amount)
        return f"Paid {amount} to {SECRET}"

    return pay


def history_of(server, row):
    return b"".join(event.SerializeToString() for event in server.history(row["run_id"]).events)


@pytest.mark.parametrize("flags", [{}, {"idempotent": True}, {"needs_approval": True}], ids=str)
def test_each_hook_runs_once_for_its_point(cluster, one_row, pay, paid, flags):
    audit = Audit()
    model = FakeModel([action("pay", amount=5), DONE])
    with serving(Agent(model, tools=[tool(pay, **flags)], hooks=[audit]), cluster):
        assert one_row(approve=True)["answer"] == "DONE."
    assert audit.seen == ["request", "before pay", "after pay", "request", "answer"]
    assert paid == [6]


def test_in_a_sub_agent_hooks_run_as_they_do_on_one_machine(cluster, one_row, pay, paid):
    def agent(audit):
        helper = Agent(FakeModel([action("pay", amount=5), answer("Paid.")]), tools=[pay])
        model = FakeModel([action("helper", task="Pay."), DONE])
        return Agent(model, tools=[helper.as_tool("helper", "Pays.")], hooks=[audit])

    remote = Audit()
    with serving(agent(remote), cluster):
        assert one_row()["answer"] == "DONE."
    local = Audit()
    agent(local).run("Go")
    assert remote.seen == local.seen
    assert remote.seen.count("after pay") == 1 and paid == [6, 6]


def test_a_masked_text_is_nowhere_in_the_history(server, cluster, one_row, pay):
    @tool(read_only=True)
    def look(name: str, context: ToolContext) -> str:
        if name == "Bo":
            raise ValueError(f"Cannot ring {SECRET}")
        context.cite(Source(file="phones.txt", text=SECRET))
        return f"{name} has {SECRET}"

    looks = together(("look", {"name": "Al"}), ("look", {"name": "Bo"}), protocol="react")
    model = FakeModel([looks, action("pay", amount=5), DONE])
    with serving(Agent(model, tools=[look, pay], hooks=[Mask()]), cluster):
        row = one_row()
    history = history_of(server, row)
    for masked in (b"Al has ***", b"Cannot ring ***", b"Paid 5 to ***"):
        assert masked in history
    assert SECRET.encode() not in history and SECRET not in prompt(model.requests[-1])


@pytest.mark.parametrize("idempotent", [False, True])
def test_a_call_whose_hook_raises_is_done_and_never_repeated(
    server, cluster, one_row, pay, paid, idempotent
):
    model = FakeModel([action("pay", amount=5), DONE])
    hook = raising_at("after_call", ValueError(f"Cannot mask {SECRET}"))
    with serving(Agent(model, tools=[tool(pay, idempotent=idempotent)], hooks=[hook]), cluster):
        failed = one_row()
        assert failed["status"] == "failed" and "Policy.after_call" in failed["reason"]
        assert SECRET.encode() not in history_of(server, failed)
        row = one_row()
    assert (row["answer"], row["reason"], paid) == ("Done.", None, [5])
    assert "withheld" in last(model.requests[1]) and SECRET not in prompt(model.requests[1])


@pytest.mark.parametrize(
    ("point", "payments"),
    [("before_request", []), ("before_call", []), ("after_call", [5]), ("before_answer", [5])],
)
def test_stop_ends_the_row(cluster, one_row, pay, paid, point, payments):
    model = FakeModel([action("pay", amount=5), DONE])
    with serving(Agent(model, tools=[pay], hooks=[raising_at(point, Stop("No."))]), cluster):
        row = one_row()
    assert (row["status"], row["reason"], row["answer"]) == ("gave_up", "stopped", None)
    assert paid == payments
