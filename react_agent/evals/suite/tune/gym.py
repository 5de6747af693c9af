"""A gym's memberships."""

import copy
from datetime import date
from typing import Any, Literal

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]
Table = dict[str, Row]

DATA: dict[str, Table] = {
    "member": {
        "M-2041": {
            "name": "Priya Raman",
            "plan": "plus",
            "renews": "2026-04-17",
            "owed": 0,
            "locker": 58,
        },
        "M-2177": {
            "name": "Tom Okafor",
            "plan": "basic",
            "renews": "2026-04-03",
            "owed": 64.5,
            "locker": 12,
        },
        "M-2318": {
            "name": "Elena Voss",
            "plan": "premium",
            "renews": "2026-04-22",
            "owed": 0,
            "locker": 93,
        },
        "M-2460": {
            "name": "Marcus Bell",
            "plan": "basic",
            "renews": "2026-04-09",
            "owed": 0,
            "locker": 27,
        },
    },
    "class": {
        "C-71": {
            "title": "Spin",
            "date": "2026-03-16",
            "time": "18:30",
            "coach": "Ingrid",
            "vacancies": 6,
        },
        "C-72": {
            "title": "Yoga",
            "date": "2026-03-16",
            "time": "07:15",
            "coach": "Mateo",
            "vacancies": 0,
        },
        "C-75": {
            "title": "Spin",
            "date": "2026-03-18",
            "time": "19:00",
            "coach": "Callum",
            "vacancies": 11,
        },
        "C-76": {
            "title": "Pilates",
            "date": "2026-03-18",
            "time": "12:15",
            "coach": "Noor",
            "vacancies": 4,
        },
    },
}
PLANS: list[Row] = [
    {
        "plan": "basic",
        "monthly_usd": 29.5,
        "joining_fee_usd": 45,
        "includes": ["gym floor", "classes"],
    },
    {
        "plan": "plus",
        "monthly_usd": 47,
        "joining_fee_usd": 35,
        "includes": ["gym floor", "classes", "pool"],
    },
    {
        "plan": "premium",
        "monthly_usd": 78,
        "joining_fee_usd": 0,
        "includes": ["all of plus", "sauna"],
    },
]
_runs: dict[str, dict[str, Table]] = {}


def _data(context: ToolContext) -> dict[str, Table]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))


def _get(context: ToolContext, table: str, key: str) -> Row:
    if (row := _data(context)[table].get(key.strip().upper())) is None:
        raise ToolError(f"404: no such {table} id")
    return row


@tool(read_only=True)
def search_members(name: str, context: ToolContext) -> Row:
    """Find members by name."""
    rows = _data(context)["member"].items()
    hits = [
        {"member_id": k, "name": m["name"]}
        for k, m in rows
        if name.strip().lower() in m["name"].lower()
    ]
    return {"query": name, "total": len(hits), "page": 1, "results": hits}


@tool(read_only=True)
def get_member(member_id: str, context: ToolContext) -> Row:
    """Get a member's account: plan, renewal, amount owed and locker."""
    return {"member_id": member_id, **_get(context, "member", member_id), "currency": "USD"}


@tool(read_only=True)
def list_plans() -> Row:
    """List the membership plans with their prices and what they include."""
    return {"plans": PLANS}


@tool(read_only=True)
def list_classes(day: date, context: ToolContext) -> Row:
    """List the classes on a day (YYYY-MM-DD)."""
    rows = _data(context)["class"].items()
    return {"classes": [{"class_id": k, **c} for k, c in rows if c["date"] == str(day)]}


@tool
def book_class(member_id: str, class_id: str, context: ToolContext) -> Row:
    """Book a member into a class."""
    member, session = _get(context, "member", member_id), _get(context, "class", class_id)
    if not session["vacancies"]:
        raise ToolError("409: class is full")
    session["vacancies"] -= 1
    return {"status": "booked", "member": member["name"], "class_id": class_id, **session}


@tool
def change_plan(
    member_id: str, plan: Literal["basic", "plus", "premium"], context: ToolContext
) -> Row:
    """Move a member to another plan."""
    member = _get(context, "member", member_id)
    if member["owed"]:
        raise ToolError("403: the plan cannot be changed while the account has an unpaid balance")
    member["plan"] = plan
    return {"member_id": member_id, **member}


@tool
def freeze_membership(member_id: str, until: date, context: ToolContext) -> Row:
    """Freeze a membership from today until a date (YYYY-MM-DD)."""
    member = _get(context, "member", member_id)
    member["frozen_until"] = str(until)
    return {"member_id": member_id, **member}
