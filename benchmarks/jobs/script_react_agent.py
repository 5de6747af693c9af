"""Our model, in the default text protocol."""

import json

from benchmarks.jobs.programs import overdue_id, sum_of_totals
from benchmarks.jobs.prompt import Prompt, Written, found
from benchmarks.jobs.report import Report


def lookup(prompt: Prompt) -> Written:
    if prompt.is_first:
        return _call(prompt, "get_order", order_id=found(r"order (A\d+)", prompt.text))
    return _answer(found(r'"status": ?"(\w+)"', prompt.last))


def fan_out(prompt: Prompt) -> Written:
    if prompt.is_first:
        return _code(prompt, sum_of_totals(prompt))
    return _answer(found(r"Observation: (\d+)", prompt.last))


def needle(prompt: Prompt) -> Written:
    if prompt.is_first:
        return _code(prompt, overdue_id(prompt))
    return _answer(found(r"Observation: \W?(A\d+)", prompt.last))


def report(prompt: Prompt, pages_at_once: int) -> Written:
    if prompt.is_first:
        return _call(prompt, "read_plan")
    if "Added ending." in prompt.last:
        return _answer("Done.")
    return _code(prompt, Report(prompt).program(pages_at_once))


def _call(prompt: Prompt, tool: str, **args: str) -> Written:
    prompt.need(tool)
    return Written(f"Action: {tool}\nAction Input: {json.dumps(args)}")


def _code(prompt: Prompt, program: str) -> Written:
    prompt.need("run_python")
    return Written(f"Action: run_python\nAction Input:\n```python\n{program}\n```")


def _answer(text: str) -> Written:
    return Written(f"Final Answer: {text}")
