"""Print the tokens that each agent needs for four scripted jobs, and how ours meet the targets."""

import argparse

from benchmarks.jobs.jobs import JOBS
from benchmarks.jobs.running import (
    INTERPRETER,
    LANGCHAIN,
    OURS,
    PRUNED,
    SMOLAGENTS,
    Outcome,
    outcomes_of,
)

Outcomes = dict[str, Outcome]  # by job


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("Scripted runs, in Qwen's tokens, with the number of requests in brackets.\n")
    print(f"| Agent | {' | '.join(JOBS)} |\n|---|{'--:|' * len(JOBS)}")
    outcomes = {}
    for entrant in (OURS, LANGCHAIN, INTERPRETER, SMOLAGENTS, PRUNED):
        outcomes[entrant] = outcomes_of(entrant)
        cells = [_cell(outcomes[entrant][job]) for job in JOBS]
        print(f"| {entrant.name} | {' | '.join(cells)} |", flush=True)

    ours = outcomes[OURS]
    done = len(_finished(ours))
    print("\n| Target | Ours | |\n|---|--:|---|")
    print(f"| Finish all {len(JOBS)} jobs | {done} | {_verdict(done == len(JOBS))} |")
    middle = ["fan-out", "needle"]
    for jobs in (middle, ["fan-out"], ["needle"]):
        _print_share(ours, LANGCHAIN.name, outcomes[LANGCHAIN], jobs, most=0.2)
    _print_share(ours, INTERPRETER.name, outcomes[INTERPRETER], middle, most=0.2)
    for peer in (SMOLAGENTS, PRUNED):
        _print_share(ours, peer.name, outcomes[peer], _finished(outcomes[peer]), most=0.5)


def _cell(outcome: Outcome) -> str:
    return outcome.failure or f"{outcome.tokens:,} ({outcome.requests})"


def _finished(outcomes: Outcomes) -> list[str]:
    return [job for job in JOBS if not outcomes[job].failure]


def _print_share(ours: Outcomes, peer: str, theirs: Outcomes, jobs: list[str], most: float) -> None:
    target = f"At most {most} of the tokens of {peer}: {' + '.join(jobs)}"
    if not jobs or any(ours[job].failure or theirs[job].failure for job in jobs):
        print(f"| {target} | | Not finished by both |")
        return
    share = sum(ours[job].tokens for job in jobs) / sum(theirs[job].tokens for job in jobs)
    print(f"| {target} | {share:.2f} | {_verdict(share <= most)} |")


def _verdict(is_met: bool) -> str:
    return "Met" if is_met else "Missed"


if __name__ == "__main__":
    main()
