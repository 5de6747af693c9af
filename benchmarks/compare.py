"""Compare react-agent with LangChain, Qwen-Agent and DSPy, and print Markdown tables.

Usage: python -m benchmarks.compare [tasks] [bfcl] [cost] [wait]

The peers are installed in .cache/benchmarks. Progress is kept there too, so a stopped or enlarged
run does only what is left.
"""

import argparse
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import bfcl, cost, wait
from benchmarks.decisions import calls_of, judged
from benchmarks.peers.install import CACHE, OURS, PEERS, REPLY_TOKENS
from benchmarks.peers.proxy import engine_of
from benchmarks.peers.session import Session, session
from benchmarks.tables import Rows, by_kind, scores
from react_agent import Agent, AgentError, Limits, Model
from react_agent.cli.loading import load_tools
from react_agent.evals.attempts import Attempt, attempts, solve
from react_agent.evals.tasks import Task, sample, suite
from react_agent.run.records import Reason

PARTS = ("tasks", "bfcl", "cost", "wait")
STEPS = 6


class Contest:
    """One engine and one set of limits, for every agent."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.model = Model(options.model, temperature=0, max_tokens=REPLY_TOKENS)
        self.limits = Limits(steps=STEPS, seconds=options.seconds)
        self._engine = engine_of(self.model)
        self._restart: bool = options.restart
        self._folder = (
            CACHE / "progress" / re.sub(r"[^\w.]+", "-", f"{options.model} {options.seconds:g}s")
        )
        self._folder.mkdir(parents=True, exist_ok=True)

    def peers(
        self, part: str, tasks: list[Task], attempt: Callable[[Session, Task], Attempt]
    ) -> Rows:
        rows = {}
        for peer in PEERS if tasks else ():
            with session(peer, self._engine, self.limits) as running:
                rows[peer.name] = self.run(part, peer.name, tasks, partial(attempt, running))
        return rows

    def run(
        self, part: str, agent: str, tasks: list[Task], attempt: Callable[[Task], Attempt]
    ) -> list[Attempt]:
        progress = self._folder / f"{part}-{agent.lower()}.jsonl"
        if self._restart:
            progress.unlink(missing_ok=True)
        made = []
        for each in attempts(tasks, attempt, progress):
            made.append(each)
            count = f"{len(made)}/{len(tasks)}"
            print(
                f"{part} {agent} {count} {each.id}: {each.verdict}, {each.seconds:.0f} s",
                file=sys.stderr,
            )
            self._settle()
        return made

    def solve(self, task: Task) -> Attempt:
        return solve(Agent(self.model, tools=load_tools(task.tools), limits=self.limits), task)

    def _settle(self) -> None:
        """The engine is slow to notice a hang-up. That wait must not fall to the next task."""
        while any(slot["is_processing"] for slot in self._engine.get("/slots", timeout=600).json()):
            time.sleep(1.5)


def whole_tasks(contest: Contest, options: argparse.Namespace) -> Iterator[str]:
    tasks = suite(["test"])
    ours = contest.run("tasks", OURS, tasks, contest.solve)
    english = [each for each in ours if each.language == "en"]
    groups = {
        "All": ours,
        "Chains": [each for each in ours if each.kind == "chain"],
        "English": english,
        "English chains": [each for each in english if each.kind == "chain"],
    }
    yield scores(f"Whole tasks: {OURS} on the test split", groups)
    common = sample(
        [task for task in tasks if task.language == "en"], options.peer_tasks, options.seed
    )
    rows = {OURS: among(ours, common)} | contest.peers("tasks", common, Session.solve)
    yield scores("Whole tasks: a common English sample", rows)


def bfcl_cases(contest: Contest, options: argparse.Namespace) -> Iterator[str]:
    agent = Agent(contest.model, limits=contest.limits)

    def attempt(task: Task) -> Attempt:
        """As for the peers, running out of time is never right, though it makes no call."""
        return judged(
            lambda: agent.decide(task.question, tools=task.tools),
            lambda made: (
                made.reason is not Reason.TIME_LIMIT and bfcl.is_right(task, calls_of(made))
            ),
        )

    ours = contest.run("bfcl", OURS, bfcl.load(options.bfcl, options.seed), attempt)
    yield scores(f"BFCL: {OURS}", {"All": ours} | by_kind(ours))
    common = bfcl.load(min(options.peer_bfcl, options.bfcl), options.seed)
    rows = {OURS: among(ours, common)} | contest.peers("bfcl", common, Session.decide)
    parts = {
        f"{name}: {kind}": some
        for name, made in rows.items()
        for kind, some in by_kind(made).items()
    }
    yield scores("BFCL: a common sample", rows | parts)


def among(made: list[Attempt], tasks: list[Task]) -> list[Attempt]:
    ids = {task.id for task in tasks}
    return [each for each in made if each.id in ids]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    add("--model", default=wait.MODEL, help="default: %(default)s")
    add("--seconds", type=float, default=120, help="each agent's time for a task (default: 120)")
    add(
        "--peer-tasks",
        type=int,
        default=6,
        metavar="N",
        help="tasks in the common sample (default: 6)",
    )
    add(
        "--bfcl",
        type=int,
        default=50,
        metavar="N",
        help="our cases from each category (default: 50)",
    )
    add(
        "--peer-bfcl",
        type=int,
        default=4,
        metavar="N",
        help="of those, the common sample (default: 4)",
    )
    add("--seed", type=int, default=0, help="of the samples (default: 0)")
    add("--restart", action="store_true", help="forget the progress of what is run")
    options = parser.parse_args()
    options.parts = options.parts or PARTS
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}; choose from {', '.join(PARTS)}")
    if min(options.peer_tasks, options.bfcl, options.peer_bfcl) < 0:
        parser.error("a sample's size cannot be negative")
    return options


def reports(options: argparse.Namespace) -> Iterator[str]:
    if "cost" in options.parts:  # first, while no engine is running
        yield from cost.report(PEERS)
    if "wait" in options.parts:
        yield wait.report(options.model, repeats=3)
    on_the_engine = {"tasks": whole_tasks, "bfcl": bfcl_cases}
    if parts := [on_the_engine[name] for name in options.parts if name in on_the_engine]:
        contest = Contest(options)
        for part in parts:
            yield from part(contest, options)


def main() -> None:
    try:
        for report in reports(parse()):
            print(report, flush=True)
    except AgentError as error:
        raise SystemExit(str(error)) from None
    except KeyboardInterrupt:
        raise SystemExit("Stopped. The same command goes on from here.") from None


if __name__ == "__main__":
    main()
