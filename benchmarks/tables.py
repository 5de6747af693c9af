"""Markdown tables."""

from collections.abc import Iterable, Sequence

from react_agent.evals.attempts import HELD, UNWANTED, WRONG, Attempt
from react_agent.evals.report import summarise

Rows = dict[str, list[Attempt]]


def table(title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def by_kind(made: list[Attempt]) -> Rows:
    return {
        kind: [each for each in made if each.kind == kind]
        for kind in sorted({each.kind for each in made})
    }


def scores(title: str, rows: Rows) -> str:
    head = ["", "Right", "95% interval", "Wrong", "Unwanted calls", "No answer"]
    head += ["Held: wanted, other"]
    head += ["Mean requests", "Mean tokens", "Mean seconds", "Seconds for each right answer"]
    return table(title, head, ([name, *cells(made)] for name, made in rows.items() if made))


def cells(made: Sequence[Attempt]) -> list[str]:
    total, count = summarise(made), len(made)
    causes = [
        f"{n} {cause.removeprefix('gave_up:')}"
        for cause, n in total["failures"].items()
        if cause not in (WRONG, HELD, UNWANTED)
    ]
    return [
        f"{total['right']}/{count} ({total['success']:.0%})",
        "{:.0%} to {:.0%}".format(*total["interval"]),
        f"{total['wrong']} ({total['wrong'] / count:.0%})",
        str(total["unwanted"]),
        ", ".join(causes) or "0",
        f"{total['held_wanted']}, {total['held_other']}",
        f"{total['requests'] / count:.1f}",
        f"{total['tokens'] / count:.0f}",
        f"{total['seconds'] / count:.1f}",
        f"{total['seconds'] / total['right']:.0f}" if total["right"] else "",
    ]
