"""Each rule by itself, with no model and no loop."""

import pytest

from react_agent import ToolError, tool
from react_agent.loop.small import answer_rules, call_rules, lookups
from tests.helpers.shop import Shop, call, draft, drawn, known

ADA = (call("find_customer", name="Ada"), [{"id": 7, "name": "Ada Lin"}])
BALANCE = (call("balance", customer_id=7), {"credits": 40})
TO_BALANCE = {"balance": {"customer_id": (7,)}}


def test_a_repeated_call_gives_way_to_the_next_lookup_or_to_the_answer():
    rule = call_rules.repeated_call
    assert drawn(rule(known("Ada?", ADA), draft(ADA[0], True)))[0]["balance"] == {
        "customer_id": (7,)
    }
    assert drawn(rule(known("Ada?", ADA, BALANCE), draft(ADA[0], True))) == ["done"]
    added = (call("add_credits", customer_id=7, amount=5), "done")
    assert not rule(known("Give Ada 5.", BALANCE, added), draft(BALANCE[0]))


@pytest.mark.parametrize(
    ("reply", "lacks_something", "is_needless"),
    [
        (call("list_stores"), False, True),
        (call("list_stores"), True, False),
        (call("calculator", expression="40"), True, True),
        (call("calculator", expression="due_date - 2027-03-11"), True, True),
        (call("calculator", expression="40 * 3"), False, False),
        (call("add_credits", customer_id=7, amount=5), False, False),
    ],
)
def test_a_call_with_nothing_missing_is_needless(reply, lacks_something, is_needless):
    redraw = call_rules.needless_call(known("?", BALANCE), draft(reply, lacks_something))
    assert drawn(redraw) == (["done"] if is_needless else None)


def test_a_made_up_id_is_drawn_again_from_the_lookup_that_gives_it():
    guess = draft(call("balance", customer_id=1))
    look, last = drawn(call_rules.made_up_value(known("what has Ada got"), guess))
    assert list(look) == ["find_customer"] and "Ada" in look["find_customer"]["name"]
    assert last == "ask"


@pytest.mark.parametrize(
    ("question", "steps", "reply", "has_source"),
    [
        ("customer 12?", [], call("balance", customer_id=12), True),
        ("customer 123?", [], call("balance", customer_id=12), False),
        ("since 2027-03-12?", [], call("balance", customer_id=12), False),
        ("帮我看一下", [], call("balance", customer_id=1), False),
        ("Ada?", [ADA], call("balance", customer_id=7), True),
        ("Ada?", [ADA], call("get_order", order_id=7), False),
        ("Ada?", [], call("find_customer", name="ada"), True),
        ("Ada?", [], call("find_customer", name="John Doe"), False),
        ("Give 7 five.", [], call("add_credits", customer_id=7, amount=5, note="A gift"), True),
    ],
)
def test_a_value_has_a_source_or_it_has_none(question, steps, reply, has_source):
    assert (call_rules.made_up_value(known(question, *steps), draft(reply)) is None) == has_source


def test_a_quantity_that_the_model_worked_out_sends_it_to_no_other_lookup():
    def odds(cards: int, wanted: int): ...

    def card(number: int): ...

    def find_card(name: str): ...

    tools = [tool(each, read_only=True) for each in (odds, card, find_card)]
    state = known("How likely is a King from a full deck?", tools=tools)
    assert not call_rules.made_up_value(state, draft(call("odds", cards=52, wanted=4)))
    assert list(drawn(call_rules.made_up_value(state, draft(call("card", number=13))))[0]) == [
        "find_card"
    ]


def test_a_query_and_common_knowledge_stay_free():
    def search(query: str): ...

    def weather(city: str): ...

    state = known(
        "法国首都天气？", tools=[tool(each, read_only=True) for each in (search, weather)]
    )
    for reply in (call("search", query="Paris weather 2027"), call("weather", city="Paris")):
        assert not call_rules.made_up_value(state, draft(reply))


def test_a_name_where_an_id_belongs_is_looked_up_first():
    def close(customer_id: str): ...

    state = known("Close Ada.", tools=[*Shop().lookups, close])
    [look] = drawn(call_rules.name_for_id(state, draft(call("close", customer_id="Ada"))))
    assert list(look) == ["find_customer"]


@pytest.mark.parametrize(
    ("question", "reply", "is_unsaid"),
    [
        ("Top up 7.", call("add_credits", customer_id=7, amount=100), True),
        ("Top up 7 by two dozen.", call("add_credits", customer_id=7, amount=24), False),
        ("Freeze 7.", call("freeze", customer_id=7, until="2027-03-11"), True),
        ("Freeze 7 for a week.", call("freeze", customer_id=7, until="2027-03-18"), False),
    ],
)
def test_a_detail_that_only_the_user_knows_is_asked_for(question, reply, is_unsaid):
    redraw = call_rules.unsaid_detail(known(question), draft(reply))
    assert drawn(redraw) == (["ask"] if is_unsaid else None)


def test_a_question_is_not_answered_by_a_change():
    change = draft(call("add_credits", customer_id=7, amount=7))
    rule = call_rules.unasked_change
    assert drawn(rule(known("What has 7 got?", BALANCE), change)) == ["done"]
    [look] = drawn(rule(known("What has 7 got?"), change))
    assert "balance" in look and "list_stores" not in look
    assert not rule(known("Can you give 7 a 7?"), change)


def test_a_claim_needs_a_call():
    claim = draft("I have added the credits.")
    added = call("add_credits", customer_id=7, amount=5)
    rule = answer_rules.false_claim
    assert drawn(rule(known("Give 7 5."), claim)) == ["not_yet", "unchanged"]
    assert drawn(rule(known("Give 7 5.", (added, ToolError("403"))), claim)) == ["unchanged"]
    assert not rule(known("Give 7 5.", (added, "done")), claim)


@pytest.mark.parametrize(
    ("text", "is_made_up"), [("40.", False), ("That is 47 with 7.", False), ("975.", True)]
)
def test_a_number_needs_a_source(text, is_made_up):
    redraw = answer_rules.made_up_number(known("What has 7 got?", BALANCE), draft(text))
    assert drawn(redraw) == ([{"calculator": {}}, "exact"] if is_made_up else None)


@pytest.mark.parametrize(
    ("result", "text", "is_miscopied"),
    [
        ({"credits": 2}, "还有1个积分。", True),
        ({"id": 7, "credits": 2}, "Customer 7 has 3 credits.", True),
        ({"credits": 2}, "还有2个积分，够换1次。", False),
        ({"credits": 2}, "Hardly any.", False),
        ({"credits": 40, "expires": "2027-01-21"}, "They expire in 17 days.", False),
        ({"credits": 40, "until": "15:00"}, "Until 3 pm.", False),
        ({"credits": 40, "spent": 37}, "3 are left.", False),
        ({"credits": [{"amount": 40}, {"amount": 15}]}, "Just 1 is large.", False),
    ],
)
def test_a_small_figure_is_copied_unless_it_can_be_a_count(result, text, is_miscopied):
    state = known("What has 7 got?", (BALANCE[0], result))
    assert drawn(answer_rules.miscopied_figure(state, draft(text))) == (
        ["copy"] if is_miscopied else None
    )


def test_a_question_is_not_turned_down_with_nothing_tried():
    rule = answer_rules.nothing_tried
    [look] = drawn(rule(known("how many stores"), draft("I do not have that information.")))
    assert set(look) == {"list_stores", "find_customer"}
    assert not rule(known("What does ISBN stand for?"), draft("A book's number."))
    earlier = [{"role": "user", "content": "Ada?"}, {"role": "assistant", "content": "40."}]
    assert rule(known("and Bo?", history=earlier), draft("The same."))


def test_an_answer_that_stops_at_an_id_goes_on_to_look_it_up():
    rule = answer_rules.stops_short
    [look] = drawn(rule(known("What has Ada got?", ADA), draft("Ada Lin is customer 7.")))
    assert look["balance"] == {"customer_id": (7,)}
    assert not rule(known("What has Ada got?", ADA, BALANCE), draft("40."))


def test_a_tool_is_not_passed_on_to_the_user():
    refusal = draft("I cannot do that. Please use the add_credits tool.")
    assert drawn(answer_rules.passed_on(known("Give 7 5."), refusal)) == ["not_yet"]
    assert not answer_rules.passed_on(known("Which tool tops up?"), refusal)


@pytest.mark.parametrize(
    ("question", "missed", "tool_name", "values"),
    [
        ("Ada's card?", call("find_customer", name="Ada's card"), "find_customer", ("Ada", "card")),
        ("老王？", call("find_customer", name="老王"), "find_customer", ("王",)),
        ("1042?", call("find_customer", name="1042"), "get_order", (1042,)),
        ("order 1042?", call("find_customer", name="order 1042"), "get_order", (1042,)),
    ],
)
def test_a_miss_leads_to_a_part_of_the_words_or_to_another_key(question, missed, tool_name, values):
    offers = {each.tool: each.values for each in lookups.after_miss(known(question, (missed, [])))}
    [(_, held)] = offers[tool_name]
    assert held == values and "list_stores" not in offers


def test_nothing_under_an_id_that_a_result_gave_is_a_finding():
    assert not lookups.after_miss(known("Ada?", ADA, (BALANCE[0], [])))


def test_a_refused_change_leads_nowhere():
    refused = (call("refund", order_id=3), ToolError("409: too late"))
    assert not lookups.after_miss(known("Refund 3.", refused))


def test_a_failure_in_an_ordinary_result_is_no_change():
    declined = (call("refund", order_id=7), {"ok": False, "error": "declined"})
    assert answer_rules.false_claim(known("Refund 7.", declined), draft("I have refunded it."))


def test_a_claim_is_checked_even_with_no_tool_that_changes_anything():
    state = known("Cancel 7.", tools=Shop().lookups)
    assert drawn(answer_rules.false_claim(state, draft("I have cancelled it."))) == ["unchanged"]
    assert not answer_rules.false_claim(state, draft("I have shortened the poem."))


def test_with_no_tool_marked_read_only_a_refusal_is_drawn_again_freely():
    tools = [Shop().find_customer]
    refusal = draft("I do not know.")
    redraw = answer_rules.gives_up_early(known("Who is customer 7?", tools=tools), refusal)
    assert drawn(redraw) == ["none"]
    assert not answer_rules.gives_up_early(known("Who won?", tools=tools), refusal)


@pytest.mark.parametrize(
    ("expression", "is_made_up"),
    [
        ("40 * 2", True),
        ("40 - 315", True),
        ("40 * 3", False),
        ("40 / 2", False),
        ("round(40 ** 2 * 0.85, 2)", False),
        ("40 * 12", False),
        ("40 * 9 / 5 + 32", False),
    ],
)
def test_an_operand_needs_a_source(expression, is_made_up):
    reply = draft(call("calculator", expression=expression))
    redraw = call_rules.made_up_operand(known("3 times what Ada has?", BALANCE), reply)
    assert drawn(redraw) == (["done"] if is_made_up else None)


def test_a_refusal_midway_goes_on_to_the_lookup_that_a_result_leads_to():
    refusal = draft("I don't have her credits.", lacks_something=True)
    [look] = drawn(answer_rules.gives_up_midway(known("What has Ada got?", ADA), refusal))
    assert look["balance"] == {"customer_id": (7,)}
    assert not answer_rules.gives_up_midway(known("Ada's age?", ADA, BALANCE), refusal)


def history_of(plate: str):
    """A car's past visits."""


def test_a_key_may_have_a_space_in_it():
    tools = [Shop().lookups[0], tool(history_of, read_only=True)]
    state = known("Visits of KT19 RWD?", (call("find_customer", name="KT19 RWD"), []), tools=tools)
    [offer] = lookups.after_miss(state)
    assert offer.as_call() == call("history_of", plate="KT19 RWD")


def test_what_a_lookup_takes_as_a_key_is_not_made_up_for_a_change():
    def book(plate: str): ...

    state = known("Book Ada in.", tools=[Shop().lookups[0], tool(history_of, read_only=True), book])
    look, _ = drawn(call_rules.made_up_value(state, draft(call("book", plate="Lin, Ada"))))
    assert list(look) == ["find_customer"]


def test_a_pronoun_is_searched_for_by_a_name_from_the_turn_before():
    earlier = [{"role": "user", "content": "Who owes?"}, {"role": "assistant", "content": "Ada."}]
    state = known("Where does she live?", (call("find_customer", name="she"), []), history=earlier)
    [(_, held)] = lookups.after_miss(state)[0].values
    assert "Ada" in held and "live" not in held


def find_store(query: str):
    """Find stores."""


@pytest.mark.parametrize(
    ("words", "offered"),
    [("Ada Lin", call("find_customer", name="Ada Lin")), ("老王", call("find_store", query="王"))],
)
def test_a_plain_name_is_tried_elsewhere_before_it_is_cut(words, offered):
    tools = [Shop().lookups[0], tool(find_store, read_only=True)]
    state = known(f"{words}?", (call("find_store", query=words), []), tools=tools)
    assert [each.as_call() for each in lookups.after_miss(state)] == [offered]


def test_a_results_key_that_was_searched_for_goes_to_the_lookup_that_takes_it():
    state = known("Ada?", ADA, (call("find_customer", name="7"), []))
    assert [each.as_call() for each in lookups.after_miss(state)] == [BALANCE[0]]


def test_a_sum_of_names_gives_way_to_the_next_lookup():
    reply = draft(call("calculator", expression="credits / days"), lacks_something=True)
    look, last = drawn(call_rules.needless_call(known("Ada's rate?", ADA), reply))
    assert ("balance" in look, last) == (True, "done")
