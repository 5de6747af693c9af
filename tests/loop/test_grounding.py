"""Which of a small model's values need a source."""

import pytest

from react_agent import Agent, Tool, tool
from react_agent.testing import FakeModel
from tests.helpers.common import action, answer


def reaches_the_tool(question, name, value, **options):
    """Whether a tool that changes things gets a value, from a model that sends it twice."""
    got = []
    schema = {"name": "book", "description": "Book.", "parameters": {"properties": {name: {}}}}
    schema["parameters"]["required"] = [name]
    book = Tool.from_schema(schema, lambda **args: got.append(args))
    call = action("book", **{name: value})
    Agent(FakeModel([call, call, answer("Anything else?")]), tools=[book], profile="small").run(
        question, **options
    )
    return got == [{name: value}]


@pytest.mark.parametrize(
    ("question", "name", "value"),
    [
        ("Book room r12.", "room", "R-12"),
        ("订Ｒ－１２房间", "room", "R-12"),
        ("Book order 7.", "order_id", 7),
        ("Book for the ninth of June.", "day", "2026-06-09"),
        ("Book for 9/6/2027.", "day", "2027-06-09"),
        ("Book for March 3rd at 7pm.", "at", "2026-03-03T19:00:00"),
        ("订十二月二十五号晚上七点半", "at", "2026-12-25 19:30"),
        ("Bill February 2026.", "month", "2026-02"),
        ("查2026年二月", "month", "2026-02"),
        ("Book for two hours.", "minutes", 120),
        ("Add a hundred to C-7.", "amount", 100),
        ("充一百元", "amount", 100),
        ("Book a seat.", "seats", 1),
        ("Write her a kind note.", "text", "Dear Ada, thank you for 25 good years."),
        ("给她写句祝福", "text", "祝你新年快乐！"),
    ],
)
def test_a_value_that_is_copied_reformatted_or_free_text_goes_through(question, name, value):
    assert reaches_the_tool(question, name, value)


@pytest.mark.parametrize(
    ("question", "name", "value"),
    [
        ("Book a room.", "room", "R-12"),
        ("Book room R-123.", "room", "R-12"),
        ("Book for Ada.", "customer_id", 7),
        ("Book for Ada.", "customerId", "unknown"),
        ("Book for Ada.", "guests", [{"email": "ada@example.com"}]),
        ("Book a table for 4.", "day", "2026-06-09"),
        ("Book for 9 June 2027.", "day", "2026-06-09"),
        ("订六月九号", "day", "2026-06-10"),
        ("订六月八号", "at", "2026-06-08 19:00"),
        ("Bill February 2026.", "month", "2026-03"),
        ("Put in the new weight of C-204.", "kg", 430),
        ("帮我充一下话费", "amount", 50.0),
        ("Renew it.", "until", "2025-05-04"),  # from the built-in examples
    ],
)
def test_an_id_a_date_or_an_amount_with_no_source_is_stopped(question, name, value):
    assert not reaches_the_tool(question, name, value)


def test_earlier_turns_are_a_source():
    history = [
        {"role": "user", "content": "I like R-12."},
        {"role": "assistant", "content": "Noted."},
    ]
    assert reaches_the_tool("Book it.", "room", "R-12", history=history)


@pytest.mark.parametrize(
    "text",
    [
        "About 3.14.",
        "1. It is 3:05 PM.",
        "It is 1,200.",
        "You get 25% off.",
        "共１２００元",
        "You save 300.",
    ],
)
def test_rewording_a_result_is_not_making_it_up(text):
    reading = tool(
        lambda: "15:05, 3.14159, 1200, 0.25", name="reading", description="Read.", read_only=True
    )
    agent = Agent(FakeModel([action("reading"), answer(text)]), tools=[reading], profile="small")
    assert agent.run("What is the reading?").answer == text
