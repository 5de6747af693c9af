"""A hotel's front desk."""

import copy
from datetime import date
from typing import Any, Literal

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

_BOOKINGS = [
    dict(zip(("id", "guest", "room", "check_in", "check_out", "status"), row, strict=True))
    for row in [
        (1041, "Margaret Ellison", 204, "2027-03-09", "2027-03-13", "in_house"),
        (1042, "Daniel Okoro", 311, "2027-03-10", "2027-03-14", "in_house"),
        (1043, "Sofia Marchetti", 108, "2027-03-12", "2027-03-15", "confirmed"),
        (1044, "Henrik Lund", 402, "2027-03-12", "2027-03-18", "confirmed"),
        (1045, "Aisha Rahman", 215, "2027-03-12", "2027-03-14", "confirmed"),
        (1046, "Tobias Wren", 306, "2027-03-12", "2027-03-16", "confirmed"),
        (1047, "Chloe Baptiste", 204, "2027-03-16", "2027-03-19", "confirmed"),
    ]
]
_ROOMS = [
    {"number": 108, "type": "single", "nightly_rate": 92, "view": "courtyard"},
    {"number": 204, "type": "double", "nightly_rate": 128, "view": "street"},
    {"number": 215, "type": "twin", "nightly_rate": 119, "view": "garden"},
    {"number": 306, "type": "double", "nightly_rate": 134, "view": "garden"},
    {"number": 311, "type": "double", "nightly_rate": 146, "view": "river"},
    {"number": 402, "type": "suite", "nightly_rate": 237, "view": "river"},
]
_EXTRAS = {
    1041: [
        {"date": "2027-03-09", "category": "restaurant", "amount": 46.5},
        {"date": "2027-03-10", "category": "spa", "amount": 85.0},
        {"date": "2027-03-10", "category": "minibar", "amount": 12.25},
        {"date": "2027-03-11", "category": "parking", "amount": 24.0},
    ],
    1042: [
        {"date": "2027-03-10", "category": "parking", "amount": 24.0},
        {"date": "2027-03-10", "category": "restaurant", "amount": 61.0},
        {"date": "2027-03-11", "category": "minibar", "amount": 7.5},
    ],
}
_TODAY = date(2027, 3, 11)
_runs: dict[str, Row] = {}


def _data(context: ToolContext) -> Row:
    fresh = {"bookings": _BOOKINGS, "extras": _EXTRAS}
    return _runs.setdefault(context.run_id, copy.deepcopy(fresh))


def _booking(context: ToolContext, booking_id: int) -> Row:
    bookings: list[Row] = _data(context)["bookings"]
    for booking in bookings:
        if booking["id"] == booking_id:
            return booking
    raise ToolError(f"Booking {booking_id} does not exist")


def _nights(booking: Row) -> int:
    return (date.fromisoformat(booking["check_out"]) - date.fromisoformat(booking["check_in"])).days


@tool(read_only=True)
def search_bookings(guest: str, context: ToolContext) -> list[Row]:
    """Find bookings by the guest's name."""
    return [
        {"id": each["id"], "guest": each["guest"], "status": each["status"]}
        for each in _data(context)["bookings"]
        if guest.strip().lower() in each["guest"].lower()
    ][:5]


@tool(read_only=True)
def get_booking(booking_id: int, context: ToolContext) -> Row:
    """Get a booking's guest, room, dates and status."""
    return dict(_booking(context, booking_id))


@tool(read_only=True)
def list_arrivals(day: date, context: ToolContext) -> list[Row]:
    """List the bookings that check in on a day."""
    return [
        {"id": each["id"], "guest": each["guest"], "nights": _nights(each)}
        for each in _data(context)["bookings"]
        if each["check_in"] == str(day) and each["status"] != "cancelled"
    ]


@tool(read_only=True)
def get_room(number: int) -> Row:
    """Get a room's type, nightly rate in euros and view."""
    for room in _ROOMS:
        if room["number"] == number:
            return dict(room)
    raise ToolError(f"Room {number} does not exist")


@tool(read_only=True)
def list_extras(booking_id: int, context: ToolContext) -> list[Row]:
    """List the extras charged to a booking, in euros."""
    _booking(context, booking_id)
    return list(_data(context)["extras"].get(booking_id, []))


@tool
def add_extra(
    booking_id: int,
    category: Literal["restaurant", "minibar", "spa", "laundry", "parking"],
    amount: float,
    context: ToolContext,
) -> Row:
    """Charge an extra to a booking, in euros."""
    if _booking(context, booking_id)["status"] != "in_house":
        raise ToolError("Extras can only be charged to a guest who has checked in")
    if amount <= 0:
        raise ToolError("The amount must be above zero")
    extra = {"date": str(_TODAY), "category": category, "amount": amount}
    _data(context)["extras"].setdefault(booking_id, []).append(extra)
    return {"booking_id": booking_id, **extra}


@tool
def change_check_out(booking_id: int, check_out: date, context: ToolContext) -> Row:
    """Move a booking's check-out date."""
    booking = _booking(context, booking_id)
    if check_out < _TODAY or str(check_out) <= booking["check_in"]:
        raise ToolError("Check-out must be after check-in, and not in the past")
    for other in _data(context)["bookings"]:
        is_rival = other["room"] == booking["room"] and other["status"] != "cancelled"
        if is_rival and booking["check_in"] < other["check_in"] < str(check_out):
            raise ToolError(f"Room {booking['room']} is taken from {other['check_in']}")
    booking["check_out"] = str(check_out)
    return dict(booking)


@tool
def cancel_booking(booking_id: int, context: ToolContext) -> Row:
    """Cancel a booking that has not checked in."""
    booking = _booking(context, booking_id)
    if booking["status"] != "confirmed":
        raise ToolError(f"A booking that is {booking['status']} cannot be cancelled")
    booking["status"] = "cancelled"
    return dict(booking)
