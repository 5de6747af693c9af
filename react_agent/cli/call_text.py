"""The calls that read better as lines than as JSON: a program, a plan and a question.

Each of the model's lines gets a margin, so that none can pass for a line of the command's own.
"""

import re
from collections.abc import Mapping
from typing import Any

from react_agent.tools import run_python, update_plan

_BOX = re.compile(r"\A\[[ xX]?\] ?")  # at the start of a step: [x], [ ] or []


def code_of(tool: str, args: Mapping[str, Any]) -> str | None:
    """The program, if the call runs one."""
    code = args.get("code")
    is_program = tool == run_python.name and args.keys() == {"code"}
    return code if is_program and isinstance(code, str) else None


def plan_of(tool: str, args: Mapping[str, Any]) -> list[str] | None:
    """The steps, if the call updates the plan."""
    steps = args.get("steps")
    is_plan = tool == update_plan.name and args.keys() == {"steps"}
    return list(map(str, steps)) if is_plan and isinstance(steps, list) else None


def code_lines(code: str) -> list[str]:
    """The lines are numbered, because a program's error names one."""
    return [f"{number:4} | {line}" for number, line in enumerate(_lines(code), 1)]


def plan_lines(steps: list[str]) -> list[str]:
    lines = []
    for step in steps:
        text = " ".join(step.split())
        mark = "x" if text.lower().startswith("[x]") else " "
        lines.append(f"  [{mark}] {_BOX.sub('', text)}")
    return lines


def with_margin(question: str) -> str:
    """The first line is to follow a label, and the others stand in from the edge."""
    return "\n  | ".join(_lines(question.strip()))


def _lines(text: str) -> list[str]:
    """`splitlines` would take some control characters for line ends, and so hide them."""
    return text.replace("\r\n", "\n").rstrip("\n").split("\n")
