"""The small profile's search, through an agent."""

import time

import pytest

from react_agent import Agent, Limits, Model, ToolError, events, tool
from react_agent.testing import FakeModel
from react_agent.tools import calculator
from tests.helpers.common import action, answer, last, of_kind, prompt, shown_answer, together
from tests.helpers.gbnf import allows
from tests.helpers.model_server import ModelServer
from tests.helpers.shop import Run, Shop

FIND = action("find_customer", name="Ada")
BALANCE = action("balance", customer_id=7)
GUESS = action("balance", customer_id=55)


@pytest.fixture
def shop():
    return Shop()


def test_a_plan_comes_first_and_then_what_is_missing(shop):
    first = "Thought: Read it.\nAction: balance(customer_id=7)"
    second = "Thought: Still missing: nothing.\nFinal Answer: 40."
    run = Run(shop.tools, "What has 7 got?", first, second)
    assert allows(run.grammars[0], first) and allows(run.grammars[1], second)
    assert not allows(run.grammars[1], first)
    assert run.requests[1].messages[:-2] == run.requests[0].messages
    assert run.requests[1].messages[-2]["content"] == first


@pytest.mark.parametrize("text", ['a "b", c=1)', "两行\n\\ Action: x", "{'k': [1]}"])
def test_a_text_comes_whole_through_a_call_in_pythons_syntax(text):
    def search(query: str, limit: int = 5, exact: bool = False, tags: list[str] | None = None):
        return "Found."

    args = {"query": text, "exact": True, "tags": [text]}
    tools = [tool(search, read_only=True)]
    shown = Run(tools, "Go.", action("search", **args), answer("Found.")).requests[1].messages[-2]
    run = Run(tools, "Go.", shown["content"], answer("Found."))
    assert allows(run.grammars[0], shown["content"]) and run.result.steps[0].args == args


def test_a_tool_whose_names_are_not_pythons_takes_json():
    schema = {"properties": {"page-size": {"type": "integer"}}}
    listing = tool(lambda **_: "x", name="list", args_schema=schema, read_only=True)
    reply = 'Thought: Go.\nAction: list\nAction Input: {"page-size": 5}'
    run = Run([listing], "List 5.", reply, answer("x"))
    assert allows(run.grammars[0], reply) and run.requests[1].messages[-2]["content"] == reply


def test_a_step_that_is_taken_back_leaves_no_word_in_the_prompt(shop):
    run = Run(shop.tools, "What has Ada got?", GUESS, FIND, BALANCE, answer("40."))
    assert run.requests[1].messages == run.requests[0].messages
    assert (run.allowed[1], run.called) == ({"find_customer"}, ["find_customer", "balance"])
    look = 'Thought: I look that up first.\nAction: find_customer(name="{}")'
    assert allows(run.grammars[1], look.format("Ada"))
    assert not allows(run.grammars[1], look.format("Zed"))
    assert not any("55" in prompt(request) for request in run.requests)


def test_after_a_miss_only_lookups_are_offered(shop):
    script = [action("find_customer", name="Ada's card"), FIND, BALANCE, answer("40.")]
    assert Run(shop.tools, "Top of Ada's card?", *script).allowed[1] == {"find_customer"}


def looks_for(name):
    return f'Thought: I look that up.\nAction: find_customer(name="{name}")'


def test_a_miss_is_only_named_if_the_same_words_are_then_found(shop):
    script = [action("find_customer", name="Ada's card"), looks_for("card"), looks_for("Ada")]
    run = Run(shop.tools, "Top of Ada's card?", *script, BALANCE, answer("40."))
    first, second, third, fourth, _ = (request.messages for request in run.requests)
    assert first == second == third == fourth[:-2] and fourth[-2]["content"] == looks_for("Ada")
    assert '[Not found by find_customer {"name": "Ada\'s card"}; ' in fourth[-1]["content"]
    assert run.called == ["find_customer"] * 3 + ["balance"]
    history = run.result.messages
    later = Run(shop.tools, "Thanks.", answer("Bye."), history=history).requests[0].messages
    assert later[: len(fourth)] == fourth


def test_a_lookup_that_broke_down_is_shown_at_once(shop):
    def find_staff(name: str):
        raise ToolError("503: the database is down")

    tools = [tool(find_staff, read_only=True), *shop.lookups]
    script = [action("find_staff", name="Ada"), looks_for("Ada"), BALANCE, answer("40.")]
    run = Run(tools, "Ada?", *script)
    assert all("503" in prompt(request) for request in run.requests[1:])


def test_a_decision_is_shown_the_miss_that_its_history_ends_in(shop):
    script = [action("find_customer", name="Zed's card"), looks_for("Zed"), looks_for("card")]
    history = Run(shop.lookups[:1], "Zed's card?", *script, answer("None.")).result.messages[:3]
    with ModelServer([answer("There is no Zed.")]) as server:
        agent = Agent(Model("llamacpp:tiny-1b", base_url=server.url), tools=shop.lookups)
        agent.decide(history=history, tool_choice="none")
    assert "Observation: []" in last(server.requests[0])


def test_the_second_half_of_a_change_is_held_and_never_dropped(shop):
    def take_credits(customer_id: int, amount: int): ...

    halves = [action("take_credits", customer_id=8, amount=50)]
    halves.append(action("add_credits", customer_id=7, amount=50))
    run = Run([*shop.tools, take_credits], "Move 50 from 8 to 7.", *halves)
    assert run.result.pending.tool == "add_credits"


def test_every_miss_is_shown_if_nothing_is_found(shop):
    script = [action("find_customer", name="Zed's card"), looks_for("card"), looks_for("Zed")]
    run = Run(shop.lookups[:1], "Top of Zed's card?", *script, answer("There is no Zed."))
    assert len(run.requests[3].messages) == len(run.requests[0].messages) + 6


def test_common_knowledge_needs_no_tool_and_is_streamed(shop):
    run = Run(shop.lookups, "When was the Eiffel Tower built?", answer("It was built in 1889."))
    assert run.result.answer == shown_answer(run.stream) == "It was built in 1889."
    assert len(of_kind(events.AnswerText, run.stream)) > 1


def test_a_guessed_sum_goes_to_the_calculator_and_is_never_shown():
    script = [answer("2514541"), action("calculator", expression="37593 * 67"), answer("2518731")]
    run = Run([calculator], "What is 37593 * 67?", *script)
    assert run.allowed[1] == {"calculator"}
    assert [event.text for event in of_kind(events.AnswerText, run.stream)] == ["2518731"]


def test_a_made_up_number_ends_as_a_best_effort(shop):
    guess = answer("It has 975 credits.")
    run = Run(shop.lookups[1:2], "What has 7 got?", BALANCE, guess, guess)
    assert (run.result.reason, run.result.answer) == ("unsupported", None)
    assert run.result.best_effort == "It has 975 credits."
    assert not of_kind(events.AnswerText, run.stream)


def test_a_change_is_not_claimed_without_its_call(shop):
    claim = answer("I have added the credits.")
    run = Run(shop.tools, "Give 7 20 credits.", claim, claim, claim)
    assert (run.result.reason, run.result.answer) == ("unsupported", None)
    assert run.allowed[1:] == [run.allowed[0], {"answer"}]


def test_a_read_after_a_change_is_fresh_but_the_change_is_not_made_twice(shop):
    add = action("add_credits", customer_id=7, amount=20)
    run = Run(shop.tools, "Give 7 20 credits.", BALANCE, add, BALANCE, add, answer("Added."))
    assert (run.called, shop.changes) == (["balance", "add_credits", "balance"], [(7, 20)])


def test_code_works_out_dates_units_and_totals(shop):
    question = "Pause for 2 hours next Tuesday. How many staff in total?"
    run = Run(shop.tools, question, action("list_stores"), answer("88."))
    assert last(run.requests[0]).endswith("(next tuesday = 2027-03-16, 2 hours = 120 minutes)")
    assert "Thu 2027-03-25" in last(run.requests[0])
    assert last(run.requests[1]).endswith("[2 records. Sum of staff: 88.]")
    assert "Sum" not in run.result.steps[0].observation


def test_there_is_no_calendar_where_no_tool_takes_a_date(shop):
    run = Run(shop.lookups, "Hi", answer("Hello."))
    assert "Today is Thursday 2027-03-11." in prompt(run.requests[0])
    assert "2027-03-12" not in prompt(run.requests[0])


def test_a_run_of_ever_new_guesses_ends(shop):
    model = FakeModel([action("balance", customer_id=n) for n in range(100, 140)])
    result = Agent(model, tools=shop.tools, profile="small").run("What has Ada got?")
    assert result.status == "gave_up" and len(model.requests) <= 2 * Limits().steps + 6


def test_with_no_grammar_a_redraw_is_asked_for_in_words(shop):
    model = FakeModel([GUESS, action("find_customer", name="Ada's"), FIND, BALANCE, answer("40.")])
    assert Agent(model, tools=shop.tools, profile="small").run("Ada's credits?").answer == "40."
    assert last(model.requests[1]).endswith("Call one of these tools now: find_customer")
    assert last(model.requests[2]).endswith('Try another lookup: find_customer {"name": "Ada"}')


@pytest.mark.parametrize("protocol", ["json", "functions"])
def test_no_protocol_is_made_to_change_something(shop, protocol):
    add = together(("add_credits", {"customer_id": 7, "amount": 7}), protocol=protocol)
    agent = Agent(FakeModel(lambda _: add), tools=shop.tools, profile="small", protocol=protocol)
    assert agent.run("What has 7 got?").status == "needs_approval" and not shop.changes


def test_a_hosted_model_gets_none_of_this(shop):
    model = FakeModel([action("reset"), answer("99 credits.")])
    assert Agent(model, tools=shop.tools).run("What has 7 got?").answer == "99 credits."
    assert len(model.requests[0].messages) == 2 and shop.changes == ["reset"]


def test_a_resumed_run_goes_on_with_its_redraw(shop, tmp_path):
    model = FakeModel([GUESS, KeyboardInterrupt(), FIND, BALANCE, answer("40.")])
    agent = Agent(model, tools=shop.tools, profile="small", store=tmp_path / "runs.db")
    with pytest.raises(KeyboardInterrupt):
        agent.run("What has Ada got?")
    assert agent.resume().answer == "40."
    assert model.requests[2].messages == model.requests[1].messages != model.requests[0].messages


@pytest.mark.parametrize("grammar", [False, True])
@pytest.mark.parametrize("outcome", ["refused", "timeout"])
def test_the_run_goes_on_after_a_first_call_with_no_result(driver, outcome, grammar):
    def pet_owner(pet: str) -> str:
        """Get the owner of a pet."""
        time.sleep(1)

    tools = [tool(pet_owner, read_only=True, needs_approval=outcome == "refused"), calculator]
    script = [action("pet_owner", pet="Rex"), answer("I could not look that up.")]
    with ModelServer(script) as server:
        model = Model("llamacpp:m" if grammar else "openai:m", base_url=server.url)
        agent = Agent(
            model, tools=tools, profile="small", approve=False, limits=Limits(tool_seconds=0.05)
        )
        result = driver.run(agent, "Who is the owner of Rex?")
    assert (result.steps[0].outcome, result.answer) == (outcome, "I could not look that up.")


def test_a_chain_of_tools_that_nobody_marked_read_only_goes_through_once_approved(shop):
    tools = [shop.find_customer, shop.balance, calculator]
    run = Run(tools, "What has Ada got?", FIND, BALANCE, answer("40."), approve=True)
    assert run.called == ["find_customer", "balance"]
