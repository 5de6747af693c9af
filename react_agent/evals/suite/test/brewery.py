"""A small brewery's trade sales."""

import copy
from datetime import date
from typing import Any

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

TODAY = date(2027, 3, 10)
PUB_FIELDS = ("pub_id", "name", "landlord", "town", "owes_gbp")
PUBS = [
    (51, "The Red Kite", "Maggie Doyle", "Ashcombe", 486.5),
    (52, "The Ferryman", "Tariq Aziz", "Saltney", 0),
    (53, "The Old Forge", "Bill Hartley", "Wexbury", 1274),
    (54, "The Plough", "Nina Castell", "Thornwick", 213),
]
BEER_FIELDS = ("beer_id", "name", "abv", "cask_gbp", "casks_in_stock")
BEERS = [
    (201, "Copper Fox", 4.2, 89, 46),
    (202, "Night Shift", 5.6, 104, 18),
    (203, "Hazy Meadow", 4.8, 97, 37),
    (204, "Tollgate Mild", 3.4, 78, 23),
]
ORDER_FIELDS = ("order_id", "pub_id", "beer_id", "casks", "delivery")
ORDERS = [
    (7301, 51, 201, 6, "2027-03-11"),
    (7302, 53, 203, 9, "2027-03-11"),
    (7303, 54, 204, 4, "2027-03-11"),
    (7304, 52, 202, 8, "2027-03-11"),
    (7305, 54, 202, 7, "2027-03-16"),
    (7306, 52, 201, 5, "2027-03-16"),
    (7307, 51, 203, 2, "2027-03-16"),
    (7308, 53, 204, 3, "2027-03-19"),
]
DATA: dict[str, dict[int, Row]] = {
    "pub": {row[0]: dict(zip(PUB_FIELDS, row, strict=True)) for row in PUBS},
    "beer": {row[0]: dict(zip(BEER_FIELDS, row, strict=True)) for row in BEERS},
    "order": {row[0]: dict(zip(ORDER_FIELDS, row, strict=True)) for row in ORDERS},
}
_runs: dict[str, dict[str, dict[int, Row]]] = {}


def _table(context: ToolContext, name: str) -> dict[int, Row]:
    return _runs.setdefault(context.run_id, copy.deepcopy(DATA))[name]


def _reply(data: Row | list[Row] | None) -> Row:
    return {"ok": data is not None, "data": copy.deepcopy(data)}


def _require(context: ToolContext, name: str, key: int) -> Row:
    if (row := _table(context, name).get(key)) is None:
        raise ToolError(f"unknown {name}_id {key}")
    return row


@tool(read_only=True)
def search_pubs(query: str, context: ToolContext) -> Row:
    """Search trade accounts by pub name or landlord."""
    hits = [
        {key: pub[key] for key in ("pub_id", "name", "landlord")}
        for pub in _table(context, "pub").values()
        if query.strip().lower() in f"{pub['name']} {pub['landlord']}".lower()
    ]
    return _reply(hits)


@tool(read_only=True)
def get_pub(pub_id: int, context: ToolContext) -> Row:
    """Get a pub's account, with its town and what it owes."""
    return _reply(_table(context, "pub").get(pub_id))


@tool(read_only=True)
def list_beers(context: ToolContext, name: str = "") -> Row:
    """List our beers with strength, cask price and stock, optionally filtered by name."""
    hits = [
        {
            "beer_id": beer["beer_id"],
            "name": beer["name"],
            "abv": beer["abv"],
            "gbp": beer["cask_gbp"],
            "stock": beer["casks_in_stock"],
        }
        for beer in _table(context, "beer").values()
        if name.strip().lower() in beer["name"].lower()
    ]
    return _reply(hits)


@tool(read_only=True)
def get_order(order_id: int, context: ToolContext) -> Row:
    """Get a cask order."""
    return _reply(_table(context, "order").get(order_id))


@tool(read_only=True)
def list_deliveries(day: date, context: ToolContext) -> Row:
    """List the orders going out on a day."""
    hits = [
        {key: order[key] for key in ("order_id", "pub_id", "beer_id", "casks")}
        for order in _table(context, "order").values()
        if order["delivery"] == str(day)
    ]
    return _reply(hits)


@tool
def place_order(pub_id: int, beer_id: int, casks: int, delivery: date, context: ToolContext) -> Row:
    """Order casks of a beer for a pub."""
    _require(context, "pub", pub_id)
    beer = _require(context, "beer", beer_id)
    if not 0 < casks <= beer["casks_in_stock"]:
        raise ToolError(f"casks must be from 1 to {beer['casks_in_stock']}")
    if delivery < TODAY:
        raise ToolError("delivery date is in the past")
    beer["casks_in_stock"] -= casks
    orders = _table(context, "order")
    order_id = max(orders) + 1
    values = (order_id, pub_id, beer_id, casks, str(delivery))
    orders[order_id] = dict(zip(ORDER_FIELDS, values, strict=True))
    return _reply(orders[order_id])


@tool
def record_payment(pub_id: int, amount_gbp: float, context: ToolContext) -> Row:
    """Record a payment received from a pub."""
    pub = _require(context, "pub", pub_id)
    if not 0 < amount_gbp <= pub["owes_gbp"]:
        raise ToolError("amount must be positive and no more than the pub owes")
    pub["owes_gbp"] = round(pub["owes_gbp"] - amount_gbp, 2)
    return _reply(pub)
