import json
import time

import pytest

from react_agent import Agent, Limits, events, tool
from react_agent.errors import UsageError
from react_agent.testing import FakeModel
from tests.helpers.common import action, answer, last, using
from tests.helpers.model_server import Failure, ModelServer

SCRIPT = [action("pay", amount=5), answer("Done.")]
TOOL_FILE = """
from react_agent import tool

@tool(needs_approval=True)
def pay(amount: int) -> str:
    with open("paid", "a") as file:
        print(amount, file=file)
    return "Paid."
"""


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    @tool(needs_approval=True)
    def pay(amount: int) -> str:
        paid.append(amount)
        return "Paid."

    return pay


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("verdict", [True, False])
def test_with_nobody_to_ask_the_run_waits(driver, pay, paid, tmp_path, stored, verdict):
    model = FakeModel(SCRIPT)
    agent = Agent(model, tools=[pay], store=tmp_path / "runs.db" if stored else None)
    waiting = driver.run(agent, "Pay 5")
    assert (waiting.status, waiting.answer) == ("needs_approval", None)
    assert waiting.pending == events.ToolCall("pay", {"amount": 5})
    handle = waiting.run_id if stored else waiting
    assert driver.resume(agent, handle).status == "needs_approval" and not paid
    handle = (
        handle if verdict else waiting
    )  # a result that has only been kept waiting is not out of date

    result = driver.resume(agent, handle, approve=verdict)
    assert (result.answer, result.run_id, result.pending) == ("Done.", waiting.run_id, None)
    assert paid == [5] * verdict
    assert ("Paid." if verdict else "Observation: The user refused") in last(model.requests[1])


def test_a_verdict_covers_one_call(pay, paid, tmp_path):
    model = FakeModel([action("pay", amount=5), action("pay", amount=500)])
    agent = Agent(model, tools=[pay], store=tmp_path / "runs.db")
    first = agent.run("Pay")
    for _ in range(2):  # the second time, `first` is out of date
        assert agent.resume(first, approve=True).pending.args == {"amount": 500}
    assert paid == [5]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_callback_decides_and_its_time_is_free(driver, pay, paid, is_async):
    def approve(call):
        time.sleep(0.3)
        return call.args.pop("amount") < 100

    async def async_approve(call):
        return approve(call)

    model = FakeModel([action("pay", amount=500), *SCRIPT])
    limits = Limits(seconds=0.5, tool_seconds=0.25)
    agent = Agent(model, tools=[pay], approve=async_approve if is_async else approve, limits=limits)
    result = driver.run(agent, "Pay")
    assert ([step.outcome for step in result.steps], paid, result.answer) == (
        ["refused", "ok"],
        [5],
        "Done.",
    )


def test_a_tool_can_ask_only_for_some_calls(pay, paid):
    big_only = tool(pay, needs_approval=lambda amount: amount > 100)
    result = Agent(
        FakeModel([action("pay", amount=5), action("pay", amount=500)]), tools=[big_only]
    ).run("?")
    assert (paid, result.pending.args) == ([5], {"amount": 500})


def test_resuming_without_the_tool_says_so(pay):
    waiting = Agent(FakeModel(SCRIPT), tools=[pay]).run("Pay")
    with pytest.raises(UsageError, match="needs the tool pay"):
        Agent(FakeModel([])).resume(waiting, approve=True)


class TestCommand:
    @pytest.fixture(autouse=True)
    def _tool_file(self, command):
        (command.folder / "bank.py").write_text(TOOL_FILE)

    @pytest.mark.parametrize(
        ("flag", "pays"), [("--approve", True), ("--yes", True), ("--refuse", False)]
    )
    def test_it_exits_4_and_resumes_from_anywhere(self, command, tmp_path_factory, flag, pays):
        with ModelServer(SCRIPT) as server:
            waiting = command("Pay", "-t", "bank.py", "--json", *using(server))
            assert waiting.returncode == 4 and 'pay {"amount": 5}' in waiting.stderr
            run_id = json.loads(waiting.stdout)["run_id"]
            done = command("resume", run_id, flag, cwd=tmp_path_factory.mktemp("elsewhere"))
        assert (done.stdout, (command.folder / "paid").exists()) == ("Done.\n", pays)

    def test_yes_is_not_recorded(self, command):
        with ModelServer([Failure(401), *SCRIPT]) as server:
            assert command("Pay", "-t", "bank.py", "--yes", *using(server)).returncode == 1
            assert command("resume").returncode == 4

    @pytest.mark.parametrize(("keys", "pays"), [("y\n", True), ("\n", False)])
    def test_a_terminal_is_asked(self, command, keys, pays):
        with (
            ModelServer(SCRIPT) as server,
            command.on_terminal("Pay", "-t", "bank.py", *using(server)) as terminal,
        ):
            terminal.expect("[y/N]")
            terminal.type(keys)
            assert terminal.wait() == 0
        assert (command.folder / "paid").exists() == pays


@pytest.mark.parametrize(
    "verdict", ["no", "yes", "", b"no", {"approved": False}, ["no"], 2, object()]
)
def test_only_true_or_false_is_a_verdict(driver, pay, paid, tmp_path, verdict):
    agent = Agent(
        FakeModel(SCRIPT), tools=[pay], approve=lambda call: verdict, store=tmp_path / "runs.db"
    )
    with pytest.raises(UsageError, match="must return True or False") as failure:
        driver.run(agent, "Pay 5")
    assert paid == []
    assert driver.resume(agent, failure.value.run_id, approve=True).answer == "Done."
    assert paid == [5]


def test_text_from_an_async_approver_is_no_verdict_for_a_sub_agent_either(
    driver, pay, paid, tmp_path
):
    async def approve(call):
        return "no"

    clerk = Agent(FakeModel(SCRIPT), tools=[pay]).as_tool("clerk", "Pays.")
    model = FakeModel([action("clerk", task="Pay 5"), answer("Not paid.")])
    leader = Agent(model, tools=[clerk], approve=approve, store=tmp_path / "runs.db")
    with pytest.raises(UsageError, match="'no'"):
        driver.run(leader, "?")
    assert (driver.resume(leader, approve=False).answer, paid) == ("Not paid.", [])


def test_an_approver_that_returns_nothing_refuses(pay, paid):
    result = Agent(FakeModel(SCRIPT), tools=[pay], approve=lambda call: None).run("Pay 5")
    assert (result.steps[0].outcome, paid) == ("refused", [])


@pytest.mark.parametrize("flag", ["idempotent", "needs_approval", "repeatable", "return_direct"])
def test_a_tools_flag_cannot_be_text(pay, flag):
    with pytest.raises(UsageError, match=f"{flag} must be True or False"):
        tool(pay, **{flag: "no"})


@pytest.mark.parametrize("stored", [False, True])
def test_editing_a_result_does_not_change_the_run(driver, tmp_path, stored, caplog):
    sent = []

    @tool(needs_approval=True)
    def send(to: list[str]) -> str:
        sent.append(to)
        return "Sent."

    def look(at: list[str]) -> str:
        return "Seen."

    model = FakeModel([action("look", at=["inbox"]), action("send", to=["ann"]), answer("Done.")])
    agent = Agent(model, tools=[look, send], store=tmp_path / "runs.db" if stored else None)
    waiting = driver.run(agent, "Send it", history=[{"role": "user", "content": "Hello"}])
    waiting.pending.args["to"].append("edited")
    waiting.steps[0].args["at"].append("edited")
    waiting.messages[0]["content"] = "edited"
    result = driver.resume(agent, waiting, approve=True)
    assert sent == [["ann"]] and "edited" not in str([model.requests[-1], result.to_dict()])
    assert "has no effect" in caplog.text
