"""A dairy farm's herd records."""

import copy
from typing import Any

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

COW = ("tag", "name", "breed", "born", "weight_kg", "paddock_id", "status")
COWS = [
    ("C-204", "Bramble", "Jersey", "2020-03-14", 428, "P1", "milking"),
    ("C-217", "Juniper", "Holstein", "2019-09-02", 672, "P2", "milking"),
    ("C-233", "Marigold", "Ayrshire", "2021-01-27", 545, "P2", "milking"),
    ("C-248", "Pepper", "Guernsey", "2022-06-19", 491, "P3", "quarantine"),
    ("C-251", "Tansy", "Friesian", "2021-11-08", 603, "P1", "milking"),
]
PADDOCKS = [("P1", "Brook Field", 4.6), ("P2", "Long Meadow", 7.3), ("P3", "Orchard Pen", 0.8)]
LITRES = {
    "C-204": [19, 22, 17],
    "C-217": [34, 31, 36],
    "C-233": [26, 24, 29],
    "C-251": [28, 33, 27],
}
DAYS = ["2026-04-06", "2026-04-07", "2026-04-08"]
SOLD: list[Row] = [
    {
        "tag": "C-162",
        "name": "Hazel",
        "buyer": "Thornbury Farm",
        "price_gbp": 1385,
        "date": "2026-01-16",
    },
    {
        "tag": "C-179",
        "name": "Dolly",
        "buyer": "Wexcombe Estate",
        "price_gbp": 1640,
        "date": "2026-02-23",
    },
]
DATA: dict[str, Row] = {c[0]: dict(zip(COW, c, strict=True)) for c in COWS}
_runs: dict[str, dict[str, Row]] = {}


def _data(context: ToolContext) -> dict[str, Row]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))


def _cow(context: ToolContext, tag: str) -> Row:
    if tag.upper() not in _data(context):
        raise ToolError("404: no such tag in the current herd")
    return _data(context)[tag.upper()]


@tool(read_only=True)
def find_cow(query: str, context: ToolContext) -> list[Row]:
    """Find a cow in the herd by name or ear tag."""
    found = [
        c for c in _data(context).values() if query.lower() in f"{c['name']} {c['tag']}".lower()
    ]
    if not found:
        raise ToolError("404: not in the current herd; the animal may have been sold")
    return found


@tool(read_only=True)
def milk_yields(tag: str, context: ToolContext) -> Row:
    """A cow's daily litres on the last three recorded days, by ear tag."""
    tag = _cow(context, tag)["tag"]
    days = zip(DAYS, LITRES.get(tag, []), strict=False)
    return {"tag": tag, "days": [{"date": day, "litres": litres} for day, litres in days]}


@tool(read_only=True)
def list_paddocks(context: ToolContext) -> list[Row]:
    """All paddocks, with their ids, areas and head counts."""
    used = [c["paddock_id"] for c in _data(context).values()]
    return [
        {"paddock_id": i, "name": n, "hectares": h, "head": used.count(i)} for i, n, h in PADDOCKS
    ]


@tool(read_only=True)
def list_sales() -> list[Row]:
    """Animals sold this year."""
    return SOLD


@tool
def move_cow(tag: str, paddock_id: str, context: ToolContext) -> Row:
    """Move a cow to another paddock."""
    cow = _cow(context, tag)
    if paddock_id.upper() not in [p[0] for p in PADDOCKS]:
        raise ToolError("404: no such paddock id")
    if cow["status"] == "quarantine":
        raise ToolError("403: a cow in quarantine cannot be moved until the vet clears her")
    cow["paddock_id"] = paddock_id.upper()
    return cow


@tool
def record_weight(tag: str, weight_kg: int, context: ToolContext) -> Row:
    """Record a new weight for a cow."""
    cow = _cow(context, tag)
    if weight_kg <= 0:
        raise ToolError("400: weight_kg must be positive")
    cow["weight_kg"] = weight_kg
    return cow
