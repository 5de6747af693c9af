"""Twenty typed extractions on the embedded model, half of them Chinese.

They are model-written and model-labelled.

Usage: python -m benchmarks.extraction [MODEL]
"""

import datetime
import sys
import time
from collections import Counter
from typing import Literal

from pydantic import BaseModel, Field

from react_agent import Agent, Model


class Contact(BaseModel):
    name: str
    phone: str | None
    email: str | None


class Line(BaseModel):
    item: str
    quantity: int = Field(ge=1)


class Order(BaseModel):
    order_id: str
    lines: list[Line]


class Ticket(BaseModel):
    topic: Literal["billing", "delivery", "account", "other"]
    is_urgent: bool


class Meeting(BaseModel):
    day: datetime.date
    room: str
    attendees: int


class Expense(BaseModel):
    amount: float = Field(gt=0)
    currency: Literal["CNY", "USD", "EUR"]


def contact(name, phone=None, email=None):
    return Contact(name=name, phone=phone, email=email)


def order(order_id, **lines):
    return Order(
        order_id=order_id, lines=[Line(item=item, quantity=count) for item, count in lines.items()]
    )


def meeting(day, room, attendees):
    return Meeting(day=day, room=room, attendees=attendees)


ENGLISH = {
    "Please ring Dana Whitlock on 555-0142 about the lease.": contact("Dana Whitlock", "555-0142"),
    "Omar Reyes (omar@example.org) never answers his phone.": contact(
        "Omar Reyes", email="omar@example.org"
    ),
    "Order A-771: two lamps and a desk.": order("A-771", lamp=2, desk=1),
    "Make order 0042 a dozen pens, not ten.": order("0042", pen=12),
    "You charged my card twice. Fix it today!": Ticket(topic="billing", is_urgent=True),
    "No rush, but my parcel has not come yet.": Ticket(topic="delivery", is_urgent=False),
    "On 5 March 2027 the six of us meet in room 12B.": meeting("2027-03-05", "12B", 6),
    "The review moves from 2027-01-08 to 2027-01-11. Room 4, 15 people.": meeting(
        "2027-01-11", "4", 15
    ),
    "The taxi came to $23.50 with the tip.": Expense(amount=23.5, currency="USD"),
    "Hotel in Lyon: 1,240 euros.": Expense(amount=1240, currency="EUR"),
}
CHINESE = {
    "有事请找王丽，电话13800001234。": contact("王丽", "13800001234"),
    "赵强的邮箱是 zhao@example.org，他没留电话。": contact("赵强", email="zhao@example.org"),
    "订单 B-305：三把椅子，一张桌子。": order("B-305", 椅子=3, 桌子=1),
    "订单 0078 的键盘从五个改成二十个。": order("0078", 键盘=20),
    "我登录不上了，马上要交材料，十万火急！": Ticket(topic="account", is_urgent=True),
    "不着急，想问一下发票金额为什么多了两元。": Ticket(topic="billing", is_urgent=False),
    "2027年4月9日在301室开会，共八人参加。": meeting("2027-04-09", "301", 8),
    "评审会从2027年6月1日推迟到6月3日，A2室，十二人。": meeting("2027-06-03", "A2", 12),
    "午餐花了八十六块五。": Expense(amount=86.5, currency="CNY"),
    "机票一共1.2万美元。": Expense(amount=12000, currency="USD"),
}


def comparable(value):
    """Case, a plural and the word for a room make no difference."""
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(comparable, value))
    return value.lower().removeprefix("room ").rstrip("s室") if isinstance(value, str) else value


def main():
    spec = sys.argv[1] if sys.argv[1:] else "local:ibm-granite/granite-3.3-2b-instruct"
    agent = Agent(Model(spec, max_tokens=256))
    for language, request, cases in (
        ("en", "Extract the details: ", ENGLISH),
        ("zh", "请提取信息：", CHINESE),
    ):
        counts, start = Counter(), time.monotonic()
        for text, wanted in cases.items():
            result = agent.run(request + text, output=type(wanted))
            if result.output is None:
                verdict = "gave up"
            else:
                is_right = comparable(result.output.model_dump()) == comparable(wanted.model_dump())
                verdict = "right" if is_right else "valid but wrong"
            counts[verdict] += 1
            print(f"{verdict}: {text} {result.answer}", file=sys.stderr)
        print(f"{language}: {dict(counts)} in {time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    main()
