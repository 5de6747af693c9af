"""The Python that both agents that write programs use for the two jobs on many orders."""

from benchmarks.jobs.prompt import Prompt, found


def sum_of_totals(prompt: Prompt) -> str:
    prompt.need("get_order", "dict with", "total")
    ids = found(r"these orders: ([A\d ]+)", prompt.text)
    return f'sum(get_order(i)["total"] for i in "{ids}".split())'


def overdue_id(prompt: Prompt) -> str:
    prompt.need("list_orders", "dicts with id", "status", '"overdue"')
    return '[o["id"] for o in list_orders() if o["status"] == "overdue"][0]'
