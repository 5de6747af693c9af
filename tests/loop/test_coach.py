"""The small profile, against a scripted server that takes a grammar."""

import re
import time

import pytest

from react_agent import Agent, Limits, Model, ToolError, events, tool
from react_agent.testing import FakeModel
from react_agent.tools import calculator
from tests.helpers.common import action, answer, last, of_kind, prompt, shown_answer
from tests.helpers.model_server import ModelServer


def pet_owner(pet: str) -> str:
    """Get the owner of a pet."""
    return "Owner: Ada Byrne"


def pet_weight(pet: str) -> str:
    """Get the weight of a pet."""
    return {"Rex": "31 kg", "Tom": "14 kg"}[pet]


def phone_number(owner: str) -> str:
    """Get a person's phone number."""
    if owner != "Ada Byrne":
        raise ToolError("Nobody has that name.")
    return "5550142"


def send_bill(to: str) -> str:
    """Send a bill."""
    raise ToolError("The account is closed.")


TOOLS = [pet_owner, pet_weight, phone_number, send_bill, calculator]


def run(question, *script, tools=TOOLS):
    """The events, and for each request the names that its grammar allows ("answer" among them)."""
    with ModelServer(script) as server:
        stream = list(Agent(Model("llamacpp:tiny-1b", base_url=server.url), tools=tools).stream(question))
    assert len(server.requests) == len(script)
    grammars = [request.body["grammar"] for request in server.requests]
    allowed = [
        set(re.findall(r"Action: (\w+)", each) + ["answer"] * ("Final Answer" in each)) for each in grammars
    ]
    return stream, allowed, server.requests


def test_likely_tools_are_named_and_the_rest_are_barred():
    stream, allowed, requests = run(
        "What is the weight of Rex?", action("pet_weight", pet="Rex"), answer("31 kg")
    )
    assert last(requests[0]).endswith("Tools that may help: pet_weight")
    assert allowed == [{"pet_weight"}, {"answer"}]
    assert "- pet_weight(pet: string): Get the weight" in prompt(requests[0])
    assert "report_info" not in prompt(requests[0]) and "Thought" not in requests[0].body["grammar"]
    assert shown_answer(stream) == "31 kg"


@pytest.mark.parametrize(
    ("question", "may_answer"),
    [
        ("What is the weight of my pet Rex?", False),
        ("Which phone does this person have?", False),
        ("What is 12 * 34?", False),
        ("What is the weight of the moon?", True),
        ("Send a bill to me.", True),
    ],
)
def test_a_lone_decision_must_be_a_lookup_only_if_the_question_asks_for_it(question, may_answer):
    with ModelServer([action("pet_weight", pet="Rex")]) as server:
        Agent(Model("llamacpp:tiny-1b", base_url=server.url), tools=TOOLS).decide(question)
    assert ("Final Answer" in server.requests[0].body["grammar"]) == may_answer


@pytest.mark.parametrize(
    ("question", "text"),
    [("What is the weight of the moon?", "I cannot tell."), ("When was the Eiffel Tower built?", "In 1889.")],
)
def test_a_lone_decision_may_still_decline(question, text):
    with ModelServer([answer(text)]) as server:
        agent = Agent(Model("llamacpp:tiny-1b", base_url=server.url), tools=TOOLS)
        assert agent.decide(question).answer == text


def test_a_value_that_an_error_offers_is_tried():
    def age(name: str) -> int:
        """Get someone's age."""
        if name != "Robert":
            raise ToolError("Not found. Did you mean Robert?")
        return 44

    script = [action("age", name="Bob"), action("age", name="Robert"), answer("44")]
    _, _, requests = run("What is the age of Bob?", *script, tools=[age])
    assert "Robert" in requests[1].body["grammar"] and "Bob" not in requests[1].body["grammar"]


def test_a_greeting_needs_no_tool_and_is_streamed():
    stream, allowed, _ = run("Hi there", answer("Hello, and welcome to Narnia!"))
    assert len(allowed[0]) == 6 and len(of_kind(events.AnswerText, stream)) > 1


def test_a_failed_call_leads_to_the_tool_that_supplies_its_argument():
    wrong = action("phone_number", owner="Rex")
    right = action("phone_number", owner="Ada Byrne")
    script = [wrong, wrong, action("pet_owner", pet="Rex"), wrong, right, answer("5550142")]
    stream, allowed, requests = run("What phone number do I call about Rex?", *script)
    assert allowed[1:5] == [{"phone_number"}, {"pet_owner"}, {"phone_number"}, {"phone_number"}]
    assert "Ada Byrne" in requests[4].body["grammar"] and "Rex" not in requests[4].body["grammar"]
    assert [step.outcome for step in stream[-1].result.steps] == ["error", "ok", "ok"]
    assert requests[1].messages == requests[2].messages


def test_each_name_is_looked_up_and_the_sum_goes_to_the_calculator():
    weights = [action("pet_weight", pet=name) for name in ("Rex", "Tom")]
    script = [*weights, answer("46 kg"), action("calculator", expression="31 + 14"), answer("45 kg")]
    stream, allowed, requests = run("What is the weight of Rex and Tom together?", *script)
    assert allowed[1:] == [{"pet_weight"}, {"answer"}, {"calculator"}, {"answer"}]
    assert "Tom" in requests[1].body["grammar"]
    assert [event.text for event in of_kind(events.AnswerText, stream)] == ["45 kg"]


def test_the_calculators_result_beats_a_sum_done_in_the_head():
    stream, allowed, _ = run(
        "What is 12 * 34?", answer("400"), action("calculator", expression="12 * 34"), answer("9")
    )
    assert allowed[1] == {"calculator"}
    assert shown_answer(stream) == stream[-1].result.answer == "408"


def test_an_answer_that_stays_made_up_is_only_a_best_effort():
    guess = answer("It is Bob Marsh.")
    stream, *_ = run("Who is the owner of Rex?", action("pet_owner", pet="Rex"), guess, guess, guess)
    result = stream[-1].result
    assert (result.reason, result.answer, result.best_effort) == ("unsupported", None, "It is Bob Marsh.")
    assert not of_kind(events.AnswerText, stream)


@pytest.mark.parametrize("text", ["About 3.14.", "1. It is 3:05 PM on Friday, in December.", "It is 1,200."])
def test_rewording_a_result_is_not_making_it_up(text):
    reading = tool(lambda: "15:05, 3.14159, 1200", name="reading", description="Get the reading.")
    stream, *_ = run("What is the reading?", action("reading"), answer(text), tools=[reading])
    assert stream[-1].result.answer == text


def test_a_tool_that_changes_things_is_never_forced():
    bill = action("send_bill", to="Ada")
    _, allowed, _ = run("Send a bill to Ada.", bill, bill, answer("No."), answer("No."), answer("No."))
    assert not any("send_bill" in each and "answer" not in each for each in allowed)


def test_with_no_grammar_the_demand_is_put_in_words_and_there_are_examples():
    model = FakeModel([answer("It is 99 kg."), action("pet_weight", pet="Rex"), answer("31 kg")])
    assert Agent(model, tools=TOOLS, profile="small").run("What is the weight of Rex?").answer == "31 kg"
    assert "You must use the tool pet_weight" in last(model.requests[1])
    assert "report_info" in prompt(model.requests[0])


def test_a_hosted_model_gets_none_of_this():
    model = FakeModel([answer("It is 99 kg.")])
    assert Agent(model, tools=TOOLS).run("What is the weight of Rex?").answer == "It is 99 kg."
    assert len(model.requests[0].messages) == 2 and "may help" not in prompt(model.requests[0])


def test_a_resumed_run_remembers_what_was_set_aside(tmp_path):
    model = FakeModel(
        [answer("It is 99 kg."), KeyboardInterrupt(), action("pet_weight", pet="Rex"), answer("31")]
    )
    agent = Agent(model, tools=TOOLS, profile="small", store=tmp_path / "runs.db")
    with pytest.raises(KeyboardInterrupt):
        agent.run("What is the weight of Rex?")
    assert agent.resume().answer == "31" and model.requests[2].messages == model.requests[1].messages


@pytest.mark.parametrize("grammar", [False, True])
@pytest.mark.parametrize("outcome", ["refused", "timeout"])
def test_the_run_goes_on_after_a_first_call_with_no_result(driver, outcome, grammar):
    def pet_owner(pet: str) -> str:
        """Get the owner of a pet."""
        time.sleep(1)

    tools = [tool(pet_owner, needs_approval=outcome == "refused"), calculator]
    with ModelServer([action("pet_owner", pet="Rex"), answer("I could not look that up.")]) as server:
        model = Model("llamacpp:m" if grammar else "openai:m", base_url=server.url)
        agent = Agent(model, tools=tools, profile="small", approve=False, limits=Limits(tool_seconds=0.05))
        result = driver.run(agent, "Who is the owner of Rex?")
    assert (result.steps[0].outcome, result.answer) == (outcome, "I could not look that up.")
