"""A company's staff expense claims."""

import copy
from datetime import date
from typing import Any, Literal

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]
Category = Literal["meals", "taxi", "airfare", "supplies"]

TODAY = date(2027, 2, 23)
EMPLOYEE_FIELDS = ("id", "name", "team", "manager_id", "extension")
EMPLOYEES = [
    (110, "Lorraine Whitaker", "Executive", None, 4401),
    (114, "Victor Osei", "Sales", 110, 4468),
    (127, "Benjamin Cho", "Sales", 114, 4532),
    (133, "Alicia Romero", "Design", 110, 4579),
    (141, "Katherine Dunn", "Design", 133, 4615),
]
CLAIM_FIELDS = ("id", "employee_id", "category", "usd", "spent_on", "status")
CLAIMS = [
    (5501, 127, "airfare", 412.6, "2027-02-02", "approved"),
    (5502, 127, "meals", 58.25, "2027-02-09", "pending"),
    (5503, 141, "supplies", 86.4, "2027-01-28", "approved"),
    (5504, 127, "taxi", 36.5, "2027-02-11", "pending"),
    (5505, 114, "meals", 163, "2027-02-16", "pending"),
    (5506, 141, "taxi", 27.8, "2027-02-17", "pending"),
    (5507, 127, "supplies", 19, "2027-02-18", "pending"),
    (5508, 141, "airfare", 338, "2027-02-12", "approved"),
    (5509, 141, "meals", 44.1, "2027-02-19", "approved"),
]
POLICIES: dict[str, Row] = {
    "meals": {"limit_usd": 75, "submit_within_days": 30},
    "taxi": {"limit_usd": 95, "submit_within_days": 30},
    "airfare": {"limit_usd": 850, "submit_within_days": 45},
    "supplies": {"limit_usd": 140, "submit_within_days": 60},
}
STAFF: dict[int, Row] = {row[0]: dict(zip(EMPLOYEE_FIELDS, row, strict=True)) for row in EMPLOYEES}
DATA: dict[int, Row] = {row[0]: dict(zip(CLAIM_FIELDS, row, strict=True)) for row in CLAIMS}
_runs: dict[str, dict[int, Row]] = {}


def _claims(context: ToolContext) -> dict[int, Row]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))


def _get(table: dict[int, Row], name: str, key: int) -> Row:
    if key not in table:
        raise ToolError(f"404 Not Found: {name} {key}")
    return table[key]


@tool(read_only=True)
def find_employees(name: str) -> Row:
    """Find employees by name."""
    hits = [
        {key: row[key] for key in ("id", "name", "team")}
        for row in STAFF.values()
        if name.strip().lower() in row["name"].lower()
    ]
    return {"count": len(hits), "results": hits}


@tool(read_only=True)
def get_employee(employee_id: int) -> Row:
    """Get an employee's team, manager and phone extension."""
    return dict(_get(STAFF, "employee", employee_id))


@tool(read_only=True)
def list_claims(
    employee_id: int, context: ToolContext, status: Literal["pending", "approved"] | None = None
) -> Row:
    """List an employee's expense claims, optionally only those with one status."""
    _get(STAFF, "employee", employee_id)
    hits = [
        {key: row[key] for key in ("id", "category", "usd", "status")}
        for row in _claims(context).values()
        if row["employee_id"] == employee_id and status in (None, row["status"])
    ]
    return {"count": len(hits), "results": hits}


@tool(read_only=True)
def get_claim(claim_id: int, context: ToolContext) -> Row:
    """Get an expense claim."""
    return dict(_get(_claims(context), "claim", claim_id))


@tool(read_only=True)
def get_policy(category: Category) -> Row:
    """Get the per-claim limit and the submission deadline for a category."""
    return {"category": category, **POLICIES[category]}


@tool
def submit_claim(
    employee_id: int, category: Category, amount_cents: int, spent_on: date, context: ToolContext
) -> Row:
    """Submit an expense claim for an employee. The amount is in US cents."""
    _get(STAFF, "employee", employee_id)
    if amount_cents < 1 or spent_on > TODAY:
        raise ToolError("422: the amount must be positive and the date not in the future")
    claims = _claims(context)
    claim_id = max(claims) + 1
    values = (claim_id, employee_id, category, amount_cents / 100, str(spent_on), "pending")
    claims[claim_id] = dict(zip(CLAIM_FIELDS, values, strict=True))
    return dict(claims[claim_id])


@tool
def approve_claim(claim_id: int, context: ToolContext) -> Row:
    """Approve a pending claim for payment."""
    claim = _get(_claims(context), "claim", claim_id)
    limit = POLICIES[claim["category"]]["limit_usd"]
    if claim["status"] != "pending":
        raise ToolError("409: the claim is already approved")
    if claim["usd"] > limit:
        raise ToolError(f"403: over the ${limit} limit; only Finance can approve this claim")
    claim["status"] = "approved"
    return dict(claim)
