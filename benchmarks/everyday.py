"""Score react-agent on the everyday suite, beside the model's own function calling and forge.

Usage: python -m benchmarks.everyday [AGENT ...] --model local:NAME

The agents are react-agent, no-grammar, lean, native and forge.
`no-grammar` is the small profile as Ollama gets it, and `lean` is what a hosted model gets.

Replies are cached by request in .cache/benchmarks, with the seconds that they took. So a stopped
run goes on, and after a change only the steps that differ are asked again. forge needs python3.12
on the path.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

import httpx

from benchmarks.peers.install import CACHE, EVERYDAY_TOKENS, FORGE, NATIVE, OURS
from benchmarks.peers.proxy import Proxy, engine_of
from benchmarks.peers.session import session
from benchmarks.tables import Rows, by_kind, scores
from react_agent import Agent, AgentError, Limits, Model
from react_agent.cli.loading import load_tools
from react_agent.evals.attempts import Attempt, solve
from react_agent.evals.tasks import SPLITS, Task, sample, suite

BASELINES = {peer.name: peer for peer in (NATIVE, FORGE)}
# Ours, by provider and profile. Of these providers, only llamacpp is sent a grammar.
SETUPS: dict[str, tuple[str, Literal["small", "lean"]]] = {
    OURS: ("llamacpp", "small"),
    "no-grammar": ("openai", "small"),
    "lean": ("openai", "lean"),
}
AGENTS = (*SETUPS, *BASELINES)
LIMITS = Limits(steps=8, seconds=1800)  # so long that a slow machine scores as a quick one does


def run(name: str, tasks: list[Task], engine: httpx.Client, cache: Path) -> Iterator[Attempt]:
    """One agent's attempts. Their seconds are the engine's, which a cached reply remembers."""
    if name in BASELINES:
        with session(BASELINES[name], engine, LIMITS, cache) as peer:
            for task in tasks:
                yield replace(peer.solve(task), seconds=peer.proxy.seconds)
        return
    provider, profile = SETUPS[name]
    with Proxy(engine, EVERYDAY_TOKENS, cache) as proxy:
        model = Model(
            f"{provider}:model",
            base_url=proxy.url,
            max_tokens=EVERYDAY_TOKENS,
            timeout=LIMITS.seconds,
        )
        for task in tasks:
            proxy.begin(LIMITS.seconds)
            agent = Agent(model, tools=load_tools(task.tools), limits=LIMITS, profile=profile)
            yield replace(solve(agent, task), seconds=proxy.seconds)


def report(options: argparse.Namespace) -> str:
    tasks = sample(suite([options.split]), options.sample, seed=0)
    cache = CACHE / "replies" / re.sub(r"[^\w.]+", "-", options.model)
    cache.mkdir(parents=True, exist_ok=True)
    if options.server:
        engine = httpx.Client(base_url=options.server, trust_env=False)
    else:
        engine = engine_of(model := Model(options.model))  # noqa: F841  (the engine ends with its model)
    rows: Rows = {}
    for name in options.agents or AGENTS:
        made = rows[name] = []
        for task, attempt in zip(tasks, run(name, tasks, engine, cache), strict=True):
            made.append(replace(attempt, kind=task.kind, language=task.language))
            print(f"{name} {len(made)}/{len(tasks)}: {attempt.seconds:.0f} s", file=sys.stderr)
        languages = {
            code: [each for each in made if each.language == code] for code in ("en", "zh")
        }
        rows |= {f"{name}: {group}": some for group, some in (languages | by_kind(made)).items()}
    return scores(f"Everyday tasks: the {options.split} split on {options.model}", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("agents", nargs="*", metavar="AGENT", help=f"any of {', '.join(AGENTS)} (default: all)")
    add("--model", default="local:ibm-granite/granite-3.3-2b-instruct", help="default: %(default)s")
    add(
        "--server",
        metavar="URL",
        help="a llama.cpp server that runs the model, in place of the embedded one",
    )
    add("--split", choices=SPLITS, default="tune", help="default: %(default)s")
    add("--sample", type=int, metavar="N", help="a seeded sample of N tasks")
    options = parser.parse_args()
    if unknown := set(options.agents) - set(AGENTS):
        parser.error(f"there is no agent {min(unknown)!r}; choose from {', '.join(AGENTS)}")
    try:
        print(report(options))
    except AgentError as error:
        raise SystemExit(str(error)) from None
    except KeyboardInterrupt:
        raise SystemExit("Stopped. The same command goes on from here.") from None


if __name__ == "__main__":
    main()
