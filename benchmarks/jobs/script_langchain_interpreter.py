"""LangChain's model, where it can write a program for the two jobs on many orders."""

from benchmarks.jobs.prompt import Prompt, Written, found
from benchmarks.jobs.script_langchain import lookup, report

__all__ = ["fan_out", "lookup", "needle", "report"]


def fan_out(prompt: Prompt) -> Written:
    prompt.need("getOrder", "total")
    ids = found(r"these orders: ([A\d ]+)", prompt.text)
    loop = f"for (const order_id of '{ids}'.split(' '))"
    return _by_program(
        prompt, f"let n = 0; {loop} n += (await tools.getOrder({{order_id}})).total; n"
    )


def needle(prompt: Prompt) -> Written:
    prompt.need("listOrders", "dicts with id", "status", "overdue")
    return _by_program(prompt, "(await tools.listOrders({})).find(o => o.status == 'overdue').id")


def _by_program(prompt: Prompt, code: str) -> Written:
    if prompt.is_first:
        return Written(calls=[("eval", {"code": code})])
    return Written(found(r"<result>(\w+)</result>", prompt.last))
