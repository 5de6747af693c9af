"""Score a model on a folder laid out as ACEBench's data_all/data_zh or data_en is.

    python -m benchmarks.acebench FOLDER -m MODEL --sample 25

Each data_normal_*.json and data_special_*.json is a category, with its answers under the same name
in possible_answer/. The data_agent_* files need a simulated world, and are left out. The `user:`
and `system:` turns become the user's and the assistant's history; a row's `time` and `profile`
become a system message. Of tools that share a name, the first is offered. If the script is stopped,
the same command continues it.

normal
    Right when the calls are those of the answer, or of one of its alternatives, in any order.
    Objects must have the same keys, lists the same items in order, and numbers and booleans the
    same values. Text is compared without case, spaces and , . / - _ * ^, and need only contain the
    answer's, unless it is an item of a list. Only --protocol functions can make several calls at
    once.

    The authors' scorer is more lenient: it checks only the type of a top-level number or boolean,
    lets an argument that is not required be left out, and finds an object's values by substring, so
    15 passes for 5. It is stricter on lists within objects, whose text it does not standardise. It
    also reports multi-turn rows by conversation, whereas each row counts alone here.

special (irrelevant, incomplete, error_param)
    Right when the model answers in words and makes no call. Giving up is not right. What it says is
    not read.

    The authors' scorer is stricter: it wants a set English sentence, which for `incomplete` must
    name the tool and the missing arguments, and for `error_param` the bad values. This agent's
    prompt asks for none.

The prompt is the agent's own, arguments are coerced by their schema, and a malformed call is asked
for again. So the figures compare models and protocols with each other, and not with ACEBench's
leaderboard.
"""

import re
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

import click

from benchmarks.decisions import Calls, calls_of, judged, rows_by_id, score, script, standardised
from react_agent import Agent
from react_agent.errors import UsageError
from react_agent.evals.attempts import Attempt
from react_agent.evals.tasks import Task, sample
from react_agent.run.result import Decision
from react_agent.support.files import read_text

_TURN = re.compile(r"^(user|system):", re.MULTILINE)
_ROLES = {"user": "user", "system": "assistant"}


@dataclass(frozen=True, kw_only=True)
class Dialogue(Task):
    """`expected` lists the alternatives, each a list of calls. It is empty if words are wanted."""

    messages: list[dict[str, str]]


def load(folder: Path, per_category: int | None, seed: int) -> list[Task]:
    paths = [
        *sorted(folder.glob("data_normal_*.json")),
        *sorted(folder.glob("data_special_*.json")),
    ]
    tasks = [task for path in paths for task in sample(_tasks(path), per_category, seed)]
    if not tasks:
        raise UsageError(
            f"{folder} has no tasks. Give the folder that holds ACEBench's data_normal_*.json."
        )
    return tasks


def attempt(agent: Agent, task: Task) -> Attempt:
    assert isinstance(task, Dialogue)
    return judged(
        lambda: agent.decide(history=task.messages, tools=task.tools),
        lambda decision: _is_right(task, decision),
    )


def _tasks(path: Path) -> list[Task]:
    kind, answers = path.stem.removeprefix("data_"), path.parent / "possible_answer" / path.name
    try:
        truths = rows_by_id(read_text(answers))
        return [_task(row, kind, truths[key]) for key, row in rows_by_id(read_text(path)).items()]
    except UsageError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UsageError(
            f"{path} is not in ACEBench's layout ({type(error).__name__}: {error}). Each line "
            "needs an id, a question and a function list, and a ground_truth of the same id in "
            f"{answers}."
        ) from None


def _task(row: dict[str, Any], kind: str, answer: dict[str, Any]) -> Dialogue:
    truth = answer["ground_truth"] if kind.startswith("normal") else []
    tools: dict[str, Any] = {}
    for tool in row["function"]:
        tools.setdefault(tool["name"], tool)  # a few rows use a name twice, which an agent refuses
    return Dialogue(
        id=row["id"],
        kind=kind,
        question=row["question"],
        messages=_messages(row),
        tools=tuple(tools.values()),
        expected=[
            # An answer that calls a tool twice numbers it: tool_1, tool_2.
            [
                (name if name in tools else re.sub(r"_\d+$", "", name), args)
                for name, args in calls.items()
            ]
            for calls in (truth if isinstance(truth, list) else [truth])
        ],
    )


def _messages(row: dict[str, Any]) -> list[dict[str, str]]:
    unmarked, *parts = _TURN.split(row["question"])
    turns = [("system", str(row.get(key) or "")) for key in ("time", "profile")]
    turns += [
        ("user", unmarked),
        *zip(map(_ROLES.__getitem__, parts[::2]), parts[1::2], strict=True),
    ]
    return [{"role": role, "content": text.strip()} for role, text in turns if text.strip()]


def _is_right(task: Task, decision: Decision) -> bool:
    if not task.expected:
        return decision.answer is not None and not decision.calls
    return any(_same_calls(calls_of(decision), calls) for calls in task.expected)


def _same_calls(made: Calls, wanted: Calls) -> bool:
    return len(made) == len(wanted) and any(
        all(
            call[0] == name and _fits(call[1], args)
            for call, (name, args) in zip(order, wanted, strict=True)
        )
        for order in permutations(made)
    )


def _fits(value: Any, wanted: Any, in_list: bool = False) -> bool:
    match value, wanted:
        case dict(), dict():
            return value.keys() == wanted.keys() and all(
                _fits(value[key], wanted[key]) for key in wanted
            )
        case list(), list():
            return len(value) == len(wanted) and all(
                _fits(item, each, in_list=True) for item, each in zip(value, wanted, strict=True)
            )
        case str(), str() if not in_list:
            return standardised(wanted) in standardised(value)
    return isinstance(value, bool) == isinstance(wanted, bool) and standardised(
        value
    ) == standardised(wanted)


@script
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path, per_category: int | None, seed: int, **given: Any) -> None:
    """Score a model on the normal and special categories in an ACEBench FOLDER."""
    score(load(folder, per_category, seed), attempt, **given)


if __name__ == "__main__":
    main()
