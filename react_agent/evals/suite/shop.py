"""A furniture shop's orders."""

from react_agent.errors import ToolError
from react_agent.evals.suite.lookup import look_up

_ORDERS = {
    "5012": ("Lena Marsh", "stool", 6),
    "5377": ("Ravi Oakes", "lamp", 3),
    "5940": ("Greta Imre", "desk", 2),
}
_PRODUCTS = {
    "stool": (38, "Fenwick Joinery"),
    "lamp": (64, "Arclight Works"),
    "desk": (415, "Holloway Timber"),
}
_CUSTOMERS = {"Lena Marsh": "Thornby", "Ravi Oakes": "Cresswick", "Greta Imre": "Aldermoor"}
_TOWNS = {"Thornby": 11, "Cresswick": 17, "Aldermoor": 23}
_WAREHOUSES = {"east": 3, "west": 5}


def _product(name: str) -> tuple[int, str]:
    return look_up(_PRODUCTS, name.rstrip("s"), "We do not sell {}.")


def find_order(order_id: str) -> dict[str, object]:
    """Look up an order's customer, product and quantity."""
    if order_id.strip().startswith("4"):
        raise ToolError(f"Order {order_id} was replaced by order 5940. Look that one up instead.")
    customer, product, quantity = look_up(_ORDERS, order_id.lstrip("#"), "There is no order {}.")
    return {"customer": customer, "product": product, "quantity": quantity}


def find_product(product: str) -> str:
    """Look up a product's price and supplier."""
    price, supplier = _product(product)
    return f"Price: {price} euros. Supplier: {supplier}."


def find_customer(name: str) -> str:
    """Look up the town where a customer lives."""
    return look_up(_CUSTOMERS, name, "No customer is named {}.")


def delivery_days(town: str) -> str:
    """How long delivery to a town takes."""
    return f"{look_up(_TOWNS, town, 'We do not deliver to {}.')} days"


def stock_level(product: str, warehouse: str) -> str:
    """Count a product's units in a warehouse.

    Args:
        warehouse: east or west
    """
    factor = look_up(
        _WAREHOUSES, warehouse.casefold().removesuffix(" warehouse"), "There is no warehouse {}."
    )
    return f"{_product(product)[0] * factor % 211} units"
