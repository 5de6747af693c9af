from pathlib import Path

from react_agent import tool


@tool(needs_approval=True)
def place_order(item: str, bags: int) -> str:
    """Order bags of an item from the supplier."""
    with Path("orders.txt").open("a", encoding="utf-8") as orders:
        orders.write(f"{bags} bags of {item}\n")
    return f"Ordered {bags} bags of {item}."


def ask_manager(call) -> bool:
    reply = input(f"Allow {call.tool} {call.args}? [y/N] ")
    return reply.strip().lower() == "y"
