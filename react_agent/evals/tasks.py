"""Tasks, and the JSON Lines files that hold them."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from react_agent.errors import UsageError
from react_agent.prompts import language_of
from react_agent.support.files import read_text

_SUITE = Path(__file__).with_name("suite")
SPLITS = ("tune", "test")

_FIELDS = {
    "question": ("question", "query", "问题"),
    "answer": ("answer", "expected", "expected_answer", "answers", "答案"),
}


@dataclass(frozen=True, kw_only=True)
class Task:
    id: str
    question: str
    expected: Any  # for a whole task, the values of which an answer must state one
    tools: tuple[Any, ...] = ()  # for a whole task, as `--tool` names them
    kind: str = ""

    @property
    def language(self) -> str:
        return language_of(self.question)


def suite(splits: Iterable[str] = SPLITS) -> list[Task]:
    return [task for split in splits for task in read_tasks(_SUITE / f"{split}.jsonl")]


def sample(tasks: list[Task], size: int | None, seed: int) -> list[Task]:
    """A seeded sample, in the tasks' own order. A smaller one is part of a larger one."""
    drawn = sorted(tasks, key=lambda task: hashlib.sha256(f"{seed} {task.id}".encode()).digest())[:size]
    chosen = {task.id for task in drawn}
    return [task for task in tasks if task.id in chosen]


def read_tasks(path: Path) -> list[Task]:
    tasks: dict[str, Task] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not (line := line.strip().strip("\ufeff")):
            continue
        try:
            task = _task(_row(line), str(number), path.parent)
            if tasks.setdefault(task.id, task) is not task:
                raise ValueError(f"the id {task.id} is used twice")
        except ValueError as error:
            raise UsageError(
                f'{path}, line {number}: {error}. A line is like {{"question": "...", "answer": "..."}}.'
            ) from None
    if not tasks:
        raise UsageError(f"{path} has no tasks.")
    return list(tasks.values())


def _row(line: str) -> dict[str, Any]:
    try:
        row = json.loads(line, parse_float=str)  # its places say how closely an answer must match
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON ({error.msg}, at column {error.colno})") from None
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if not isinstance(row, dict):
        raise ValueError("not a JSON object")
    return {key.strip().lower(): value for key, value in row.items()}


def _task(row: dict[str, Any], number: str, folder: Path) -> Task:
    question, answer = (
        next((row[name] for name in names if name in row), None) for names in _FIELDS.values()
    )
    if not isinstance(question, str) or not question.strip():
        raise ValueError("there is no question")
    expected = _listed(answer)
    if not expected or not all(isinstance(each, str | int) and str(each).strip() for each in expected):
        raise ValueError("the answer must be text, a number, or a list of those that are acceptable")
    tools = _listed(row.get("tools"))
    if not all(isinstance(each, str) for each in tools):
        raise ValueError('"tools" must list names as --tool takes them')
    return Task(
        id=number if row.get("id") is None else str(row["id"]),
        question=question.strip(),
        expected=tuple(str(each).strip() for each in expected),
        # A file of tools is found beside the file of tasks.
        tools=tuple(str(folder / each.strip()) if ".py" in each else each.strip() for each in tools),
        kind=str(row.get("kind") or ""),
    )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
