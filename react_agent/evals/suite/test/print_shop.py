"""A print shop's customers and jobs."""

import copy
from datetime import date
from typing import Any, Literal

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]
Product = Literal["flyers", "menus", "posters", "brochures", "stickers"]

TODAY = date(2027, 4, 15)
CUSTOMER_FIELDS = ("id", "name", "company", "phone", "discount_pct")
CUSTOMERS = [
    (31, "Deborah Finch", "Finch Florals", "07700 900412", 5),
    (32, "Samir Haddad", "Olive Tree Deli", "07700 900873", 8),
    (33, "Joanna Pryce", "Pryce Legal", "07700 900256", 17),
    (34, "Callum Reid", "Northside Runners", "07700 900639", 0),
]
JOB_FIELDS = ("id", "customer_id", "product", "due", "status", "price")
JOBS = [
    (1041, 32, "menus", "2027-04-16", "printing", 184),
    (1042, 31, "flyers", "2027-04-21", "queued", 96.5),
    (1043, 33, "letterheads", "2027-04-19", "proofing", 143),
    (1044, 32, "posters", "2027-04-27", "queued", 67.5),
    (1045, 34, "banners", "2027-04-23", "queued", 312),
    (1046, 33, "brochures", "2027-04-26", "queued", 427),
    (1047, 32, "stickers", "2027-04-22", "proofing", 49),
    (1048, 33, "envelopes", "2027-04-20", "queued", 81),
    (1049, 33, "folders", "2027-04-28", "queued", 398),
]
SETUP_FEE = 18
UNIT_PRICES = {"flyers": 0.11, "menus": 0.62, "posters": 1.65, "brochures": 0.94, "stickers": 0.2}
DATA: dict[str, list[Row]] = {
    "customer": [dict(zip(CUSTOMER_FIELDS, row, strict=True)) for row in CUSTOMERS],
    "job": [dict(zip(JOB_FIELDS, row, strict=True)) for row in JOBS],
}
_runs: dict[str, dict[str, list[Row]]] = {}


def _table(context: ToolContext, name: str) -> list[Row]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))[name]


def _get(context: ToolContext, name: str, key: int) -> Row:
    for row in _table(context, name):
        if row["id"] == key:
            return row
    raise ToolError(f"No {name} with id {key}")


@tool(read_only=True)
def search_customers(query: str, context: ToolContext) -> list[Row]:
    """Search customers by contact name or company."""
    return [
        {key: row[key] for key in ("id", "name", "company")}
        for row in _table(context, "customer")
        if query.strip().lower() in f"{row['name']} {row['company']}".lower()
    ]


@tool(read_only=True)
def get_customer(customer_id: int, context: ToolContext) -> Row:
    """Get a customer's phone number and discount."""
    return dict(_get(context, "customer", customer_id))


@tool(read_only=True)
def list_jobs(customer_id: int, context: ToolContext) -> list[Row]:
    """List a customer's open print jobs."""
    _get(context, "customer", customer_id)
    return [
        {key: row[key] for key in ("id", "product", "due", "price")}
        for row in _table(context, "job")
        if row["customer_id"] == customer_id
    ]


@tool(read_only=True)
def get_job(job_id: int, context: ToolContext) -> Row:
    """Get a print job, with its customer, due date and status."""
    return dict(_get(context, "job", job_id))


@tool(read_only=True)
def get_quote(product: Product, quantity: int) -> Row:
    """Price a print run in pounds, setup included."""
    if quantity < 1:
        raise ToolError("The quantity must be at least 1")
    price = round(SETUP_FEE + UNIT_PRICES[product] * quantity, 2)
    return {"product": product, "quantity": quantity, "price": price}


@tool
def reschedule_job(job_id: int, due: date, context: ToolContext) -> Row:
    """Change a job's due date."""
    job = _get(context, "job", job_id)
    if due < TODAY:
        raise ToolError("The due date is in the past")
    job["due"] = str(due)
    return dict(job)


@tool
def cancel_job(job_id: int, context: ToolContext) -> Row:
    """Cancel a print job."""
    job = _get(context, "job", job_id)
    if job["status"] == "printing":
        raise ToolError(f"Job {job_id} is already on the press and cannot be cancelled")
    _table(context, "job").remove(job)
    return {**job, "status": "cancelled"}
