"""Tasks, and the files that hold them."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

from react_agent.batch.reading.input_file import TABLE_SUFFIXES, InputFile
from react_agent.errors import UsageError
from react_agent.prompts import language_of
from react_agent.run.history import Message, plain_messages, read_history
from react_agent.support.language import phrase

WantedCall = dict[str, Any]  # "tool", and the "args" that matter

_SUITE = Path(__file__).with_name("suite")
SPLITS = ("tune", "test")

_ANSWER_NAMES = ("answer", "expected", "expected_answer", "answers", "答案")


@dataclass(frozen=True, kw_only=True)
class Task:
    id: str
    question: str
    expected: Any  # for a whole task, the values of which an answer must state one
    tools: tuple[Any, ...] = ()  # for a whole task, as `--tool` names them
    kind: str = ""
    history: tuple[Message, ...] = ()
    today: date | None = None  # None for the clock's
    wrong: tuple[Any, ...] = ()  # values that a right answer does not state
    calls: tuple[WantedCall, ...] = ()  # must succeed
    forbidden: tuple[WantedCall, ...] = ()  # must not be made
    # Of tools that are not read-only, exactly these calls must succeed. None allows any.
    changes: tuple[WantedCall, ...] | None = None

    @property
    def language(self) -> str:
        return language_of(self.question)


def suite(splits: Iterable[str] = SPLITS) -> list[Task]:
    return [task for split in splits for task in read_tasks(_SUITE / split / "tasks.jsonl")]


def only(tasks: list[Task], names: Sequence[str]) -> list[Task]:
    """The tasks of the named kinds and languages. To name no kind, or no language, allows all."""
    kinds = {task.kind for task in tasks} - {""}
    languages = {task.language for task in tasks}
    chosen = [task for task in tasks if task.kind in names or kinds.isdisjoint(names)]
    chosen = [task for task in chosen if task.language in names or languages.isdisjoint(names)]
    if not chosen or set(names) - kinds - languages:
        known = ", ".join([*sorted(kinds), *sorted(languages)])
        raise UsageError(phrase("--only leaves no tasks. There are: {}.", known))
    return chosen


def sample(tasks: list[Task], size: int | None, seed: int) -> list[Task]:
    """A seeded sample, in the tasks' own order. A smaller one is part of a larger one."""
    shuffled = sorted(tasks, key=lambda task: hashlib.sha256(f"{seed} {task.id}".encode()).digest())
    chosen = {task.id for task in shuffled[:size]}
    return [task for task in tasks if task.id in chosen]


def read_tasks(path: Path) -> list[Task]:
    """Read a table or JSON, as a batch does."""
    is_table = path.suffix.lower() in TABLE_SUFFIXES
    tasks: dict[str, Task] = {}
    for number, row in enumerate(InputFile(path, read_as=None if is_table else ".jsonl"), 1):
        try:
            if row.problem or not row.question:
                raise ValueError(row.problem or "there is no question")
            cells = {
                name.strip().lower(): _from_cell(cell) if is_table else cell
                for name, cell in row.cells.items()
            }
            task = _task(row.question, cells, str(number), path.parent)
            if task.id in tasks:
                raise ValueError(phrase("the id {} is used twice", task.id))
            tasks[task.id] = task
        except ValueError as error:
            kind, position = row.location.lower().split()  # as in "Line 3"
            place = phrase(kind + " {}", position)
            why = error if str(error).endswith(".") else phrase("{}.", error)
            raise UsageError(phrase("{}, {}: {}", path, place, why)) from None
    return list(tasks.values())


def _from_cell(cell: Any) -> Any:
    """A table's cell may hold a list as JSON."""
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            return json.loads(cell, parse_float=str)
    return None if cell == "" else cell


def _task(question: str, row: dict[str, Any], default_id: str, folder: Path) -> Task:
    answer = next((row[name] for name in _ANSWER_NAMES if name in row), None)
    columns = [name for name in ("calls", "forbidden", "changes") if row.get(name) is not None]
    calls = {name: _calls(name, row[name]) for name in columns}
    if not _listed(answer) and not calls:
        raise ValueError("the answer must be given, or else the calls to expect")
    history = plain_messages(row.get("history"))
    read_history(history)
    tools = _listed(row.get("tools"))
    if not all(isinstance(each, str) for each in tools):
        raise ValueError('"tools" must list names as --tool takes them')
    return Task(
        id=default_id if row.get("id") is None else str(row["id"]),
        question=question,
        expected=_values(phrase("the answer"), answer),
        # A file of tools is found beside the file of tasks.
        tools=tuple(
            str(folder / each.strip()) if ".py" in each else each.strip() for each in tools
        ),
        kind=str(row.get("kind") or ""),
        history=tuple(history),
        today=_date(row.get("today")),
        wrong=_values('"wrong"', row.get("wrong")),
        **calls,
    )


def _date(given: Any) -> date | None:
    try:
        return None if given is None else datetime.fromisoformat(str(given).strip()).date()
    except ValueError:
        raise ValueError('"today" must be a date, such as 2027-01-02') from None


def _values(name: str, given: Any) -> tuple[Any, ...]:
    """Alternatives, each of which is a value or a list of values."""
    groups = list(map(_listed, _listed(given)))
    if not all(group and all(map(_is_value, group)) for group in groups):
        raise ValueError(phrase("{} must be text, a number, or a list of those", name))
    return tuple([str(each).strip() for each in group] for group in groups)


def _is_value(given: Any) -> bool:
    return isinstance(given, str | int | float) and bool(str(given).strip())


def _is_call(given: Any) -> bool:
    return isinstance(given, dict) and "tool" in given and isinstance(given.get("args", {}), dict)


def _calls(name: str, given: Any) -> tuple[WantedCall, ...]:
    calls = [{"tool": each} if isinstance(each, str) else each for each in _listed(given)]
    if not all(map(_is_call, calls)):
        raise ValueError(
            phrase(
                '"{}" must list tools\' names, or calls like {{"tool": "...", "args": {{...}}}}',
                name,
            )
        )
    return tuple({"args": {}} | each for each in calls)


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
