"""A small order service for openapi_assistant.py. It needs the server extra."""

import sys

import uvicorn
from fastapi import FastAPI, HTTPException

app = FastAPI(title="Orders")
orders = {1001: {"item": "Desk lamp", "status": "packed"}}


@app.get("/orders/{order_id}", operation_id="get_order")
def get_order(order_id: int) -> dict[str, str]:
    """Look up an order's item and status."""
    if order_id not in orders:
        raise HTTPException(404, "There is no such order.")
    return orders[order_id]


@app.post("/orders/{order_id}/cancel", operation_id="cancel_order")
def cancel_order(order_id: int) -> dict[str, str]:
    """Cancel an order."""
    get_order(order_id)["status"] = "cancelled"
    return get_order(order_id)


uvicorn.run(app, port=int(sys.argv[1]) if sys.argv[1:] else 8000)
