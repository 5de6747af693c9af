"""LangChain's model. It makes all the calls that it can at once, and never slips in a sum."""

from benchmarks.jobs.prompt import Prompt, Written, found
from benchmarks.jobs.report import Report


def lookup(prompt: Prompt) -> Written:
    if prompt.is_first:
        prompt.need("get_order")
        return Written(calls=[("get_order", {"order_id": found(r"order (A\d+)", prompt.text)})])
    return Written(found(r'"status": "(\w+)"', prompt.last))


def fan_out(prompt: Prompt) -> Written:
    ids = found(r"these orders: ([A\d ]+)", prompt.text).split()
    if prompt.is_first:
        prompt.need("get_order")
        return Written(calls=[("get_order", {"order_id": each}) for each in ids])
    totals = [found(rf'"id": "{each}".*?"total": (\d+)', prompt.text) for each in ids]
    return Written(str(sum(map(int, totals))))


def needle(prompt: Prompt) -> Written:
    if prompt.is_first:
        prompt.need("list_orders")
        return Written(calls=[("list_orders", {})])
    return Written(found(r'"id": "(\w+)"[^{}]*"status": "overdue"', prompt.last))


def report(prompt: Prompt, pages_at_once: int) -> Written:
    if prompt.is_first:
        prompt.need("read_plan")
        return Written(calls=[("read_plan", {})])
    so_far = Report(prompt)
    if so_far.is_done:
        return Written("Done.")
    if "pages/" not in prompt.text:
        return Written(calls=[("search", {"topic": topic}) for topic in so_far.unread])
    reads = [
        ("read_page", {"address": found(rf"pages/{topic}-\d+", prompt.text)})
        for topic in so_far.unread[:pages_at_once]
    ]
    return Written(so_far.new_notes(), [*so_far.writes(), *reads])
