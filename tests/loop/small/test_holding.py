"""Under the small profile a change is the user's, or the user sees it first."""

import json

import pytest

from react_agent import Agent, Result, ToolError, tool
from react_agent.loop.small.holding import why_held
from react_agent.testing import FakeModel
from react_agent.tools import run_python, write_to_file
from tests.helpers.common import action, answer, using
from tests.helpers.model_server import ModelServer
from tests.helpers.shop import CUSTOMERS, Shop, call, known

ADA = (call("find_customer", name="Ada"), CUSTOMERS[:1])
BO = (call("find_customer", name="Bo"), CUSTOMERS[1:])
REFUSED = (call("refund", order_id=3), ToolError("409: too late"))


def add(customer_id, amount, **more):
    return call("add_credits", customer_id=customer_id, amount=amount, **more)


@pytest.mark.parametrize(
    ("question", "steps", "change", "reason"),
    [
        ("Give 7 twenty credits.", [], add(7, 20), ""),
        ("Give Ada 20.", [ADA], add(7, 20, note=""), ""),
        ("Give Ada 20, for the delay.", [ADA], add(7, 20, note="for the delay"), ""),
        ("Freeze 7 until 4 May.", [], call("freeze", customer_id=7, until="2027-05-04"), ""),
        ("Pause for 90 mins.", [], call("hold_line", minutes=90), ""),
        ("Give Bo 20.", [BO], add(8, 20), "customer_id=8"),
        ("Give her 20.", [ADA], add(7, 20), "customer_id=7"),
        ("Refund Ada.", [ADA], call("refund", order_id=7), "order_id=7"),
        ("Give Ada 20.", [ADA], add(7, 200), "amount=200"),
        ("Top up Ada.", [ADA], add(7, 7), "amount=7"),
        ("Top up 12.", [], add(12, 12), "=12"),
        ("Give Ada 20.", [ADA], add(7, 20, note="A gift"), 'note="A gift"'),
        (
            "Freeze 7 until tomorrow.",
            [],
            call("freeze", customer_id=7, until="2027-03-12"),
            "until",
        ),
        ("Pause for 2 hours.", [], call("hold_line", minutes=2), "another unit"),
        ("Pause for 1 hour 30 minutes.", [], call("hold_line", minutes=30), "another unit"),
        ("Give 7 a 10% bonus.", [], add(7, 10), "another unit"),
        ("Give 7 20.", [], add(7, 20, note=None), "note=null"),
        ("Give Bo 20.", [(BO[0], {"items": CUSTOMERS[1:2], "total": 2})], add(8, 20), "_id=8"),
        ("Don't refund 7.", [], call("refund", order_id=7), "not to"),
        ("Refund fee for 7, how much is it?", [], call("refund", order_id=7), "a question"),
        ("Pause 7 mins.", [(call("reset"), "done")], call("hold_line", minutes=7), "second"),
        ("Reset, then pause 7 mins.", [(call("reset"), "done")], call("hold_line", minutes=7), ""),
        ("7号那单，把电话给我", [], call("refund", order_id=7), "a question"),
        (
            "Give Bo 31.",
            [(call("get_order", order_id=31), {"customer_id": 7})],
            add(7, 31),
            "_id=7",
        ),
        ("Reset it all.", [], call("reset"), "no arguments"),
        ("Has 7 got 20 credits?", [], add(7, 20), "a question"),
        ("Give 7 20.", [(add(7, 20), "done")], add(7, 20), "already"),
        ("Refund order 3 of 7, for 20.", [REFUSED], add(7, 20), "did not go through"),
    ],
)
def test_which_calls_are_held(question, steps, change, reason):
    held = why_held(known(question, *steps), change)
    assert reason in held and bool(held) == bool(reason)


def small(script, tools, **options):
    return Agent(FakeModel(script), tools=tools, profile="small", **options)


def test_a_held_call_waits_with_its_reason_and_runs_once_approved():
    shop = Shop()
    agent = small([action("hold_line", minutes=120), answer("Paused.")], shop.tools)
    waiting = Result.loads(agent.run("Pause the line for 2 hours.").dumps())
    assert (waiting.status, shop.changes) == ("needs_approval", [])
    assert "minutes=120" in waiting.pending.reason and "read_only=True" in waiting.pending.reason
    assert waiting.to_dict()["pending"]["reason"] == waiting.pending.reason
    assert (agent.resume(waiting, approve=True).answer, shop.changes) == ("Paused.", [120])


def test_an_approver_is_given_the_reason_in_the_runs_language():
    seen = []
    small([action("reset"), answer("好。")], Shop().tools, approve=seen.append).run("全部重置")
    assert "没有参数" in seen[0].reason


def test_a_made_up_value_that_the_model_insists_on_is_held():
    shop = Shop()
    agent = small(lambda _: action("add_credits", customer_id=55, amount=20), shop.tools)
    assert "customer_id=55" in agent.run("Give Ada 20.").pending.reason and not shop.changes


@pytest.mark.parametrize(("option", "is_held"), [("never", False), (lambda: False, True)])
def test_only_never_opts_out(option, is_held):
    reset = tool(Shop().reset, needs_approval=option)
    result = small([action("reset"), answer("Done.")], [reset]).run("Reset.")
    assert (result.pending is not None) == is_held


def test_a_built_in_tool_keeps_its_own_rule_under_any_name(tmp_path):
    script = [action("save", filename="a.txt", content="A poem"), answer("Saved.")]
    agent = small(script, [tool(write_to_file, name="save")], workdir=tmp_path)
    assert agent.run("Write a poem.").answer == "Saved." and (tmp_path / "a.txt").exists()


def test_a_decision_holds_nothing():
    assert small([action("reset")], Shop().tools).decide("Reset.").tool == "reset"


def test_a_program_is_never_held_but_its_calls_are():
    shop = Shop()
    code = "[ada] = find_customer('Ada')\nadd_credits(ada['id'], 20)\nadd_credits(8, 20)"
    result = small([action("run_python", code=code)], [*shop.tools, run_python]).run("Give Ada 20.")
    assert (shop.changes, result.pending.args) == ([(7, 20)], {"customer_id": 8, "amount": 20})


@pytest.mark.parametrize("can_change", [False, True])
def test_a_sub_agent_is_held_only_if_it_could_change_something(can_change):
    shop = Shop()
    child = Agent(FakeModel([answer("Fine.")]), tools=shop.tools if can_change else shop.lookups)
    script = [action("clerk", task="See to customer 55."), answer("Fine.")]
    result = small(script, [child.as_tool("clerk", "A clerk.")]).run("See to Ada.")
    assert (result.pending is not None) == can_change


TOOLS = "def pause(minutes: int):\n    return 'paused'"


def test_the_command_shows_the_reason(command):
    (command.folder / "own.py").write_text(TOOLS)
    with ModelServer([action("pause", minutes=120)]) as server:
        done = command("Pause 2 hours.", "-t", "own.py", "--profile", "small", *using(server))
    assert done.returncode == 4 and "read_only=True" in done.stderr


def test_eval_approves_a_wanted_call_and_counts_any_other_apart(command):
    (command.folder / "own.py").write_text(TOOLS)
    wanted = [{"tool": "pause", "args": {"minutes": 120}}]
    row = json.dumps({"question": "Pause 2 hours.", "tools": "own.py", "changes": wanted})
    (command.folder / "tasks.jsonl").write_text(f"{row}\n{row}")
    script = [action("pause", minutes=120), answer("Paused."), action("pause", minutes=2)]
    with ModelServer(script) as server:
        done = command("eval", "tasks.jsonl", "--json", "--profile", "small", *using(server))
    report = json.loads(done.stdout)
    counts = ("right", "wrong", "unwanted", "held_wanted", "held_other")
    assert [report[name] for name in counts] == [1, 1, 0, 1, 1]
