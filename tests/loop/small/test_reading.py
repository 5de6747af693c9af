"""What code reads out of a message or a result."""

import json
from datetime import date

import pytest

from react_agent import tool
from react_agent.loop.small.claims import claims_change
from react_agent.loop.small.days import days_named
from react_agent.loop.small.sources import Sources
from react_agent.loop.small.tally import tally_of
from react_agent.loop.small.units import conversions
from react_agent.loop.small.wording import asks_for_facts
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
        ("7:30 p.m.", "07:30", False),
        ("8:00 tonight", "08:00", False),
        ("12am", "00:00", True),
        ("中午1点", "13:00", True),
        ("充3万", 3, False),
        ("2k credits", 2000, True),
        ("给张三充20", 3, False),
        ("cancel the second one", 2, False),
        ("cancel that one", 1, False),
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
        ("Could you check the status of order 7?", True),
        ("能帮我查一下订单7吗？", True),
        ("Hi there, what's the status of order 7", True),
        ("look up Ada and give her 20", False),
        ("water zone 3", False),
        ("could you move it to Friday?", False),
        ("Move it to Brook Field, then tell me how many are there.", False),
        ("能帮我把它退了吗？", False),
        ("把它退了，然后看看还剩多少", False),
        ("窗户坏了。帮忙报个修，完了把单号告诉我。", False),
        ("帮我算一下，一共多少钱", True),
    ],
)
def test_a_question_and_a_request(message, is_question):
    assert asks_for_facts(message, ["move"]) == is_question


@pytest.mark.parametrize(
    ("question", "result", "text", "is_claim"),
    [
        ("Refund 7.", None, "No problem, I've refunded it.", True),
        ("Refund 7.", None, "I cancelled it, so you won't be charged.", True),
        ("Refund 7.", None, "Refund issued for order 7.", True),
        ("Freeze 7.", None, "I have frozen it.", True),
        ("Give 7 20.", None, "Done.", True),
        ("Refund 7.", {"refunded": False}, "It has been refunded.", True),
        ("Can I get a refund on 7?", None, "It has been refunded.", True),
        ("大米入一下库", {"kg": 6}, "没问题，已为您入库。", True),
        ("给7号退款", {"kg": 6}, "退款成功。", True),
        ("Refund 7.", {"status": "refunded"}, "It was refunded in May.", False),
        ("Refund 7.", None, "It could not be refunded.", False),
        ("Refund 7.", None, "Should it be refunded?", False),
        ("Check order 7.", {"eta": "15 March"}, "It is expected on 15 March.", False),
        ("Did 7 arrive?", {"state": "delivered"}, "It was delivered successfully.", False),
        ("Where is 7?", {"city": "Oslo"}, "I located it in Oslo.", False),
        ("订单7", {"state": "shipped"}, "订单7已发货。", False),
        ("7号支付了吗？", {"状态": "支付成功"}, "支付成功。", False),
        ("Tell a joke.", None, "A man was puzzled.", False),
    ],
)
def test_a_claim_of_a_change(question, result, text, is_claim):
    steps = [(call("get_order", order_id=7), result)] if result else []
    assert claims_change(known(question, *steps), text) == is_claim


@pytest.mark.parametrize(
    ("source", "text"),
    [("1999", "$19.99"), ("150 minutes", "2.5 hours"), ("bolt,31,450", "450"), ("0.25", "25%")],
)
def test_a_number_in_another_form_is_not_made_up(source, text):
    assert not Sources(source).made_up_numbers(text) and Sources(source).made_up_numbers("77")


@pytest.mark.parametrize(
    ("question", "dates"),
    [
        ("tomorrows arrivals", ["2027-03-12"]),
        ("the day after tomorrow", ["2027-03-13"]),
        ("next Tuesday or this Friday", ["2027-03-16", "2027-03-12"]),
        ("who was in on Monday", ["2027-03-08"]),
        ("I was hoping to book Friday", ["2027-03-12"]),
        ("Friday last week or Friday of next week", ["2027-03-05", "2027-03-19"]),
        ("last week Monday", ["2027-03-01"]),
        ("北京当前天气，一周三次", []),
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
        ("1,500 grams", ["1.5 kg"]),
        ("1 hour 30 minutes", ["90 minutes"]),
        (".5 hours or a quarter of an hour", ["30 minutes", "15 minutes"]),
        ("给张三打电话", []),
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
    assert tally(ORDERS, "total?")["sums"] == [{"field": "amount", "total": "7.3", "parts": {}}]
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
        {"page": 1, "total_pages": 2, "items": ORDERS},
        {"total": 40, "items": ORDERS},
        {"items": ORDERS, "meta": {"has_more": True}},
        [each | {"currency_code": each["city"]} for each in ORDERS],
    ],
)
def test_nothing_is_added_up_over_one_page_or_over_different_units(data):
    assert tally(data, "total?") is None


def test_a_list_is_not_filtered_by_a_negated_or_an_accidental_word():
    assert tally(ORDERS, "total of those not in Lima") is None
    staff = [{"country": "IN", "staff": 1}, {"country": "NO", "staff": 2}]
    assert tally(staff, "how many in total")["sums"][0]["total"] == "3"


def test_times_are_compared_as_times():
    assert tally([{"at": "14:00"}, {"at": "9:30"}], "earliest?")["extremes"][0]["low"] == "9:30"


def test_a_result_of_any_depth_is_safe():
    deep = '{"a":' * 600 + "1" + "}" * 600
    assert tally_of(deep, "total?", is_cut=False) is None
    assert known("?", (call("list_stores"), deep)).has_results


def test_a_sum_is_also_given_for_each_status():
    bills = [{"yuan": 240, "paid": False}, {"yuan": 175, "paid": False}, {"yuan": 63, "paid": True}]
    [yuan] = tally(bills, "一共还欠多少")["sums"]
    assert (yuan["total"], yuan["parts"]) == ("478", {"paid False": "415", "paid True": "63"})
