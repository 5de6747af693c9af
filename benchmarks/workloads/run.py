"""Put one agent through one workload, and print its figures.

The arguments are the workload, the model's URL and a peer's adapter.
"""

import importlib
import json
import sys
from collections.abc import Callable
from time import process_time
from typing import Any

from benchmarks.workloads.lookup import lookup

STEPS = 250
CROWD = 256
SCHEMA = {
    "name": "lookup",
    "description": lookup.__doc__,
    "parameters": {
        "type": "object",
        "properties": {"key": {"type": "string"}},
        "required": ["key"],
    },
}


def once(url: str, adapter: str = "") -> dict[str, float]:
    """One tool call and the answer. The whole process is measured from outside."""
    _check(_asker(url, adapter)("Look up 1 keys."))
    return {}


def steps(url: str, adapter: str = "") -> dict[str, float]:
    """Runs of six steps, after one to warm up."""
    ask, runs = _asker(url, adapter), 25
    _check(ask("Look up 5 keys."))
    start = process_time()
    for _ in range(runs):
        _check(ask("Look up 5 keys."))
    return {"step_ms": 1000 * (process_time() - start) / (6 * runs)}


def first_steps(url: str, adapter: str = "") -> dict[str, float]:
    """A fresh process's first run, of 20 steps. Whatever is loaded at first use counts."""
    ask = _asker(url, adapter)
    start = process_time()
    _check(ask("Look up 19 keys."))
    return {"first_step_ms": 1000 * (process_time() - start) / 20}


def long_run(url: str) -> dict[str, float]:
    times = []

    def timed(key: str) -> str:
        times.append(process_time())
        return lookup(key)

    timed.__name__, timed.__doc__ = lookup.__name__, lookup.__doc__
    _check(_agent(url, timed).run("Look up 211 keys.").answer)
    return {
        f"step_{step}_ms": 1000 * (times[step + 10] - times[step - 10]) / 20 for step in (20, 200)
    }


def crowd(url: str) -> dict[str, float]:
    """Runs of two steps on a model that takes a second a reply: one alone, then many at once."""
    import asyncio

    agent = _agent(url, lookup)

    async def step_ms(runs: int, question: str) -> float:
        start = process_time()
        for result in await asyncio.gather(*(agent.arun(question) for _ in range(runs))):
            _check(result.answer)
        return 1000 * (process_time() - start) / (2 * runs)

    async def measure() -> dict[str, float]:
        await step_ms(1, "Look up 1 keys.")
        question = "Look up 1 keys slowly."
        alone = [await step_ms(1, question) for _ in range(3)]
        return {"alone_ms": sum(alone) / len(alone), "crowd_ms": await step_ms(CROWD, question)}

    return asyncio.run(measure())


def _asker(url: str, adapter: str) -> Any:
    if adapter:
        peer = importlib.import_module(f"benchmarks.peers.{adapter}")
        build = getattr(peer, "build_streaming", peer.build)
        return build(url, [SCHEMA], lambda _, args: lookup(**args), STEPS)
    agent = _agent(url, lookup)
    return lambda question: agent.run(question).answer


def _agent(url: str, tool: Callable[[str], str]) -> Any:
    from react_agent import Agent, Limits, Model

    return Agent(
        Model("openai:model", base_url=url, api_key="none"),
        tools=[tool],
        limits=Limits(steps=STEPS),
    )


def _check(answer: str | None) -> None:
    if answer != "Every record is on shelf 7.":
        raise SystemExit(f"The run went wrong, and ended with {answer!r}.")


if __name__ == "__main__":
    workloads: dict[str, Any] = {
        each.__name__: each for each in (once, steps, first_steps, long_run, crowd)
    }
    print(json.dumps(workloads[sys.argv[1]](*sys.argv[2:])))
