"""A parcel depot."""

import copy
from datetime import date
from typing import Any

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]
Table = dict[str, Row]

DATA: dict[str, Table] = {
    "parcel": {
        "PX4410": {
            "recipient": "Hannah Leigh",
            "status": "at_depot",
            "kg": 3.4,
            "zone": "B",
            "shelf": "K17",
        },
        "PX4426": {
            "recipient": "Hannah Leigh",
            "status": "at_depot",
            "kg": 8.9,
            "zone": "B",
            "shelf": "F22",
        },
        "PX5083": {
            "recipient": "Omar Haddad",
            "status": "on_van",
            "kg": 1.2,
            "zone": "A",
            "route_id": "R-8",
        },
        "PX5197": {
            "recipient": "Greta Lund",
            "status": "at_depot",
            "kg": 14.6,
            "zone": "C",
            "shelf": "D41",
        },
        "PX6302": {
            "recipient": "Felix Adeyemi",
            "status": "on_van",
            "kg": 5.5,
            "zone": "C",
            "route_id": "R-3",
        },
    },
    "route": {
        "R-3": {
            "driver": "Bronwen Price",
            "van": "LT21 KXD",
            "stops": 64,
            "miles": 118,
            "due_back": "17:45",
        },
        "R-8": {
            "driver": "Stefan Kowal",
            "van": "BD70 WNE",
            "stops": 91,
            "miles": 43,
            "due_back": "16:20",
        },
    },
}
ARCHIVE = {
    "PX1875": {"status": "delivered", "delivered_on": "2026-01-12", "signed_by": "J. Whitcombe"}
}
RATES = {"A": (3.2, 0.6), "B": (4.5, 0.85), "C": (6.8, 1.25)}
_runs: dict[str, dict[str, Table]] = {}


def _data(context: ToolContext) -> dict[str, Table]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))


def _get(context: ToolContext, table: str, key: str) -> Row:
    if (row := _data(context)[table].get(key.strip().upper())) is None:
        raise ToolError(f"404: no such {table} id")
    return row


@tool(read_only=True)
def get_parcel(tracking_no: str, context: ToolContext) -> Row:
    """Get a parcel's status, weight, zone and location."""
    if tracking_no.strip().upper() in ARCHIVE:
        raise ToolError("410: this record has been archived")
    return {"tracking_no": tracking_no, **_get(context, "parcel", tracking_no)}


@tool(read_only=True)
def find_parcels(recipient: str, context: ToolContext) -> Row:
    """Find current parcels by the recipient's name."""
    rows = [(k, p["recipient"]) for k, p in _data(context)["parcel"].items()]
    hits = [
        {"tracking_no": k, "recipient": who} for k, who in rows if recipient.lower() in who.lower()
    ]
    return {"query": recipient, "total": len(hits), "results": hits}


@tool(read_only=True)
def get_archived_record(tracking_no: str) -> Row:
    """Get a record closed more than 30 days ago."""
    if (row := ARCHIVE.get(tracking_no.strip().upper())) is None:
        raise ToolError("404: not in the archive")
    return {"tracking_no": tracking_no, **row}


@tool(read_only=True)
def get_route(route_id: str, context: ToolContext) -> Row:
    """Get today's driver, van and schedule for a route."""
    return {"route_id": route_id, **_get(context, "route", route_id)}


@tool(read_only=True)
def list_rates() -> Row:
    """List shipping rates by zone. A parcel costs the base plus the rate per kg."""
    return {
        "currency": "GBP",
        "rates": [{"zone": z, "base": b, "per_kg": k} for z, (b, k) in RATES.items()],
    }


@tool
def schedule_delivery(tracking_no: str, day: date, context: ToolContext) -> Row:
    """Set the day (YYYY-MM-DD) on which a parcel is delivered."""
    parcel = _get(context, "parcel", tracking_no)
    if parcel["status"] != "at_depot":
        raise ToolError("409: only parcels at the depot can be scheduled")
    parcel["delivery_day"] = str(day)
    return {"tracking_no": tracking_no, **parcel}


@tool
def return_to_sender(tracking_no: str, reason: str, context: ToolContext) -> Row:
    """Send a parcel back to its sender."""
    parcel = _get(context, "parcel", tracking_no)
    if parcel["status"] != "at_depot":
        raise ToolError("409: only parcels at the depot can be returned")
    parcel.update(status="returning", return_reason=reason)
    return {"tracking_no": tracking_no, **parcel}
