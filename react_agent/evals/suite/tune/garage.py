"""A garage's workshop and parts store."""

import copy
from datetime import date
from typing import Any, Literal

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]
Status = Literal["waiting", "in_progress", "ready", "collected"]

_VEHICLES = {
    "KT19RWD": {"model": "Ford Focus", "owner": "Steve Hallam"},
    "LM68ZPA": {"model": "Toyota Yaris", "owner": "Bernadette Cole"},
    "YD21HXC": {"model": "Skoda Octavia", "owner": "Kwame Asante"},
    "PN17VBE": {"model": "Honda Jazz", "owner": "Lucy Farrow"},
    "GF70TSO": {"model": "Nissan Qashqai", "owner": "Omar Siddiqui"},
}
_HISTORY = {
    "KT19RWD": [
        {"date": "2026-04-21", "work": "full service", "cost": 245},
        {"date": "2026-11-03", "work": "timing belt", "cost": 468},
        {"date": "2027-02-17", "work": "two tyres", "cost": 176},
        {"date": "2027-06-29", "work": "battery", "cost": 132},
    ],
    "PN17VBE": [
        {"date": "2026-08-12", "work": "MOT", "cost": 54},
        {"date": "2027-01-26", "work": "oil change", "cost": 79},
        {"date": "2027-08-09", "work": "MOT", "cost": 54},
    ],
}
_DATA = {
    "jobs": {
        job_id: dict(zip(("plate", "work", "mechanic", "status", "estimate"), row, strict=True))
        for job_id, *row in [
            ("J-5501", "LM68ZPA", "clutch", "Declan", "in_progress", 615),
            ("J-5502", "YD21HXC", "front brakes", "Marta", "in_progress", 284),
            ("J-5503", "GF70TSO", "exhaust", "Yusuf", "waiting", 347),
            ("J-5504", "KT19RWD", "air con regas", "Marta", "ready", 89),
        ]
    },
    "parts": {
        part_no: dict(zip(("name", "price", "in_stock", "on_order"), row, strict=True))
        for part_no, *row in [
            ("BP-210", "Brake pads", 38.5, 14, 0),
            ("OF-044", "Oil filter", 9.2, 37, 0),
            ("WB-600", "Wiper blades", 12.75, 3, 0),
            ("SP-118", "Spark plugs", 7.4, 52, 0),
            ("BT-096", "Battery", 104.0, 6, 0),
        ]
    },
    "bookings": {},
}
_TODAY = date(2027, 10, 15)
_runs: dict[str, dict[str, Any]] = {}


def _table(context: ToolContext, name: str) -> dict[Any, Row]:
    table: dict[Any, Row] = _runs.setdefault(context.run_id, copy.deepcopy(_DATA))[name]
    return table


def _row(context: ToolContext, name: str, key: str) -> Row:
    if (row := _table(context, name).get(key.strip().upper())) is None:
        raise ToolError(f"{key} was not found in {name}")
    return row


def _plate(text: str) -> str:
    if (plate := text.replace(" ", "").upper()) not in _VEHICLES:
        raise ToolError(f"No vehicle has the plate {text}")
    return plate


@tool(read_only=True)
def find_vehicles(query: str) -> Row:
    """Find customers' vehicles by owner, model or number plate."""
    wanted = query.replace(" ", "").lower()
    hits = [
        {"plate": plate, **each}
        for plate, each in _VEHICLES.items()
        if any(wanted in text.replace(" ", "").lower() for text in (plate, *each.values()))
    ]
    return {"vehicles": hits[:4], "more": len(hits) > 4}


@tool(read_only=True)
def service_history(plate: str) -> Row:
    """List the past work on a vehicle, with costs in pounds."""
    return {"history": _HISTORY.get(_plate(plate), [])}


@tool(read_only=True)
def list_jobs(context: ToolContext, plate: str | None = None) -> Row:
    """List the workshop's current jobs, for all vehicles or for one."""
    wanted = _plate(plate) if plate else None
    return {
        "jobs": [
            {"job_id": key, "plate": each["plate"], "status": each["status"]}
            for key, each in _table(context, "jobs").items()
            if wanted in (None, each["plate"])
        ]
    }


@tool(read_only=True)
def get_job(job_id: str, context: ToolContext) -> Row:
    """Get a job's work, mechanic, status and estimate in pounds."""
    return {"job_id": job_id.strip().upper(), **_row(context, "jobs", job_id)}


@tool(read_only=True)
def search_parts(query: str, context: ToolContext) -> Row:
    """Search parts by name or number, for their price in pounds and their stock."""
    wanted = query.strip().lower().removesuffix("s")
    hits = [
        {"part_no": key, **each}
        for key, each in _table(context, "parts").items()
        if wanted in f"{key} {each['name']}".lower()
    ]
    return {"parts": hits[:3], "more": len(hits) > 3}


@tool
def book_vehicle(
    plate: str,
    service: Literal["mot", "full_service", "oil_change", "diagnostics"],
    day: date,
    context: ToolContext,
) -> Row:
    """Book a vehicle in for a service on a day."""
    booking = {"plate": _plate(plate), "service": service, "day": str(day)}
    if day < _TODAY or day.isoweekday() == 7:
        raise ToolError("Bookings cannot be made in the past or on a Sunday")
    bookings = _table(context, "bookings")
    reference = f"B-{730 + len(bookings)}"
    bookings[reference] = booking
    return {"reference": reference, **booking}


@tool
def set_job_status(job_id: str, status: Status, context: ToolContext) -> Row:
    """Change the status of a job."""
    _row(context, "jobs", job_id)["status"] = status
    return {"job_id": job_id.strip().upper(), "status": status}


@tool
def order_part(part_no: str, quantity: int, context: ToolContext) -> Row:
    """Order more of a part from the supplier."""
    part = _row(context, "parts", part_no)
    if quantity < 1:
        raise ToolError("The quantity must be at least 1")
    part["on_order"] += quantity
    return {"part_no": part_no.strip().upper(), **part}
