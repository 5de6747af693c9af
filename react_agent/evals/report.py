"""What a set of attempts adds up to."""

import math
from collections import Counter
from collections.abc import Sequence
from gettext import gettext as _
from typing import Any

from react_agent.evals.attempts import HELD, RIGHT, UNWANTED, WRONG, Attempt
from react_agent.support.columns import right_aligned, width_of

_Z = 1.96  # for 95% confidence


def interval(right: int, total: int) -> tuple[float, float]:
    """Wilson's score interval, which stays honest for small samples and near 0 or 1."""
    centre = (right + _Z**2 / 2) / (total + _Z**2)
    spread = _Z * math.sqrt(right * (total - right) / total + _Z**2 / 4) / (total + _Z**2)
    return max(0.0, round(centre - spread, 4)), min(1.0, round(centre + spread, 4))


def summarise(attempts: Sequence[Attempt]) -> dict[str, Any]:
    """The totals, and the same for each kind of task and each language."""
    summary = _totals(attempts)
    for key in ("kind", "language"):
        names = sorted({getattr(each, key) for each in attempts} - {""})
        groups = {name: [each for each in attempts if getattr(each, key) == name] for name in names}
        summary[f"by_{key}"] = {name: _totals(group) for name, group in groups.items()}
    return summary


def _totals(attempts: Sequence[Attempt]) -> dict[str, Any]:
    verdicts = Counter(each.verdict for each in attempts)
    right = verdicts.pop(RIGHT, 0)
    return {
        "tasks": len(attempts),
        "right": right,
        "success": round(right / len(attempts), 4),
        "interval": interval(right, len(attempts)),
        "wrong": verdicts[WRONG] + verdicts[HELD],
        "unwanted": verdicts[UNWANTED],
        "no_answer": verdicts.total() - verdicts[WRONG] - verdicts[HELD] - verdicts[UNWANTED],
        "held_wanted": sum(each.approved for each in attempts),
        "held_other": verdicts[HELD],
        "failures": dict(verdicts.most_common()),
        "requests": sum(each.requests for each in attempts),
        "tokens": sum(each.tokens for each in attempts),
        "cached_tokens": sum(each.cached_tokens for each in attempts),
        "seconds": round(sum(each.seconds for each in attempts), 1),
    }


def verdict_in_words(verdict: str) -> str:
    """A verdict, such as wrong_answer or gave_up:step_limit, in the command's language."""
    return ":".join(map(_, verdict.split(":")))


def table(summary: dict[str, Any]) -> str:
    failures = ", ".join(
        f"{verdict_in_words(cause)} {count}" for cause, count in summary["failures"].items()
    )
    lines = [_rows(_groups(summary)), _("Failures: {}").format(failures or _("none"))]
    if summary["held_wanted"] or summary["held_other"]:
        held = _("Calls held for approval: {} wanted, {} not wanted")
        lines.append(held.format(summary["held_wanted"], summary["held_other"]))
    return "\n".join(lines)


def side_by_side(summaries: Sequence[dict[str, Any]]) -> str:
    """Each group of tasks has a row for each model."""
    totals = {
        f"{name}: {summary['model']}": _groups(summary)[name]
        for name in _groups(summaries[0])
        for summary in summaries
    }
    return _rows(totals)


def _groups(summary: dict[str, Any]) -> dict[str, Any]:
    languages = summary["by_language"] if len(summary["by_language"]) > 1 else {}
    return {_("all"): summary, **summary["by_kind"], **languages}


def _rows(totals: dict[str, Any]) -> str:
    rows = list(map(_cells, totals.values()))
    headings = list(rows[0])
    if not any(row["cached_tokens"] for row in totals.values()):
        headings.remove(_("Cached"))
    columns = []
    for heading in headings:
        cells = [heading, *(row[heading] for row in rows)]
        width = max(map(width_of, cells))
        columns.append([right_aligned(cell, width) for cell in cells])
    lines = map("  ".join, zip(*columns, [_("Tasks"), *totals], strict=True))
    return "\n".join([*lines, "", _("Requests, tokens and seconds are means.")])


def _cells(row: dict[str, Any]) -> dict[str, str]:
    count = row["tasks"]
    low, high = row["interval"]
    return {
        _("Right").rjust(len("100/100")): f"{row['right']}/{count}",
        _("Success"): f"{row['success']:.0%}",
        _("{:.0%} interval").format(0.95): _("{:.0%} to {:.0%}").format(low, high),
        _("Wrong"): str(row["wrong"]),
        _("No answer"): str(row["no_answer"]),
        _("Unwanted"): str(row["unwanted"]),
        _("Requests"): f"{row['requests'] / count:.1f}",
        _("Tokens"): f"{row['tokens'] / count:.0f}",
        _("Cached"): f"{row['cached_tokens'] / count:.0f}",
        _("Seconds"): f"{row['seconds'] / count:.1f}",
    }
