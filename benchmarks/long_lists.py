"""Ten tasks that filter or add up a long list, on a real model: python -m benchmarks.long_lists

The tasks are model-written, and their right answers are worked out from seeded data. Each result
is added to the output file as it comes, so a stopped run carries on.
"""

import argparse
import json
import random
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from react_agent import Agent, Limits, Model, tool, tools

CONTEXT = 4096
_chance = random.Random(7)
ORDERS: list[dict[str, Any]] = [
    {
        "id": 1000 + n,
        "city": _chance.choice(["Oslo", "Lima", "Pune", "Kyiv"]),
        "amount": _chance.randint(20, 900),
        "status": "overdue" if n == 171 else _chance.choice(["paid", "paid", "open"]),
    }
    for n in range(300)
]
STOCK: list[dict[str, Any]] = [
    {
        "编号": 5000 + n,
        "仓库": _chance.choice(["北京", "上海", "成都"]),
        "数量": _chance.randint(1, 400),
        "状态": "损坏" if n == 143 else "正常",
    }
    for n in range(300)
]
ORDERS[120]["amount"] = 4321
STOCK[190]["数量"] = 2750


@tool(read_only=True)
def list_orders() -> list[dict[str, Any]]:
    """List all orders. Each has id, city, amount and status (paid, open or overdue)."""
    return ORDERS


@tool(read_only=True)
def list_stock() -> list[dict[str, Any]]:
    """列出全部库存。每条记录有编号、仓库、数量和状态（正常或损坏）。"""
    return STOCK


def total(rows: list[dict[str, Any]], field: str, where: Callable[[Any], bool]) -> int:
    return sum(row[field] for row in rows if where(row))


TASKS = {
    "Which order is overdue? Give its id.": 1171,
    "What is the total amount of all orders?": total(ORDERS, "amount", bool),
    "How many orders are open?": sum(row["status"] == "open" for row in ORDERS),
    "What do the orders from Lima add up to?": total(
        ORDERS, "amount", lambda row: row["city"] == "Lima"
    ),
    "Which order has the largest amount? Give its id.": 1120,
    "哪条库存的状态是损坏？给出编号。": 5143,
    "全部库存的数量合计是多少？": total(STOCK, "数量", bool),
    "成都仓库有多少条库存记录？": sum(row["仓库"] == "成都" for row in STOCK),
    "上海仓库的数量合计是多少？": total(STOCK, "数量", lambda row: row["仓库"] == "上海"),
    "数量最多的库存是哪一条？给出编号。": 5190,
}


def attempt(model: Model, question: str, more_tools: list[Any]) -> dict[str, Any]:
    listing = list_orders if question.isascii() else list_stock
    agent = Agent(model, tools=[listing, *more_tools], limits=Limits(steps=5, seconds=600))
    start = time.monotonic()
    result = agent.run(question)
    numbers = re.findall(r"\d+", (result.answer or "").replace(",", ""))
    return {
        "question": question,
        "right": str(TASKS[question]) in numbers,
        "status": result.status,
        "answer": result.answer,
        "calls": [[step.tool, step.args] for step in result.steps],
        "tokens": result.usage.total_tokens,
        "seconds": round(time.monotonic() - start, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="A JSON Lines file.")
    parser.add_argument("--model", default="local:ibm-granite/granite-3.3-2b-instruct")
    parser.add_argument("--program", action="store_true", help="Offer run_python.")
    options = parser.parse_args()
    model = Model(options.model, context=CONTEXT)
    options.output.touch()
    rows = [json.loads(line) for line in options.output.read_text("utf-8").splitlines()]
    for question in list(TASKS)[len(rows) :]:
        rows.append(attempt(model, question, [tools.run_python] if options.program else []))
        with options.output.open("a", encoding="utf-8") as file:
            print(json.dumps(rows[-1], ensure_ascii=False), file=file)
    right = sum(row["right"] for row in rows)
    tokens = sum(row["tokens"] for row in rows)
    seconds = sum(row["seconds"] for row in rows)
    print(f"{right} of {len(rows)} right, in {tokens:,} tokens and {seconds:.0f} s")


if __name__ == "__main__":
    main()
