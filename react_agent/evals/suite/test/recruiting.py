"""A company's open roles, candidates and interviews."""

import copy
import re
from datetime import date
from typing import Any, Literal

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

TODAY = "2027-01-18"
PAGE_SIZE = 4
ROLE_FIELDS = ("id", "title", "hiring_manager", "max_salary", "closes")
ROLES = [
    ("REQ-14", "Data Analyst", "Fiona Gallagher", 68000, "2027-02-12"),
    ("REQ-17", "Office Manager", "Hugo Lindqvist", 54500, "2027-01-29"),
    ("REQ-19", "Backend Engineer", "Sunita Rao", 97000, "2027-02-26"),
]
CANDIDATE_FIELDS = ("id", "name", "role_id", "stage", "test_score", "asking_salary")
CANDIDATES = [
    ("CAN-301", "Theo Brandt", "REQ-14", "screening", 71, 61000),
    ("CAN-302", "Amara Nwosu", "REQ-14", "interview", 88, 66500),
    ("CAN-303", "Lucy Ferrante", "REQ-14", "interview", 84, 63000),
    ("CAN-304", "Gareth Pugh", "REQ-17", "interview", 79, 52000),
    ("CAN-305", "Imogen Sayle", "REQ-19", "interview", 92, 94000),
    ("CAN-306", "Rafael Ortiz", "REQ-19", "screening", 67, 86500),
    ("CAN-307", "Yusuf Demir", "REQ-19", "offer", 81, 91000),
]
INTERVIEW_FIELDS = ("candidate", "date", "time", "room")
INTERVIEWS = [
    ("Lucy Ferrante", "2027-01-19", "14:30", "Birch"),
    ("Gareth Pugh", "2027-01-19", "09:45", "Cedar"),
    ("Imogen Sayle", "2027-01-19", "11:15", "Maple"),
    ("Amara Nwosu", "2027-01-21", "10:30", "Cedar"),
]
DATA: dict[str, list[Row]] = {
    "roles": [dict(zip(ROLE_FIELDS, row, strict=True)) for row in ROLES],
    "candidates": [dict(zip(CANDIDATE_FIELDS, row, strict=True)) for row in CANDIDATES],
    "interviews": [dict(zip(INTERVIEW_FIELDS, row, strict=True)) for row in INTERVIEWS],
}
_runs: dict[str, dict[str, list[Row]]] = {}


def _table(context: ToolContext, name: str) -> list[Row]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))[name]


def _get(context: ToolContext, name: str, key: str) -> Row:
    for row in _table(context, name):
        if row["id"] == key.strip().upper():
            return row
    raise ToolError(f"'{key}' is not an id in {name}")


def _day(text: str) -> str:
    try:
        return str(date.fromisoformat(text.strip()))
    except ValueError:
        raise ToolError("Expected a date as YYYY-MM-DD") from None


@tool(read_only=True)
def list_roles(context: ToolContext) -> list[Row]:
    """List the open roles and their closing dates."""
    return [
        {key: row[key] for key in ("id", "title", "closes")} for row in _table(context, "roles")
    ]


@tool(read_only=True)
def get_role(role_id: str, context: ToolContext) -> Row:
    """Get a role, with its hiring manager and top salary."""
    return dict(_get(context, "roles", role_id))


@tool(read_only=True)
def search_candidates(context: ToolContext, name: str = "", role_id: str | None = None) -> Row:
    """Search candidates by name, by the role they applied for, or both."""
    role = _get(context, "roles", role_id)["id"] if role_id else None
    hits = [
        {key: row[key] for key in ("id", "name", "role_id", "test_score")}
        for row in _table(context, "candidates")
        if name.strip().lower() in row["name"].lower() and role in (None, row["role_id"])
    ]
    return {"total": len(hits), "hits": hits[:PAGE_SIZE]}


@tool(read_only=True)
def get_candidate(candidate_id: str, context: ToolContext) -> Row:
    """Get a candidate, with their stage and asking salary."""
    return dict(_get(context, "candidates", candidate_id))


@tool(read_only=True)
def list_interviews(day: str, context: ToolContext) -> list[Row]:
    """List the interviews on a day (YYYY-MM-DD)."""
    return [dict(row) for row in _table(context, "interviews") if row["date"] == _day(day)]


@tool
def schedule_interview(candidate_id: str, day: str, time: str, context: ToolContext) -> Row:
    """Book a candidate's interview on a day (YYYY-MM-DD) at a 24-hour time (HH:MM)."""
    candidate = _get(context, "candidates", candidate_id)
    if not re.fullmatch(r"([01]\d|2[0-3]):[0-5]\d", time):
        raise ToolError("Expected a 24-hour time as HH:MM")
    if _day(day) < TODAY:
        raise ToolError("That day has passed")
    interview = {"candidate": candidate["name"], "date": _day(day), "time": time, "room": "Birch"}
    _table(context, "interviews").append(interview)
    return {"booked": True, **interview}


@tool
def set_stage(
    candidate_id: str,
    stage: Literal["screening", "interview", "offer", "rejected"],
    context: ToolContext,
) -> Row:
    """Move a candidate to another stage."""
    candidate = _get(context, "candidates", candidate_id)
    candidate["stage"] = stage
    return dict(candidate)
