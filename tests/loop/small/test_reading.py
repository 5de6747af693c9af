"""What code reads out of a message or a result."""

import json
from datetime import date

import pytest

from react_agent import tool
from react_agent.loop.small.days import days_named
from react_agent.loop.small.sources import Sources
from react_agent.loop.small.tally import tally_of
from react_agent.loop.small.units import conversions
from react_agent.loop.small.wording import asks_for_facts, claims_change
from tests.helpers.shop import TODAY, call, known


@pytest.mark.parametrize(
    ("text", "value", "is_given"),
    [
        ("rental r 5122", "R-5122", True),
        ("order A-10", "A-1", False),
        ("delete /tmp/a.", "/tmp", False),
        ("delete /tmp/a.", ".", False),
        ("to bo@x.com.cn", "bo@x.com", False),
        ("给王秀兰退号", "王秀兰", True),
        ("add 50", -50, False),
        ("1,250.5 euros", 1250.5, True),
        ("two hundred and five", 205, True),
        ("充三百五", 350, True),
        ("充三百五", 100, False),
        ("the nineteenth of May 2026", "2026-05-19", True),
        ("二〇二六年五月二十一号", "2026-05-21", True),
        ("on 4 May", "2027-05-04", True),
        ("on 4 May", "2027-04-05", False),
        ("on 4 May", "2024-05-04", False),
        ("on 4/5", "2027-05-04", False),
        ("at 2:30pm", "14:30", True),
        ("at 2:30pm", "02:30", False),
        ("下午三点半", "15:30", True),
    ],
)
def test_a_value_in_any_spelling(text, value, is_given):
    assert Sources(text, TODAY).has(value) == is_given


@pytest.mark.parametrize(
    ("result", "is_miss"),
    [
        ([], True),
        ("null", True),
        ({"query": "B-1", "total": 0, "page": 1, "results": []}, True),
        ({"code": 0, "msg": "ok", "data": None}, True),
        ({"errCode": 404, "errMsg": "查无此人"}, True),
        ({"data": {"items": [], "hasMore": False}}, True),
        ("No customer has that name", True),
        ({"status": "shipped"}, False),
        ({"count": 0}, False),
        ({"name": "Ada", "allergies": []}, False),
        (0, False),
    ],
)
def test_a_miss_in_any_shape(result, is_miss):
    [made] = known("?", (call("find_customer", name="B-1"), result)).made
    assert made.is_miss == is_miss


@pytest.mark.parametrize(
    ("message", "is_question"),
    [
        ("how much stock in zone 3", True),
        ("booking 1045 might cancel. which room is it?", True),
        ("can you tell me the balance", True),
        ("3号地还有多少库存", True),
        ("给我看下库存还有多少", True),
        ("water zone 3", False),
        ("could you move it to Friday?", False),
        ("Move it to Brook Field, then tell me how many are there.", False),
        ("能帮我把它退了吗？", False),
        ("把它退了，然后看看还剩多少", False),
    ],
)
def test_a_question_and_a_request(message, is_question):
    assert asks_for_facts(message, ["move"]) == is_question


@pytest.mark.parametrize(
    ("text", "was_requested", "is_claim"),
    [
        ("I've booked it.", False, True),
        ("Your room is booked.", True, True),
        ("Done.", True, True),
        ("已经入库了。", True, True),
        ("已为您取消。", False, True),
        ("It has been shipped.", True, False),
        ("It was cancelled in May.", False, False),
        ("I checked, and it costs 5.", True, False),
        ("It could not be cancelled.", True, False),
        ("Should it be cancelled?", True, False),
    ],
)
def test_a_claim_of_a_change(text, was_requested, is_claim):
    results = ['{"status": "shipped"}']
    assert claims_change(text, was_requested=was_requested, results=results) == is_claim


@pytest.mark.parametrize(
    ("question", "dates"),
    [
        ("tomorrows arrivals", ["2027-03-12"]),
        ("the day after tomorrow", ["2027-03-13"]),
        ("next Tuesday or this Friday", ["2027-03-16", "2027-03-12"]),
        ("who was in on Monday", ["2027-03-08"]),
        ("last month", ["2027-02"]),
        ("下周三还是大后天", ["2027-03-17", "2027-03-14"]),
        ("这周一共花了多少", []),
        ("Monday 5 April", []),
    ],
)
def test_days_are_counted_from_today(question, dates):
    assert list(days_named(question, TODAY).values()) == dates


def test_last_month_may_be_in_last_year():
    assert days_named("上个月", date(2027, 1, 2)) == {"上个月": "2026-12"}


@pytest.mark.parametrize(
    ("question", "meanings"),
    [
        ("an hour and a half", ["90 minutes"]),
        ("刚到了半吨，再加62斤", ["500 kg", "31 kg"]),
        ("3 dozen", ["36"]),
        ("45 minutes, 2 kg, a room, 3 metres", []),
    ],
)
def test_amounts_are_put_in_the_unit_that_a_tool_takes(question, meanings):
    def log(minutes: int, weight_kg: float): ...

    assert list(conversions(question, [tool(log)]).values()) == meanings


ORDERS = [
    {"id": 1, "city": "Oslo", "amount": 0.1, "due": "2027-03-02"},
    {"id": 2, "city": "Lima", "amount": 0.2, "due": "2027-03-01"},
    {"id": 3, "city": "Lima", "amount": 7, "due": "2027-03-09"},
]


def tally(data, question):
    return tally_of(json.dumps(data), question, is_cut=False)


def test_a_list_is_added_up_exactly_and_only_when_the_question_may_need_it():
    assert tally(ORDERS, "total?")["sums"] == [{"field": "amount", "total": "7.3"}]
    assert tally({"total": 3, "items": ORDERS}, "Lima in total?")["sums"][0]["total"] == "7.2"
    extremes = tally(ORDERS, "哪单最早")["extremes"]
    assert [(each["field"], each["lowest"]) for each in extremes] == [
        ("amount", "1 Oslo"),
        ("due", "2 Lima"),
    ]
    assert tally(ORDERS, "list the orders") is None


@pytest.mark.parametrize(
    "data",
    [
        {"total": 40, "items": ORDERS},
        {"items": ORDERS, "meta": {"has_more": True}},
        [each | {"currency": each["city"]} for each in ORDERS],
    ],
)
def test_nothing_is_added_up_over_one_page_or_over_different_units(data):
    assert tally(data, "total?") is None
