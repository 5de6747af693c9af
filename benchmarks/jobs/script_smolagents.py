"""The model of smolagents' CodeAgent. Its program gives the answer too, which saves a request."""

from benchmarks.jobs.programs import overdue_id, sum_of_totals
from benchmarks.jobs.prompt import Prompt, Written, found
from benchmarks.jobs.report import Report


def lookup(prompt: Prompt) -> Written:
    prompt.need("get_order", "dict with", "status")
    order_id = found(r"order (A\d+)", prompt.text)
    return _code(f'final_answer(get_order("{order_id}")["status"])')


def fan_out(prompt: Prompt) -> Written:
    return _code(f"final_answer({sum_of_totals(prompt)})")


def needle(prompt: Prompt) -> Written:
    return _code(f"final_answer({overdue_id(prompt)})")


def report(prompt: Prompt, pages_at_once: int) -> Written:
    if prompt.is_first:
        prompt.need("read_plan")
        return _code("read_plan()")
    so_far = Report(prompt)
    program = so_far.program(pages_at_once)
    return _code(program if so_far.unread else f'{program}\nfinal_answer("Done.")')


def _code(program: str) -> Written:
    return Written(f"<code>\n{program}\n</code>")
