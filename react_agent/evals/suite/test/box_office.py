"""A small theatre's box office."""

import copy
from datetime import date
from typing import Any

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

PAGE_SIZE = 4
SHOW_FIELDS = ("show_id", "title", "director", "minutes", "ticket_gbp")
SHOWS = [
    (61, "The Salt Road", "Edith Varley", 135, 22.5),
    (62, "Paper Lanterns", "Kofi Mensah", 85, 16),
    (63, "Winter Orchard", "Lena Brodsky", 152, 27),
]
PERFORMANCE_FIELDS = ("performance_id", "show_id", "date", "time", "seats_left")
PERFORMANCES = [
    (811, 61, "2027-10-11", "19:30", 43),
    (812, 61, "2027-10-14", "19:30", 26),
    (813, 61, "2027-10-16", "14:00", 58),
    (821, 62, "2027-10-12", "18:45", 37),
    (822, 62, "2027-10-15", "18:45", 64),
    (823, 62, "2027-10-17", "15:00", 29),
    (831, 63, "2027-10-21", "19:15", 91),
    (832, 63, "2027-10-22", "19:15", 48),
    (833, 63, "2027-10-23", "19:15", 35),
]
BOOKING_FIELDS = ("booking_id", "name", "performance_id", "tickets")
BOOKINGS = [
    (9034, "Martin Oakes", 812, 2),
    (9035, "Sylvia Trent", 832, 6),
    (9036, "Danny Whelan", 821, 13),
    (9037, "Preeti Nair", 823, 4),
]
DATA: dict[str, dict[int, Row]] = {
    "show": {row[0]: dict(zip(SHOW_FIELDS, row, strict=True)) for row in SHOWS},
    "performance": {
        row[0]: dict(zip(PERFORMANCE_FIELDS, row, strict=True)) for row in PERFORMANCES
    },
    "booking": {row[0]: dict(zip(BOOKING_FIELDS, row, strict=True)) for row in BOOKINGS},
}
_runs: dict[str, dict[str, dict[int, Row]]] = {}


def _table(context: ToolContext, name: str) -> dict[int, Row]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))[name]


def _require(context: ToolContext, name: str, key: int) -> Row:
    if (row := _table(context, name).get(key)) is None:
        raise ToolError(f"{name} {key} not found")
    return row


@tool(read_only=True)
def search_shows(context: ToolContext, title: str = "") -> list[Row] | str:
    """Find this season's shows by title, with director, running time and ticket price."""
    shows = _table(context, "show").values()
    hits = [dict(show) for show in shows if title.strip().lower() in show["title"].lower()]
    return hits or "No shows found."


@tool(read_only=True)
def list_performances(
    show_id: int, context: ToolContext, day: date | None = None
) -> list[Row] | str:
    """List a show's coming performances and the seats left, optionally on one day."""
    hits = [
        {key: value for key, value in row.items() if key != "show_id"}
        for row in _table(context, "performance").values()
        if row["show_id"] == show_id and (day is None or row["date"] == str(day))
    ]
    return hits or "No performances found."


@tool(read_only=True)
def get_performance(performance_id: int, context: ToolContext) -> Row | str:
    """Get a performance's show, date, time and seats left."""
    row = _table(context, "performance").get(performance_id)
    return dict(row) if row else "Performance not found."


@tool(read_only=True)
def search_bookings(query: str, context: ToolContext) -> list[Row] | str:
    """Find bookings by customer name or booking number."""
    hits = [
        dict(row)
        for row in _table(context, "booking").values()
        if query.strip().lower() in f"{row['booking_id']} {row['name']}".lower()
    ]
    return hits[:PAGE_SIZE] or "No bookings found."


@tool
def book_tickets(performance_id: int, name: str, tickets: int, context: ToolContext) -> Row:
    """Book tickets for a performance in a customer's name."""
    performance = _require(context, "performance", performance_id)
    if not 0 < tickets <= performance["seats_left"]:
        raise ToolError(f"tickets must be from 1 to {performance['seats_left']}")
    performance["seats_left"] -= tickets
    bookings = _table(context, "booking")
    booking_id = max([*bookings, BOOKINGS[-1][0]]) + 1
    values = (booking_id, name, performance_id, tickets)
    bookings[booking_id] = dict(zip(BOOKING_FIELDS, values, strict=True))
    return dict(bookings[booking_id])


@tool
def cancel_booking(booking_id: int, context: ToolContext) -> Row:
    """Cancel a booking and refund it."""
    booking = _require(context, "booking", booking_id)
    performance = _require(context, "performance", booking["performance_id"])
    performance["seats_left"] += booking["tickets"]
    del _table(context, "booking")[booking_id]
    price = _require(context, "show", performance["show_id"])["ticket_gbp"]
    return {"booking_id": booking_id, "status": "cancelled", "refund": price * booking["tickets"]}
