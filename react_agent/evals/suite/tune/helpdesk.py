"""A software help desk."""

import copy
from typing import Any, Literal

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]
Table = dict[str, Row]

DATA: dict[str, Table] = {
    "ticket": {
        "T-301": {
            "subject": "CSV export times out",
            "status": "open",
            "account_id": "A-17",
            "owner": "U-4",
        },
        "T-302": {
            "subject": "SSO login loop",
            "status": "open",
            "account_id": "A-52",
            "owner": None,
        },
        "T-305": {
            "subject": "Invoice logo is blurry",
            "status": "closed",
            "account_id": "A-17",
            "owner": "U-9",
        },
        "T-309": {
            "subject": "Webhook sent twice",
            "status": "open",
            "account_id": "A-88",
            "owner": "U-9",
        },
    },
    "account": {
        "A-17": {
            "company": "Larkfield Foods",
            "seats": 140,
            "usd_per_seat_month": 13,
            "contact": "Ruth Amsel",
        },
        "A-52": {
            "company": "Norvik Marine",
            "seats": 385,
            "usd_per_seat_month": 11,
            "contact": "Anders Moe",
        },
        "A-88": {
            "company": "Tessel Studio",
            "seats": 26,
            "usd_per_seat_month": 17,
            "contact": "Chloe Baptiste",
        },
    },
    "staff": {
        "U-4": {"name": "Dana Whitlock", "team": "reporting", "extension": 4417, "on_call": False},
        "U-6": {"name": "Yusuf Demir", "team": "identity", "extension": 4862, "on_call": True},
        "U-9": {"name": "Mei Tanaka", "team": "integrations", "extension": 4290, "on_call": False},
    },
}
_runs: dict[str, dict[str, Table]] = {}


def _data(context: ToolContext) -> dict[str, Table]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))


def _get(context: ToolContext, table: str, key: str) -> Row:
    if (row := _data(context)[table].get(key.strip().upper())) is None:
        raise ToolError(f"404: no such {table} id")
    return row


@tool(read_only=True)
def search_tickets(query: str, context: ToolContext) -> Row:
    """Find tickets by words in their subject."""
    rows = [{"ticket_id": k, "subject": t["subject"]} for k, t in _data(context)["ticket"].items()]
    hits = [t for t in rows if any(w in t["subject"].lower() for w in query.lower().split())]
    return {"query": query, "total": len(hits), "results": hits}


@tool(read_only=True)
def get_ticket(ticket_id: str, context: ToolContext) -> Row:
    """Get a ticket with its status, customer account and owner."""
    return {"ticket_id": ticket_id, **_get(context, "ticket", ticket_id), "channel": "email"}


@tool(read_only=True)
def get_account(account_id: str, context: ToolContext) -> Row:
    """Get a customer account: company, seats, price and contact."""
    return {"account_id": account_id, **_get(context, "account", account_id)}


@tool(read_only=True)
def list_staff(context: ToolContext) -> Row:
    """List the support staff with their teams, phone extensions and on-call status."""
    return {"staff": [{"staff_id": k, **s} for k, s in _data(context)["staff"].items()]}


@tool
def assign_ticket(ticket_id: str, staff_id: str, context: ToolContext) -> Row:
    """Make a staff member the owner of a ticket."""
    ticket, staff = _get(context, "ticket", ticket_id), _get(context, "staff", staff_id)
    if ticket["status"] == "closed":
        raise ToolError("409: closed tickets cannot be assigned")
    ticket["owner"] = staff_id.strip().upper()
    return {"ticket_id": ticket_id, **ticket, "owner_name": staff["name"]}


@tool
def add_comment(
    ticket_id: str, body: str, visibility: Literal["public", "internal"], context: ToolContext
) -> Row:
    """Comment on a ticket. Public comments are emailed to the customer."""
    comments = _get(context, "ticket", ticket_id).setdefault("comments", [])
    comments.append({"comment_id": 7100 + len(comments), "body": body, "visibility": visibility})
    return {"ticket_id": ticket_id, **comments[-1]}


@tool
def close_ticket(ticket_id: str, context: ToolContext) -> Row:
    """Close a ticket."""
    ticket = _get(context, "ticket", ticket_id)
    if ticket["status"] == "closed":
        raise ToolError("409: ticket is already closed")
    ticket["status"] = "closed"
    return {"ticket_id": ticket_id, **ticket}
