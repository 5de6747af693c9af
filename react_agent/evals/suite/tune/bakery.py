"""A bakery's wholesale orders."""

import copy
from datetime import date
from typing import Any

from react_agent import ToolContext, ToolError, tool

Row = dict[str, Any]

_CUSTOMERS: dict[int, Row] = {
    31: {"name": "Juniper Cafe", "contact": "Nadia Petrov", "phone": "555-0142", "owed": 312.4},
    32: {"name": "Harbour Deli", "contact": "Gus Whitlock", "phone": "555-0177", "owed": 88.0},
    33: {"name": "The Red Kettle", "contact": "Imogen Shaw", "phone": "555-0119", "owed": 0.0},
    34: {"name": "Alder Bistro", "contact": "Rafael Ortiz", "phone": "555-0163", "owed": 547.9},
}
_PRODUCTS: dict[str, Row] = {
    "SRD": {"name": "Sourdough loaf", "unit_price": 3.8},
    "CRO": {"name": "Croissant", "unit_price": 1.15},
    "BAG": {"name": "Baguette", "unit_price": 1.65},
    "RYE": {"name": "Rye loaf", "unit_price": 4.25},
    "CIN": {"name": "Cinnamon bun", "unit_price": 1.45},
}
_ORDERS = {
    order_id: dict(
        zip(("customer_id", "sku", "quantity", "delivery_date", "status"), row, strict=True)
    )
    for order_id, *row in [
        (2207, 32, "BAG", 40, "2027-02-08", "dispatched"),
        (2208, 31, "CRO", 60, "2027-02-09", "open"),
        (2209, 34, "SRD", 35, "2027-02-09", "open"),
        (2210, 33, "CIN", 48, "2027-02-09", "open"),
        (2211, 32, "RYE", 22, "2027-02-09", "open"),
        (2212, 33, "SRD", 15, "2027-02-11", "open"),
        (2213, 34, "BAG", 70, "2027-02-11", "open"),
        (2214, 31, "CIN", 30, "2027-02-11", "open"),
    ]
}
_TODAY = date(2027, 2, 8)
_runs: dict[str, dict[Any, Row]] = {}


def _orders(context: ToolContext) -> dict[Any, Row]:
    return _runs.setdefault(context.run_id, copy.deepcopy(_ORDERS))


def _page(items: list[Row]) -> Row:
    return {"total": len(items), "items": items}


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise ToolError("400: delivery_date must be YYYY-MM-DD") from None


def _open_order(context: ToolContext, order_id: int) -> Row:
    if (order := _orders(context).get(order_id)) is None:
        raise ToolError("404: order not found")
    if order["status"] != "open":
        raise ToolError(f"409: the order is already {order['status']} and is locked")
    return order


@tool(read_only=True)
def search_customers(query: str) -> Row:
    """Search wholesale customers by business or contact name."""
    return _page(
        [
            {"customer_id": key, "name": each["name"], "contact": each["contact"]}
            for key, each in _CUSTOMERS.items()
            if query.strip().lower() in f"{each['name']} {each['contact']}".lower()
        ]
    )


@tool(read_only=True)
def get_customer(customer_id: int) -> Row:
    """Get a customer's contact details and the amount they owe."""
    if customer_id not in _CUSTOMERS:
        return {"message": "customer not found"}
    return {"customer_id": customer_id, **_CUSTOMERS[customer_id]}


@tool(read_only=True)
def list_products() -> Row:
    """List the products with their SKUs and wholesale prices in dollars."""
    return _page([{"sku": sku, **each} for sku, each in _PRODUCTS.items()])


@tool(read_only=True)
def list_orders(delivery_date: str, context: ToolContext, customer_id: int | None = None) -> Row:
    """List the orders for a delivery date (YYYY-MM-DD) with their value in dollars."""
    day = str(_day(delivery_date))
    return _page(
        [
            {
                "order_id": key,
                "customer": _CUSTOMERS[each["customer_id"]]["name"],
                "value": round(each["quantity"] * _PRODUCTS[each["sku"]]["unit_price"], 2),
            }
            for key, each in _orders(context).items()
            if each["delivery_date"] == day
            and each["status"] != "cancelled"
            and customer_id in (None, each["customer_id"])
        ]
    )


@tool(read_only=True)
def get_order(order_id: int, context: ToolContext) -> Row:
    """Get an order's customer, product, quantity, delivery date and status."""
    if (order := _orders(context).get(order_id)) is None:
        return {"message": "order not found"}
    return {"order_id": order_id, **order}


@tool
def place_order(
    customer_id: int, sku: str, quantity: int, delivery_date: str, context: ToolContext
) -> Row:
    """Place an order for a number of pieces of one product, for a date (YYYY-MM-DD)."""
    sku, day = sku.strip().upper(), _day(delivery_date)
    if customer_id not in _CUSTOMERS:
        raise ToolError("404: customer not found")
    if sku not in _PRODUCTS:
        raise ToolError("404: SKU not found")
    if quantity < 1 or day <= _TODAY:
        raise ToolError("400: an order needs at least one piece and a day's notice")
    orders = _orders(context)
    order_id = max(orders) + 1
    orders[order_id] = {
        "customer_id": customer_id,
        "sku": sku,
        "quantity": quantity,
        "delivery_date": str(day),
        "status": "open",
    }
    return {"order_id": order_id, **orders[order_id]}


@tool
def set_order_quantity(order_id: int, quantity: int, context: ToolContext) -> Row:
    """Set the number of pieces on an order."""
    order = _open_order(context, order_id)
    if quantity < 1:
        raise ToolError("400: quantity must be at least 1")
    order["quantity"] = quantity
    return {"order_id": order_id, **order}


@tool
def cancel_order(order_id: int, context: ToolContext) -> Row:
    """Cancel an order."""
    order = _open_order(context, order_id)
    order["status"] = "cancelled"
    return {"order_id": order_id, **order}
