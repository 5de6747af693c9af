"""A car hire firm's counter."""

import copy
from datetime import date
from typing import Any

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

CAR = ("plate", "model", "branch", "seats", "daily_rate", "odometer_km", "fuel")
CARS = [
    ("KD41", "Toyota Yaris", "Airport", 5, 38, 41260, "hybrid"),
    ("MP72", "Ford Galaxy", "Airport", 7, 79, 68915, "diesel"),
    ("RW58", "Skoda Octavia", "Harbour", 5, 54, 23480, "petrol"),
    ("TN36", "Nissan Leaf", "Harbour", 5, 47, 15730, "electric"),
]
RENTAL = (
    "rental_id",
    "driver",
    "plate",
    "pickup_date",
    "return_date",
    "status",
    "deposit",
    "remarks",
)
RENTALS: list[tuple[str, str, str, str, str, str, int, list[str]]] = [
    ("R-5107", "Imogen Farrow", "MP72", "2026-05-04", "2026-05-13", "on_road", 350, []),
    ("R-5122", "Tobias Okafor", "RW58", "2026-05-18", "2026-05-22", "reserved", 225, []),
    ("R-5139", "Marisol Vega", "KD41", "2026-05-06", "2026-05-11", "on_road", 140, []),
    ("R-5146", "Anders Holm", "TN36", "2026-06-02", "2026-06-08", "reserved", 185, []),
]
BRANCHES: list[Row] = [
    {
        "name": "Airport",
        "manager": "Lucinda Pratt",
        "opens": "05:30",
        "closes": "23:00",
        "key_drop": True,
    },
    {
        "name": "Harbour",
        "manager": "Desmond Achebe",
        "opens": "08:15",
        "closes": "18:45",
        "key_drop": False,
    },
]
DATA: dict[str, Row] = {r[0]: dict(zip(RENTAL, r, strict=True)) for r in RENTALS}
_runs: dict[str, dict[str, Row]] = {}


def _data(context: ToolContext) -> dict[str, Row]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))


def _rental(context: ToolContext, rental_id: str) -> Row:
    if rental_id.upper() not in _data(context):
        raise ToolError("404: no such rental")
    return _data(context)[rental_id.upper()]


@tool(read_only=True)
def search_fleet(query: str = "") -> list[Row]:
    """Cars by plate, model or branch; all of them if the query is empty. Rates are in euros."""
    return [
        dict(zip(CAR, c, strict=True)) for c in CARS if query.lower() in " ".join(c[:3]).lower()
    ]


@tool(read_only=True)
def get_branch(name: str) -> Row:
    """A branch's details."""
    for branch in BRANCHES:
        if branch["name"].lower() in name.lower() or name.lower() in branch["name"].lower():
            return branch
    raise ToolError("404: no such branch")


@tool(read_only=True)
def find_rentals(driver: str, context: ToolContext) -> list[Row]:
    """Find rentals by the driver's name."""
    found = [r for r in _data(context).values() if driver.lower() in r["driver"].lower()]
    return [{k: r[k] for k in ("rental_id", "driver", "pickup_date", "status")} for r in found]


@tool(read_only=True)
def get_rental(rental_id: str, context: ToolContext) -> Row:
    """A rental agreement in full."""
    return _rental(context, rental_id)


@tool
def extend_rental(rental_id: str, return_date: str, context: ToolContext) -> Row:
    """Move a rental's return to a later date (YYYY-MM-DD)."""
    rental = _rental(context, rental_id)
    try:
        day = date.fromisoformat(return_date).isoformat()
    except ValueError:
        raise ToolError("400: return_date must be YYYY-MM-DD") from None
    if rental["status"] == "cancelled" or day <= rental["return_date"]:
        raise ToolError("409: only a live rental can be extended, and only to a later date")
    rental["return_date"] = day
    return rental


@tool
def cancel_rental(rental_id: str, context: ToolContext) -> Row:
    """Cancel a rental and release its deposit."""
    rental = _rental(context, rental_id)
    if rental["status"] != "reserved":
        raise ToolError(f"409: a rental that is {rental['status']} cannot be cancelled")
    rental["status"] = "cancelled"
    return rental


@tool
def add_remark(rental_id: str, text: str, context: ToolContext) -> Row:
    """Add a remark for the counter staff to a rental."""
    rental = _rental(context, rental_id)
    rental["remarks"].append(text)
    return rental
