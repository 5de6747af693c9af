"""Measure each agent's CPU and memory, on a scripted model that streams four characters a chunk.

Usage: python -m benchmarks.cost [--no-peers | --peer LangChain] [--repeats 5]
"""

import argparse
import json
import resource
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from benchmarks.peers.install import CACHE, OURS, PEERS, Peer, line_from, python_of, start
from benchmarks.tables import table
from benchmarks.workloads import lookup
from benchmarks.workloads.run import CROWD
from tests.helpers.common import EXECUTABLE

COMMAND = f"{OURS} ask"
REPEATS = 5
STEP_FIGURES = {"step_ms": "CPU per step", "first_step_ms": "CPU per step, first 20"}

Figures = dict[str, dict[str, float]]  # by agent, then by name


def report(peers: Sequence[Peer], repeats: int = REPEATS) -> Iterator[str]:
    figures = measure(peers, repeats)
    (CACHE / "cost.json").write_text(json.dumps(figures, indent=2))
    formats = dict.fromkeys(STEP_FIGURES, "{:.2f} ms")
    formats |= {"process_seconds": "{:.2f} s", "process_mb": "{:.0f} MB"}
    rows = []
    for agent, found in figures.items():
        cells = [
            form.format(found[name]) if name in found else "" for name, form in formats.items()
        ]
        rows.append([agent, *cells])
    head = ["", *STEP_FIGURES.values(), "One-tool process: CPU", "Peak memory"]
    yield table(f"Cost: medians of {repeats}", head, rows)
    yield table("Cost: targets", ["", "Measured", "Ratio", "At most", "Met"], targets(figures))


def measure(peers: Sequence[Peer], repeats: int) -> Figures:
    _allow_sockets(4 * CROWD)
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with start([sys.executable, "-m", "benchmarks.workloads.model"]) as model:
        commands = list(_commands(peers, line_from(model).strip()))
        # The agents take turns, so that a busy spell on the machine does not fall on one of them.
        for repeat in range(repeats):
            print(f"cost {repeat + 1}/{repeats}", file=sys.stderr)
            for agent, command in commands:
                with start(command) as process:
                    for name, value in json.loads(line_from(process)).items():
                        samples[agent][name].append(value)
    return {
        agent: {name: median(values) for name, values in found.items()}
        for agent, found in samples.items()
    }


def targets(figures: Figures) -> Iterator[list[str]]:
    ours = figures[OURS]
    growth = "CPU per step, step 200 to step 20"
    yield _ratio(growth, ours["step_200_ms"], ours["step_20_ms"], unit="ms", most=2)
    crowding = f"CPU per step, {CROWD} async runs at once to one"
    yield _ratio(crowding, ours["crowd_ms"], ours["alone_ms"], unit="ms", most=2)

    langchain = figures.get("LangChain")
    if not langchain:
        return
    step = "CPU per step, to LangChain's"
    yield _ratio(step, ours["step_ms"], langchain["step_ms"], unit="ms", most=1 / 2)
    for agent, kind in ((OURS, "script"), (COMMAND, "command")):
        name = f"One-tool {kind}: CPU, to LangChain's"
        seconds = figures[agent]["process_seconds"]
        yield _ratio(name, seconds, langchain["process_seconds"], unit="s", most=1 / 3)


def _ratio(name: str, value: float, base: float, *, unit: str, most: float) -> list[str]:
    ratio = value / base
    is_met = "yes" if ratio <= most else "no"
    return [name, f"{value:.2f} / {base:.2f} {unit}", f"{ratio:.2f}", f"{most:.2g}", is_met]


def _commands(peers: Sequence[Peer], url: str) -> Iterator[tuple[str, list[str]]]:
    usage = [sys.executable, "-m", "benchmarks.workloads.usage"]
    run = ["-m", "benchmarks.workloads.run"]
    for workload in ("long_run", "crowd", "steps", "first_steps"):
        yield OURS, [sys.executable, *run, workload, url]
    yield OURS, [*usage, sys.executable, *run, "once", url]
    ask = [str(EXECUTABLE), "ask", "Look up 1 keys."]
    yield COMMAND, [*usage, *ask, "-m", "openai:model", "--base-url", url, "-t", lookup.__file__]
    for peer in peers:
        for workload in ("steps", "first_steps"):
            yield peer.name, [python_of(peer), *run, workload, url, peer.adapter]
        yield peer.name, [*usage, python_of(peer), *run, "once", url, peer.adapter]


def _allow_sockets(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(count, hard) if hard >= 0 else count, hard))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--no-peers", action="store_true", help="measure only ours, and install nothing"
    )
    parser.add_argument("--peer", choices=[peer.name for peer in PEERS], help="and no other peer")
    parser.add_argument("--repeats", type=int, default=REPEATS, help="default: %(default)s")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be 1 or more")
    peers = [peer for peer in PEERS if options.peer in (None, peer.name)]
    print(*report(() if options.no_peers else peers, options.repeats), sep="\n")


if __name__ == "__main__":
    main()
