"""A removals firm's moves, crews and vans."""

import copy
from datetime import date
from typing import Any, Literal

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

TODAY = "2027-05-21"
PAGE_SIZE = 4
MOVE_FIELDS = ("move_id", "customer", "date", "destination", "crew_id", "volume_m3")
MOVES = [
    ("MV-208", "Harriet Lowe", "2027-05-22", "Ludlow", "CR-A", 23),
    ("MV-211", "Dev Chaudhry", "2027-05-22", "Kendal", "CR-B", 34),
    ("MV-214", "Ruth Abara", "2027-05-22", "Frome", "CR-C", 16),
    ("MV-217", "Peter Novak", "2027-05-27", "Whitby", "CR-B", 29),
    ("MV-220", "Gemma Ashby", "2027-05-28", "Hexham", "CR-C", 14),
    ("MV-223", "Colin Marsh", "2027-06-03", "Truro", "CR-A", 18),
]
CREWS: dict[str, Row] = {
    "CR-A": {"leader": "Wes Tully", "phone": "07700 900318", "van_id": "VN-4"},
    "CR-B": {"leader": "Marta Kowal", "phone": "07700 900745", "van_id": "VN-7"},
    "CR-C": {"leader": "Owen Baptiste", "phone": "07700 900561", "van_id": "VN-9"},
}
VANS: dict[str, Row] = {
    "VN-4": {"registration": "KT24 HLM", "capacity_m3": 26, "mot_due": "2027-09-14"},
    "VN-7": {"registration": "YD73 RWP", "capacity_m3": 42, "mot_due": "2027-07-19"},
    "VN-9": {"registration": "BN25 XCE", "capacity_m3": 19, "mot_due": "2028-02-08"},
}
BOX_PRICES = {"small": 1.4, "large": 2.6, "wardrobe": 9.5}
DATA: dict[str, Row] = {row[0]: dict(zip(MOVE_FIELDS, row, strict=True)) for row in MOVES}
_runs: dict[str, dict[str, Row]] = {}


def _moves(context: ToolContext) -> dict[str, Row]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))


def _found(table: dict[str, Row], name: str, key: str) -> Row:
    key = key.strip().upper()
    return {name: key, **table[key]} if key in table else {"message": f"{key} not found"}


def _page(rows: list[Row], *fields: str) -> Row:
    items = [{key: row[key] for key in fields} for row in rows[:PAGE_SIZE]]
    return {"total": len(rows), "items": items}


def _day(text: str) -> str:
    try:
        return str(date.fromisoformat(text.strip()))
    except ValueError:
        raise ToolError("Dates must be YYYY-MM-DD") from None


def _move(context: ToolContext, move_id: str) -> Row:
    if (move := _moves(context).get(move_id.strip().upper())) is None:
        raise ToolError(f"{move_id} not found")
    return move


@tool(read_only=True)
def search_moves(customer: str, context: ToolContext) -> Row:
    """Find booked moves by customer name."""
    wanted = customer.strip().lower()
    rows = [row for row in _moves(context).values() if wanted in row["customer"].lower()]
    return _page(rows, "move_id", "customer", "date")


@tool(read_only=True)
def list_moves(day: str, context: ToolContext) -> Row:
    """List the moves on a day (YYYY-MM-DD), with their volumes."""
    rows = [row for row in _moves(context).values() if row["date"] == _day(day)]
    return _page(rows, "move_id", "customer", "volume_m3")


@tool(read_only=True)
def get_move(move_id: str, context: ToolContext) -> Row:
    """Get a move's date, destination, crew and volume."""
    return _found(_moves(context), "move_id", move_id)


@tool(read_only=True)
def get_crew(crew_id: str) -> Row:
    """Get a crew's leader, phone number and van."""
    return _found(CREWS, "crew_id", crew_id)


@tool(read_only=True)
def get_van(van_id: str) -> Row:
    """Get a van's registration, capacity and MOT date."""
    return _found(VANS, "van_id", van_id)


@tool
def reschedule_move(move_id: str, new_date: str, context: ToolContext) -> Row:
    """Put a move on another day (YYYY-MM-DD)."""
    move = _move(context, move_id)
    if _day(new_date) < TODAY:
        raise ToolError("That date has passed")
    move["date"] = _day(new_date)
    return dict(move)


@tool
def send_boxes(
    move_id: str, size: Literal["small", "large", "wardrobe"], count: int, context: ToolContext
) -> Row:
    """Send packing boxes to the customer of a move."""
    move = _move(context, move_id)
    if count < 1:
        raise ToolError("count must be at least 1")
    charge = round(BOX_PRICES[size] * count, 2)
    return {"sent_to": move["customer"], "size": size, "count": count, "charge_gbp": charge}
