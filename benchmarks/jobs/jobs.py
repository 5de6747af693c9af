"""The jobs, with the tools that every agent is given. It runs in the peers' environments too."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

REPORT = "report.md"  # in the agent's working folder
_random = random.Random(0)

_CUSTOMERS = ("Harbour Foods", "Lindqvist AB", "Jade River Trading", "Okafor & Sons", "Mira Labs")
_PRODUCTS = ("Desk lamp", "Office chair", "Monitor arm", "Paper, A4", "Cable tray", "Whiteboard")
_CITIES = ("Hangzhou", "Leeds", "Malmo", "Lagos", "Porto")
_TOPICS = ("solar", "wind", "tidal", "hydro", "biomass", "nuclear", "gas", "coal", "peat", "waste")
_SENTENCES = (
    "Operators in the north said that repairs had taken longer than they planned.",
    "The regulator is still consulting on how the cost of new lines should be shared.",
    "Several councils have asked for a clearer timetable before they grant more permits.",
    "Lenders remain cautious, although the terms on offer have eased since the spring.",
    "Training has not kept up with demand, and skilled crews are booked months ahead.",
    "Analysts disagree on whether the present contracts reward the right kind of supply.",
)


def _order(number: int) -> dict:
    items = [
        {"product": name, "quantity": _random.randint(1, 9), "price": _random.randint(5, 400)}
        for name in _random.sample(_PRODUCTS, _random.randint(1, 4))
    ]
    return {
        "id": f"A{number}",
        "customer": _random.choice(_CUSTOMERS),
        "status": _random.choice(("paid", "shipped", "open")),
        "total": sum(item["quantity"] * item["price"] for item in items),
        "placed": f"2026-{_random.randint(1, 12):02}-{_random.randint(1, 28):02}",
        "ship_to": f"{_random.randint(1, 200)} Station Road, {_random.choice(_CITIES)}",
        "items": items,
    }


def _page(topic: str) -> str:
    """About 900 tokens, with one figure somewhere in the middle."""
    sentences = _random.choices(_SENTENCES, k=60)
    fact = f"The region's {topic} plants produced {_FIGURES[topic]} GWh last year."
    sentences.insert(_random.randint(10, 50), fact)
    paragraphs = [" ".join(sentences[start : start + 6]) for start in range(0, len(sentences), 6)]
    return "\n".join([f"Survey of {topic}", *paragraphs, f"End of the survey of {topic}."])


_ORDERS = {order["id"]: order for order in map(_order, range(1000, 2500))}
_OVERDUE = "A2137"
_ORDERS[_OVERDUE]["status"] = "overdue"
_FORTY = _random.sample(sorted(_ORDERS), 40)
_FIGURES = dict(zip(_TOPICS, _random.sample(range(1000, 10_000), 10), strict=True))
_ADDRESSES = {topic: f"pages/{topic}-{_random.randint(100, 999)}" for topic in _TOPICS}
_PAGES = {_ADDRESSES[topic]: _page(topic) for topic in _TOPICS}


def get_order(order_id: str) -> dict:
    """Get an order, as a dict with id, customer, status, total, placed, ship_to and items.

    Args:
        order_id: The order's id.
    """
    return _ORDERS[order_id]


def list_orders() -> list:
    """List all orders, as dicts with id, customer, total and status (such as "overdue")."""
    fields = ("id", "customer", "status", "total")
    return [{name: order[name] for name in fields} for order in _ORDERS.values()]


def read_plan() -> str:
    """Read the plan of the report."""
    return f"Topics: {', '.join(_TOPICS)}."


def search(topic: str) -> str:
    """Get the address of the page on a topic.

    Args:
        topic: A topic of the plan.
    """
    return _ADDRESSES[topic]


def read_page(address: str) -> str:
    """Read a page.

    Args:
        address: What search gave.
    """
    return _PAGES[address]


def add_section(title: str, text: str) -> str:
    """Add a section to the report.

    Args:
        title: Its heading.
        text: Its text.
    """
    with Path(REPORT).open("a", encoding="utf-8") as report:
        report.write(f"## {title}\n{text}\n")
    return f"Added {title}."


READ_ONLY = (get_order, list_orders, read_plan, search, read_page)


def _report_is_right(answer: str, report: str) -> bool:
    sections = re.findall(r"^## (.+)\n(.+)$", report, re.MULTILINE)
    titles = [f"{topic} {part}" for topic in _TOPICS for part in ("findings", "outlook")]
    if sorted(title for title, _ in sections) != sorted([*titles, "ending"]):
        return False
    texts = dict(sections)
    return bool(answer) and all(
        f"{figure} GWh" in texts[f"{topic} findings"] and f"{topic} {figure}" in texts["ending"]
        for topic, figure in _FIGURES.items()
    )


def _is(wanted: object) -> Callable[[str, str], bool]:
    return lambda answer, report: answer == str(wanted)


@dataclass(frozen=True, kw_only=True)
class Job:
    question: str
    tools: tuple[Callable[..., object], ...]
    is_right: Callable[[str, str], bool]  # of the answer and the report's text
    context: int = 131_072  # tokens, which is enough to read the 1,500 records whole


JOBS = {
    "lookup": Job(
        question="What is the status of order A1017?",
        tools=(get_order,),
        is_right=_is(_ORDERS["A1017"]["status"]),
    ),
    "fan-out": Job(
        question=f"Add up the totals of these orders: {' '.join(_FORTY)}",
        tools=(get_order,),
        is_right=_is(sum(_ORDERS[each]["total"] for each in _FORTY)),
    ),
    "needle": Job(
        question="One order is overdue. What is its id?",
        tools=(list_orders,),
        is_right=_is(_OVERDUE),
    ),
    "report": Job(
        question=(
            "Write the report in the plan. For each topic, find its page, read it all, and add "
            'the sections "TOPIC findings" and "TOPIC outlook". Then add an "ending" that gives '
            "every topic's output."
        ),
        tools=(read_plan, search, read_page, add_section),
        is_right=_report_is_right,
        context=8192,
    ),
}
