"""The small profile, against a scripted server that takes a grammar."""

import re
import time

import pytest

from react_agent import Agent, Limits, Model, ToolError, events, tool
from react_agent.testing import FakeModel
from react_agent.tools import calculator
from tests.helpers.common import action, answer, last, of_kind, prompt, shown_answer
from tests.helpers.model_server import ModelServer


class Shop:
    def __init__(self):
        self.credits = 40
        self.lookups = [
            tool(each, read_only=True)
            for each in (self.find_customer, self.balance, self.order, self.parcel)
        ]
        self.tools = [*self.lookups, calculator, tool(self.add_credits), tool(self.refund)]

    def find_customer(self, name: str) -> list:
        """Find customers."""
        return [{"customer_id": "C-7"}] if name == "Ada" else []

    def balance(self, customer_id: str) -> dict:
        """Read an account."""
        return {"credits": self.credits}

    def order(self, order_id: str) -> dict:
        """Read an order."""
        raise ToolError("404: no such order")

    def parcel(self, parcel_id: str) -> dict:
        """Track a parcel."""
        return {"status": "shipped", "discount": 0.25}

    def add_credits(self, customer_id: str, amount: int) -> str:
        """Add credits."""
        self.credits += amount
        return "done"

    def refund(self, order_id: str) -> str:
        """Refund an order."""
        raise ToolError("409: too late")


EVERYTHING = {
    "find_customer",
    "balance",
    "order",
    "parcel",
    "calculator",
    "add_credits",
    "refund",
    "answer",
}
BALANCE = action("balance", customer_id="C-7")
ADD = action("add_credits", customer_id="C-7", amount=20)


@pytest.fixture
def shop():
    return Shop()


class Run:
    """A run that uses up a script.

    `allowed` has, for each request, the names that its grammar allows.
    """

    def __init__(self, tools, question, *script):
        with ModelServer(script) as server:
            agent = Agent(Model("llamacpp:tiny-1b", base_url=server.url), tools=tools)
            self.stream = list(agent.stream(question))
        self.result, self.requests = self.stream[-1].result, server.requests
        assert len(self.requests) == len(script)
        self.called = [step.tool for step in self.result.steps]
        self.allowed = [
            set(re.findall(r"Action: (\w+)", each) + ["answer"] * ("Final Answer" in each))
            for each in (request.body["grammar"] for request in self.requests)
        ]


@pytest.mark.parametrize(
    "question", ["How many credits does C-7 have?", "Has B-1207 left yet?", "给 C-7 退款"]
)
def test_the_words_of_a_question_bar_no_tool_and_force_none(shop, question):
    assert Run(
        shop.tools, question, action("find_customer", name="Ada"), answer("Who?")
    ).allowed == [
        EVERYTHING,
        EVERYTHING,
    ]


def test_the_real_tools_come_after_the_examples_and_requests_only_grow(shop):
    run = Run(shop.tools, "What has C-7 got?", BALANCE, BALANCE, answer("40 credits."), "No")
    assert prompt(run.requests[0]).index("Final Answer") < prompt(run.requests[0]).index(
        "- balance("
    )
    for earlier, later in zip(run.requests, run.requests[1:], strict=False):
        assert later.messages[: len(earlier.messages)] == earlier.messages


def test_common_knowledge_needs_no_tool_and_is_streamed(shop):
    run = Run(shop.lookups, "When was the Eiffel Tower built?", answer("It was built in 1889."))
    assert run.result.answer == shown_answer(run.stream) == "It was built in 1889."
    assert len(of_kind(events.AnswerText, run.stream)) > 1


def test_an_answer_about_an_id_must_wait_for_a_lookup(shop):
    run = Run(
        shop.lookups, "What has C-7 got?", answer("99 credits."), BALANCE, answer("40 credits.")
    )
    assert run.allowed[1] == {"balance", "order", "parcel", "find_customer"}
    assert [event.text for event in of_kind(events.AnswerText, run.stream)] == ["40 credits."]


def test_a_guessed_sum_goes_to_the_calculator_and_is_never_shown_again():
    script = [answer("2514541"), action("calculator", expression="37593 * 67"), answer("2518731")]
    run = Run([calculator], "What is 37593 * 67?", *script)
    assert (run.allowed[1], run.result.answer) == ({"calculator"}, "2518731")
    assert not any("2514541" in prompt(request) for request in run.requests)


def test_with_no_lookup_to_try_a_first_answer_is_not_sent_back_to_a_tool(shop):
    run = Run([tool(shop.add_credits)], "How many days has 2024?", answer("366."), "No")
    assert run.result.answer == "366."


def test_after_a_miss_the_id_is_tried_on_other_lookups_and_never_on_a_change(shop):
    calls = [action("order", order_id="B-1207"), action("parcel", parcel_id="B-1207")]
    run = Run(shop.tools, "Has B-1207 left yet?", *calls, answer("It has shipped."), "No")
    assert run.allowed[1] == {"balance", "parcel", "find_customer"}
    assert 'parcel {"parcel_id": "B-1207"}' in last(run.requests[1])
    assert run.result.answer == "It has shipped."


def test_a_query_that_failed_may_be_put_right():
    @tool(read_only=True)
    def query(table: str, sql: str) -> int:
        """Run SQL."""
        if sql == "bad":
            raise ToolError("No such column.")
        return 545

    calls = [action("query", table="sales", sql=sql) for sql in ("bad", "good")]
    run = Run(
        [query, tool(lambda: "noon", name="clock", read_only=True)], "Total?", *calls, answer("545")
    )
    assert "query" in run.allowed[1] and run.result.answer == "545"


def test_an_errors_code_is_not_urged_as_an_argument(shop):
    run = Run(
        shop.lookups,
        "Has Bob's order left?",
        action("order", order_id="Bob"),
        BALANCE,
        answer("Who?"),
    )
    assert "404" not in last(run.requests[1]).replace("404: no such order", "")


def test_a_declined_change_is_told_and_no_other_takes_its_place(shop):
    told = "It is too late, so I cannot refund it."
    run = Run(
        shop.tools, "Refund O-3 for C-7.", action("refund", order_id="O-3"), ADD, answer(told), "No"
    )
    assert (run.called, shop.credits, run.result.answer) == (["refund"], 40, told)
    assert "answer" in run.allowed[1] & run.allowed[2]


def test_a_second_change_that_the_model_insists_on_is_made(shop):
    question = "Refund O-3, or else give C-7 20 credits."
    Run(
        shop.tools,
        question,
        action("refund", order_id="O-3"),
        ADD,
        ADD,
        answer("I added 20 credits."),
    )
    assert shop.credits == 60


def test_a_change_is_not_claimed_without_its_call(shop):
    claim = answer("I have added the credits.")
    run = Run(shop.tools, "Top up Ada.", claim, "Yes", claim, "Yes")
    assert (run.result.reason, run.result.answer) == ("unsupported", None)
    assert run.result.best_effort == "I have added the credits."
    assert run.allowed[2] == EVERYTHING and not of_kind(events.AnswerText, run.stream)


def test_a_read_after_a_write_is_fresh_but_the_same_write_is_not_made_twice(shop):
    run = Run(
        shop.tools, "Give C-7 20 credits.", BALANCE, ADD, BALANCE, ADD, answer("C-7 now has 60.")
    )
    assert run.called == ["balance", "add_credits", "balance"]
    assert (run.result.steps[-1].observation, run.result.answer) == (
        '{"credits": 60}',
        "C-7 now has 60.",
    )


def test_a_model_that_keeps_repeating_a_call_must_answer(shop):
    run = Run(shop.lookups, "What has C-7 got?", BALANCE, BALANCE, BALANCE, answer("40 credits."))
    assert (run.called, run.allowed[3], run.result.answer) == (
        ["balance"],
        {"answer"},
        "40 credits.",
    )


def test_a_made_up_id_leads_to_the_lookup_that_gives_it(shop):
    guess = action("add_credits", customer_id="C-1", amount=20)
    run = Run(
        shop.tools, "Give Ada 20.", guess, action("find_customer", name="Ada"), ADD, answer("Done.")
    )
    assert run.allowed[1] == {"find_customer", "answer"} and "customer_id" in last(run.requests[1])
    assert run.called == ["find_customer", "add_credits"]


def test_a_second_guess_at_an_id_must_become_a_question(shop):
    script = [ADD, action("find_customer", name="Bob"), ADD, answer("Which customer?")]
    run = Run(shop.tools, "Add 20 credits.", *script)
    assert (run.called, run.allowed[3]) == (["find_customer"], {"answer"})
    assert "Ask the user for the customer_id" in last(run.requests[3])


def test_a_guessed_date_for_a_change_is_asked_of_the_user_and_not_looked_for(shop):
    def freeze(customer_id: str, until: str) -> str:
        """Freeze an account."""

    guess = action("freeze", customer_id="C-7", until="2026-04-22")
    run = Run([*shop.lookups, tool(freeze)], "Freeze C-7.", guess, answer("Until when?"))
    assert (run.called, run.allowed[1], run.result.answer) == ([], {"answer"}, "Until when?")


@pytest.mark.parametrize(
    ("result", "is_miss"),
    [
        ({"query": "B-1", "total": 0, "results": []}, True),
        ({"status": "shipped", "notes": []}, False),
    ],
)
def test_an_empty_page_is_a_miss_but_a_record_with_an_empty_list_is_not(shop, result, is_miss):
    find = tool(lambda query: result, name="find", description="Find.", read_only=True)
    rest = [action("parcel", parcel_id="B-1")] * is_miss
    run = Run(
        [find, shop.lookups[3]],
        "Where is B-1?",
        action("find", query="B-1"),
        *rest,
        answer("Shipped."),
    )
    assert ("answer" not in run.allowed[1]) == is_miss


def test_an_answer_that_stops_at_an_id_goes_on_to_look_it_up(shop):
    script = [
        action("find_customer", name="Ada"),
        answer("Ada is C-7."),
        BALANCE,
        answer("40 credits."),
    ]
    run = Run(shop.lookups[:2], "What has Ada got?", *script)
    assert (run.allowed[2], run.result.answer) == ({"balance"}, "40 credits.")


def test_a_made_up_number_ends_as_a_best_effort_and_never_as_a_raw_result(shop):
    guess = answer("It has 975 credits.")
    run = Run(shop.lookups[1:2], "What has C-7 got?", BALANCE, guess, guess)
    assert (run.result.reason, run.result.answer) == ("unsupported", None)
    assert run.result.best_effort == "It has 975 credits." and not of_kind(
        events.AnswerText, run.stream
    )


def test_a_sum_that_is_wrong_goes_to_the_calculator(shop):
    script = [BALANCE, answer("970."), action("calculator", expression="40 * 24"), answer("960.")]
    run = Run([shop.lookups[1], calculator], "What is C-7's balance times 24?", *script)
    assert (run.allowed[2], run.result.answer) == ({"calculator"}, "960.")


def test_a_run_of_ever_new_guesses_ends(shop):
    def guess(n):
        return action("add_credits", customer_id=f"X-{n}", amount=1)

    model = FakeModel([guess(n) for n in range(30)])
    result = Agent(model, tools=shop.tools, profile="small").run("Top up Ada.")
    assert (result.status, shop.credits) == ("gave_up", 40) and len(model.requests) < 10


def test_with_no_grammar_the_demand_is_put_in_words(shop):
    model = FakeModel([answer("99 credits."), BALANCE, answer("40 credits.")])
    agent = Agent(model, tools=shop.lookups[1:2], profile="small")
    assert agent.run("What has C-7 got?").answer == "40 credits."
    assert "You must use the tool balance" in last(model.requests[1])


def test_a_hosted_model_gets_none_of_this(shop):
    model = FakeModel([answer("99 credits.")])
    assert Agent(model, tools=shop.tools).run("What has C-7 got?").answer == "99 credits."
    assert len(model.requests[0].messages) == 2


def test_a_resumed_run_remembers_what_was_set_aside(shop, tmp_path):
    model = FakeModel([BALANCE, answer("40 credits."), KeyboardInterrupt(), "No"])
    agent = Agent(model, tools=shop.tools, profile="small", store=tmp_path / "runs.db")
    with pytest.raises(KeyboardInterrupt):
        agent.run("What has C-7 got?")
    assert agent.resume().answer == "40 credits."
    assert model.requests[3].messages == model.requests[2].messages


@pytest.mark.parametrize("grammar", [False, True])
@pytest.mark.parametrize("outcome", ["refused", "timeout"])
def test_the_run_goes_on_after_a_first_call_with_no_result(driver, outcome, grammar):
    def pet_owner(pet: str) -> str:
        """Get the owner of a pet."""
        time.sleep(1)

    tools = [tool(pet_owner, read_only=True, needs_approval=outcome == "refused"), calculator]
    with ModelServer(
        [action("pet_owner", pet="Rex"), answer("I could not look that up.")]
    ) as server:
        model = Model("llamacpp:m" if grammar else "openai:m", base_url=server.url)
        agent = Agent(
            model, tools=tools, profile="small", approve=False, limits=Limits(tool_seconds=0.05)
        )
        result = driver.run(agent, "Who is the owner of Rex?")
    assert (result.steps[0].outcome, result.answer) == (outcome, "I could not look that up.")
