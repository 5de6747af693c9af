"""Measure tool search on BFCL's questions, with all their tools pooled.

    python -m benchmarks.many_tools search
    python -m benchmarks.many_tools score -m MODEL --sample 10 [--own]

`search` needs no chat model. It counts how often the right tool is listed, or else is in the first
result of `find_tools` for the question itself, and it gives the tokens of a first request.

`score` runs a model as far as its first call of one of BFCL's tools, and judges that by BFCL's
rules. With `--own`, each question has only its own tools.
"""

import re
import statistics
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import click

from benchmarks import bfcl
from benchmarks.decisions import Calls, score, script
from react_agent import Agent, Hook, Stop, Tool
from react_agent.evals.attempts import RIGHT, WRONG, Attempt
from react_agent.evals.tasks import Task
from react_agent.protocols.messages import size_of
from react_agent.support import exact_json
from react_agent.support.text import estimate_tokens
from react_agent.testing import FakeModel

SIZES = (120, 300, 1000)
_COPIES = 3  # of the pool, under other names, so that there are a thousand tools


def questions(per_category: int | None = None, seed: int = 0) -> list[Task]:
    return [task for task in bfcl.load(per_category, seed) if task.expected]


def pool(first: Sequence[Task] = ()) -> list[Tool]:
    """BFCL defines some names in several ways. Those of the `first` tasks are the ones kept."""
    schemas: dict[str, Any] = {}
    wanted = (each for task in first for each in task.tools if each["name"] in task.expected)
    for schema in [*wanted, *(each for task in questions() for each in task.tools)]:
        schemas.setdefault(schema["name"], schema)
    return [Tool.from_schema(schemas[name], read_only=True) for name in sorted(schemas)]


def where_found(tools: Sequence[Tool], tasks: Sequence[Task]) -> Counter[str]:
    def reply(messages: Any) -> str:
        if "Observation:" in messages[-1]["content"]:
            return "Final Answer: Done."
        return f"Action: find_tools\nAction Input: {exact_json.dumps({'query': task.question})}"

    model = FakeModel(reply)
    agent = Agent(model, tools=tools)
    counts: Counter[str] = Counter()
    for task in tasks:
        [step] = agent.run(task.question).steps
        [name] = task.expected
        line = re.compile(rf"(?m)^- {re.escape(name)}\(")
        if line.search(model.requests[-1].messages[0]["content"]):
            counts["listed"] += 1
        else:
            counts["first found" if line.search(step.observation) else "missed"] += 1
    return counts


def first_request(tools: Sequence[Tool], tasks: Sequence[Task], **options: Any) -> str:
    """Its mean estimated tokens, and the time of the first run and of a later one."""
    model = FakeModel(lambda _: "Final Answer: Done.")
    agent = Agent(model, tools=tools, **options)
    seconds = []
    for task in tasks:
        start = time.perf_counter()
        agent.run(task.question)
        seconds.append(time.perf_counter() - start)
    tokens = statistics.mean(size_of(request.messages) for request in model.requests)
    later = statistics.median(seconds[1:])
    return f"{tokens:,.0f} tokens, first run {seconds[0] * 1000:.0f} ms, then {later * 1000:.0f} ms"


class _FirstCall(Hook):
    def before_call(self, call: Any, context: Any) -> None:
        if call.tool != "find_tools":
            context.deps.append((call.tool, call.args))
            raise Stop("The call is made.")


def attempt(tools: Sequence[Tool] | None, agent: Agent, task: Task) -> Attempt:
    own = [Tool.from_schema(schema, read_only=True) for schema in task.tools]
    calls: Calls = []
    stopping = Agent(agent.models, tools=tools or own, hooks=[_FirstCall()], limits=agent.limits)
    result = stopping.run(task.question, deps=calls)
    return Attempt(
        verdict=RIGHT if bfcl.is_right(task, calls) else WRONG,
        answer=result.answer,
        requests=result.usage.requests,
        tokens=result.usage.total_tokens,
        steps=[*map(asdict, result.steps), *({"tool": name, "args": args} for name, args in calls)],
    )


@click.group()
def main() -> None:
    """Measure tool search on BFCL's questions."""


@main.command()
def search() -> None:
    """How often the right tool is shown, and what a request costs."""
    tasks = questions()
    tools = pool()
    counts = where_found(tools, tasks)
    print(f"{len(tasks)} questions over {len(tools)} tools: {dict(counts)}")
    copies = [replace(each, name=f"{each.name}_{n}") for n in range(_COPIES) for each in tools]
    for size in SIZES:
        schemas = exact_json.dumps([each.schema for each in copies[:size]])
        print(f"{size} tools as JSON Schema: {estimate_tokens(schemas):,} tokens")
        for is_searched in (False, True):
            cost = first_request(copies[:size], tasks[::30], tool_search=is_searched)
            print(f"{size} tools, {'searched' if is_searched else 'all listed'}: {cost}")


@click.option("--own", is_flag=True, help="Give each question only its own tools.")
def _score(per_category: int | None, seed: int, own: bool, **given: Any) -> None:
    """Score a model's first call."""
    tasks = questions(per_category, seed)
    # The kind keeps the two evaluations' progress apart.
    named = [replace(task, kind=f"{task.kind}, {'own' if own else 'pooled'}") for task in tasks]
    score(named, partial(attempt, None if own else pool(tasks)), **given)


main.add_command(script(_score), "score")

if __name__ == "__main__":
    main()
