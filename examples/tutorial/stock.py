from react_agent import ToolError, tool

BAGS = {"coffee": 42, "tea": 3, "sugar": 17}


@tool(read_only=True)
def check_stock(item: str) -> dict:
    """Find how many bags of an item the cafe has.

    Args:
        item: The item's name, such as coffee.
    """
    if item.lower() not in BAGS:
        raise ToolError(f"There is no such item. The items are: {', '.join(BAGS)}.")
    return {"item": item, "bags": BAGS[item.lower()]}
