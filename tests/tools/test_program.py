"""`run_python`: one action that loops, filters and joins, and whose calls are ordinary ones."""

import json
import random
import threading
from decimal import Decimal

import pytest

from react_agent import Agent, Edit, Hook, Limits, Refuse, Result, events, tool
from react_agent.testing import FakeModel
from react_agent.tools import ask_user, run_python
from tests.helpers.common import action, answer, last, of_kind, plan, prompt, together


@tool(read_only=True)
def get_order(order_id: int) -> dict:
    """Get an order."""
    if order_id < 0:
        raise KeyError(order_id)
    return {"id": order_id, "amount": order_id * 10}


def program(code):
    return f"Thought: Code.\nAction: run_python\nAction Input:\n```python\n{code}\n```"


def agent_with(code, *tools, **options):
    model = FakeModel([program(code), answer("Done.")])
    return Agent(model, tools=[get_order, *tools, run_python], **options)


def step_of(code, *tools, **options):
    [step] = agent_with(code, *tools, **options).run("Go.").steps
    return step


def sender(sent, **flags):
    def send(to: str) -> str:
        """Send a note."""
        sent.append(to)
        return f"Sent to {to}."

    return tool(send, **flags)


def test_forty_lookups_take_one_step_and_only_the_outcome_is_shown(driver):
    agent = agent_with('print("total")\nsum(get_order(n)["amount"] for n in range(40))')
    result = driver.run(agent, "Add them up.")
    assert last(agent.model.requests[1]) == "Observation: total\n7800"
    assert (result.answer, result.usage.requests) == ("Done.", 2)


@pytest.mark.parametrize(
    ("protocol", "reply", "ending"),
    [
        ("react", action("run_python", code="6 * 7"), answer("Done.")),
        ("react", "Action: run_python\n```python\n6 * 7\n```", answer("Done.")),
        ("react", "Action: run_python\nAction Input: ```\n  x = 6\n  x * 7\n```", answer("Done.")),
        ("react", program("code = 42\ncode"), answer("Done.")),
        ("react", program('{"a": 42}["a"]'), answer("Done.")),
        ("react", program('len("```") * 14'), answer("Done.")),
        ("json", plan("run_python", code="6 * 7"), plan("finish", answer="Done.")),
        ("functions", together(("run_python", {"code": "6 * 7"})), "Done."),
    ],
)
def test_code_is_read_in_each_form(protocol, reply, ending):
    agent = Agent(FakeModel([reply, ending], chunk_size=1), tools=[run_python], protocol=protocol)
    assert [step.observation for step in agent.run("Go.").steps] == ["42"]


def test_code_keeps_its_backslashes_and_labels_and_is_shown_again_as_a_block():
    code = 'text = """a\\tb\nFinal Answer: no\n"""\nprint(text.split("\\t")[0], r"\\d")'
    agent = agent_with(code)
    [step] = agent.run("Go.").steps
    assert (step.args["code"], step.observation) == (code, "a \\d")
    assert "Action Input:\n```python\ntext = " in prompt(agent.model.requests[1])


def test_values_cross_unchanged():
    def echo(value: str) -> str:
        """Echo."""
        return value

    def pay(amount: Decimal) -> str:
        """Pay."""
        return f"paid {amount}"

    def nothing() -> None:
        """Nothing."""

    def count() -> int:
        """Count."""
        return 3

    code = (
        "from decimal import Decimal\n"
        'print([echo("3.10"), echo("42"), nothing(), count() + 1, pay(Decimal("1.10"))])\n'
        "print(echo('[0.12345678901234567891]')[0])"
    )
    assert step_of(code, echo, pay, nothing, count).observation == (
        "['3.10', '42', None, 4, 'paid 1.10']\n0.12345678901234567891"
    )


def test_any_tools_name_can_be_called():
    named = [tool(get_order, name=name) for name in ("查订单", "get-order-v2", "filter")]
    code = '查订单(1)["id"] + get_order_v2(order_id="2")["id"] + filter(3)["id"]'
    assert step_of(code, *named).observation == "6"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("x = 1\nx / 0", "Line 2: ZeroDivisionError"),
        ("x = (\n", "SyntaxError"),
        ("def f():\n    return get_order(-1)\nf()", "Line 2: RuntimeError: get_order failed"),
        ("get_order('x')", "Line 1: TypeError: get_order: order_id"),
        ("get_order(1, 2)", "it takes (order_id)"),
        ("get_orders()", "Tools that you can call: get_order."),
        ("run_python('1')", "NameError"),
        ("list(map(get_order, [1]))", "Use a loop or a comprehension."),
        ("print('so far')\nresults[1]", "There are no earlier results.\nIt had printed:\nso far"),
        ("[each for each in results]", "There are no earlier results."),
        ("open('pyproject.toml').read()", "PermissionError"),
        ("import os\nos.environ['PATH']", "Line 2"),
        ("import socket", "Line 1"),
        ("x = 'a' * 10**9", "MemoryError"),
        ("while True:\n    print('a' * 1000)", "may print at most"),
        ("for n in range(2000):\n    get_order(n)", "at most 1000 calls"),
    ],
)
def test_a_failure_says_what_and_where(code, expected):
    step = step_of(code)
    assert step.outcome == "error"
    assert expected in step.observation


def test_a_program_that_never_ends_is_stopped():
    step = step_of("while True:\n    pass", limits=Limits(tool_seconds=0.5))
    assert step.outcome in ("error", "timeout")


def test_a_failure_names_the_changes_that_were_made():
    step = step_of("send('a')\nsend('a')\nsend('a')\n1 / 0", sender([]))
    assert "do not repeat them: send (3)." in step.observation


def test_a_refusal_and_an_error_can_be_caught():
    sent = []
    code = (
        "for attempt in (lambda: send('a'), lambda: get_order(-1)):\n"
        "    try:\n        attempt()\n"
        "    except Exception as error:\n        print(type(error).__name__, error)"
    )
    step = step_of(code, sender(sent, needs_approval=True), approve=lambda call: Refuse("Late."))
    refused, failed = step.observation.splitlines()
    assert refused.startswith("PermissionError") and refused.endswith("Late.")
    assert failed.startswith("RuntimeError get_order failed: KeyError")
    assert sent == []


@pytest.mark.parametrize(
    "code",
    [
        "import asyncio\nids = get_order(1)\nawait asyncio.gather(*[meet(n) for n in range(3)])",
        "tasks = []\nfor n in range(3):\n    tasks.append(meet(n))\nawait asyncio.gather(*tasks)",
        "async def f(n):\n    return await meet(n)\nawait asyncio.gather(f(0), f(1), f(2))",
    ],
)
def test_awaited_lookups_run_side_by_side(driver, code):
    everyone = threading.Barrier(3, timeout=20)

    @tool(read_only=True)
    def meet(n: int) -> int:
        """Wait for the others."""
        everyone.wait()
        return n

    [step] = driver.run(agent_with(code, meet), "Go.").steps
    assert step.observation == "[0, 1, 2]"


def test_each_call_is_hooked_and_shown():
    class Mask(Hook):
        def before_call(self, call, context):
            return Edit({"order_id": 7}) if call.tool == "get_order" else None

        def after_call(self, call, text, context):
            return text.replace("70", "0")

    stream = list(agent_with("get_order(1)", hooks=[Mask()]).stream("Go."))
    inner = [each.event for each in of_kind(events.Nested, stream)]
    assert [type(each) for each in inner] == [events.ToolCall, events.ToolResult]
    assert json.loads(stream[-1].result.steps[0].observation) == {"id": 7, "amount": 0}


def test_earlier_results_are_whole_and_those_of_earlier_turns_too():
    def orders() -> list:
        """All orders."""
        return [{"id": n, "amount": n} for n in range(5000)]

    total = "sum(each['amount'] for n in [1] for each in results[n]), results[2]['id']"
    replies = [action("orders"), answer("Got."), action("get_order", order_id=4), program(total)]
    agent = Agent(FakeModel([*replies, answer("Done.")]), tools=[orders, get_order, run_python])
    first = agent.run("Get them.")
    assert "results[1] is all of it" in last(agent.model.requests[1])
    assert agent.run("Add up.", history=first.messages).steps[-1].observation == "[12497500, 4]"


def test_it_pauses_travels_and_goes_on_with_its_own_clock_and_random_numbers(driver):
    sent = []
    code = (
        "import datetime, random\n"
        "for n in range(2):\n"
        "    send(f'{random.random()} {datetime.datetime.now()}')\n"
        "ask_user('Enough?')"
    )
    agent = agent_with(code, sender(sent, needs_approval=True), ask_user)
    result = driver.run(agent, "Go.")
    asked = []
    while result.status == "needs_approval":
        asked.append(result.pending.args["to"])
        result = driver.resume(agent, Result.loads(result.dumps()), approve=True)
    assert len(asked) == 2
    assert sent == asked
    assert driver.resume(agent, result, reply="Yes.").steps[0].observation == "Yes."


def test_an_edited_call_is_not_taken_for_another_on_resuming():
    sent = []
    agent = agent_with("[send('a'), send('b')]", sender(sent, needs_approval=True))
    result = agent.resume(agent.resume(agent.run("Go."), approve=Edit({"to": "c"})), approve=True)
    assert (sent, result.steps[0].observation) == (["c", "b"], '["Sent to c.", "Sent to b."]')


def test_a_sub_agent_can_be_called_and_can_pause():
    sent = []
    replies = [action("send", to="a"), answer("Sent.")]
    clerk = Agent(FakeModel(replies), tools=[sender(sent, needs_approval=True)])
    agent = agent_with("clerk('Send it.') + '!'", clerk.as_tool("clerk", "A clerk."))
    result = agent.resume(agent.run("Go."), approve=True)
    assert (sent, result.steps[0].observation) == (["a"], "Sent.!")


@pytest.mark.parametrize("seed", range(4))
def test_a_program_that_is_cut_off_at_any_record_repeats_no_finished_call(seed):
    chance = random.Random(seed)
    done = []

    def note(name: str) -> str:
        """Note a name."""
        done.append(name)
        return name

    lines = []
    for n in range(4):
        forms = [
            f"out.append(change('{n}'))",
            f"out.append(look('{n}'))",
            f"out += await asyncio.gather(look('{n}a'), look('{n}b'))",
        ]
        lines.append(f"try:\n    {chance.choice(forms)}\nexcept RuntimeError:\n    out.append('?')")
    tools = [tool(note, name="change"), tool(note, name="look", read_only=True), run_python]
    code = "\n".join(["out = []", *lines, "out"])
    whole = Agent(FakeModel([program(code), answer("Done.")]), tools=tools).run("Go.")
    saved = json.loads(whole.dumps())
    every = sorted(done)

    for length in range(2, len(saved["records"]) - 2):
        records = saved["records"][:length]
        inner = [each["record"] for each in records if each["type"] == "Nested"]
        finished = [each["text"] for each in inner if each["type"] == "Observed"]
        done.clear()
        cut = Result.loads(json.dumps(saved | {"records": records}))
        [step] = Agent(FakeModel([answer("Done.")]), tools=tools).resume(cut).steps
        in_doubt = step.observation.count("?")  # A change that had begun is not made again.
        assert len(done) == len(set(done)) and set(done).isdisjoint(finished)
        assert len(done) + len(finished) + in_doubt == len(every)
        assert in_doubt <= 1


def test_a_program_goes_on_after_the_time_limit():
    sent = []

    def slow(name: str) -> None:
        """Take a while."""
        sent.append(name)
        threading.Event().wait(5 if name == "b" else 0)

    code = "slow('a')\ntry:\n    slow('b')\nexcept TimeoutError:\n    slow('c')"
    agent = agent_with(code, slow, limits=Limits(seconds=2))
    stopped = agent.run("Go.")
    assert stopped.reason == "time_limit"
    assert agent.resume(stopped, limits=Limits(seconds=60)).answer == "Done."
    assert sent == ["a", "b", "c"]


def test_only_the_value_that_is_awaited_is_put_off_and_none_is_dropped_unsaid():
    sent = []
    code = "r = get_order(1)\nr['id']\nr = get_order(2)\nawait r\nr = send('a')\n'done'"
    assert (step_of(code, sender(sent)).observation, sent) == ("done", ["a"])
    step = step_of("r = send('b')\nif False:\n    await r", sender(sent))
    assert (step.outcome, sent) == ("error", ["a"])
    assert "never awaited" in step.observation


def test_decimals_stay_decimals():
    def prices() -> list:
        """Prices."""
        return [{"name": "9", "price": Decimal("9.50")}, {"name": "1", "price": Decimal("100.00")}]

    code = "print(max(row['price'] for row in prices()) + 1, repr(prices()[0]['name']))"
    assert step_of(code, prices).observation == "101.00 '9'"


def test_a_variable_named_results_hides_nothing():
    code = "results = [results[n]['id'] for n in (1, 2)]\nresults"
    calls = [action("get_order", order_id=n) for n in (7, 8)]
    agent = Agent(FakeModel([*calls, program(code), answer("Ok.")]), tools=[get_order, run_python])
    assert agent.run("Go.").steps[-1].observation == "[7, 8]"


def test_the_next_turn_sees_what_a_waiting_program_has_done():
    model = FakeModel([program("send('a')\nask_user('Who else?')"), answer("Done.")])
    agent = Agent(model, tools=[sender([]), ask_user, run_python])
    agent.run("Bob.", history=agent.run("Go.").messages)
    assert 'do not repeat them:\nsend {"to": "a"}' in prompt(model.requests[1])
    assert "Who else?" in model.requests[1].messages[-2]["content"]
