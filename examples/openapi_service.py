"""A small order service for openapi_assistant.py. It needs the server extra."""

import sys

import uvicorn
from fastapi import FastAPI, HTTPException

app = FastAPI(title="Orders")
orders = {
    1001: {"item": "Desk lamp", "status": "packed"},
    1002: {"item": "Bookshelf", "status": "shipped"},
}


@app.get("/orders/{order_id}", operation_id="get_order")
def get_order(order_id: int) -> dict[str, str]:
    """Look up an order's item and status."""
    if order_id not in orders:
        raise HTTPException(404, "There is no such order.")
    return orders[order_id]


@app.post("/orders/{order_id}/cancel", operation_id="cancel_order")
def cancel_order(order_id: int) -> dict[str, str]:
    """Cancel an order."""
    order = get_order(order_id)
    if order["status"] == "shipped":
        raise HTTPException(409, "That order has been shipped, so it cannot be cancelled.")
    order["status"] = "cancelled"
    return order


uvicorn.run(app, port=int(sys.argv[1]) if sys.argv[1:] else 8000)
