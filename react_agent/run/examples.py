"""Worked runs that a model is shown, to learn its tools from."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Predicate

from react_agent.errors import UsageError
from react_agent.run.history import Exchange
from react_agent.run.reading import Call, Reading
from react_agent.run.records import Observed
from react_agent.run.result import Result, run_of
from react_agent.run.state import Move
from react_agent.support.checking import Instance, Wanted, check
from react_agent.support.files import read_text
from react_agent.support.language import phrase, system_reason
from react_agent.support.text import well_formed

Examples = str | os.PathLike[str] | Iterable[Result]
_KEYS = ("question", "steps", "answer")
_AnsweredResults = Annotated[
    list[Annotated[Result, Instance(Result), Predicate(lambda result: bool(result.answer))]],
    Wanted("a file's path, or a list of results that have answers"),
]


def load_examples(examples: Examples) -> tuple[Exchange, ...]:
    if isinstance(examples, str | os.PathLike):
        lines = well_formed(read_text(Path(examples).expanduser())).split("\n")
        return tuple(
            _from_line(line, phrase("{}, line {},", examples, number))
            for number, line in enumerate(lines, 1)
            if line.strip()
        )
    results = list(examples) if isinstance(examples, Iterable) else examples
    check("examples", results, _AnsweredResults)
    runs = (result.to_dict() | {"question": run_of(result).question} for result in results)
    return tuple(example_from(run, "A result") for run in runs)


def add_examples(path: Path, runs: Iterable[Mapping[str, Any]]) -> int:
    """Add runs to a file of examples, one for each question that it lacks. Returns how many."""
    known = {example.question for example in load_examples(path)} if path.exists() else set()
    new = {
        run["question"]: json.dumps({key: run[key] for key in _KEYS}, ensure_ascii=False)
        for run in runs
        if run["question"] not in known
    }
    # The whole file is written, since an editor may have saved it in another encoding.
    lines = [*(read_text(path).rstrip().split("\n") if known else ()), *new.values()]
    try:
        if new or not path.exists():
            path.write_text(well_formed("".join(f"{line}\n" for line in lines)), encoding="utf-8")
    except OSError as error:
        raise UsageError(phrase("Cannot write {}: {}.", path, system_reason(error))) from None
    return len(new)


def example_from(data: Mapping[str, Any], place: str) -> Exchange:
    """An example from a question, its steps and its answer. `place` names it in an error."""
    moves = [_move_from(step, place) for step in data["steps"]]
    answer = Reading(answer=str(data["answer"]), thought=str(data.get("thought", "")))
    return Exchange(str(data["question"]), [*moves, Move(answer)])


def _move_from(step: Mapping[str, Any], place: str) -> Move:
    """A move from a step as `Result.to_dict` gives it."""
    call = Call(str(step["tool"]), dict(step["args"]))
    if "result" in step and "observation" not in step:
        raise UsageError(
            phrase('{} has a step with "result". Rename that key to "observation".', place)
        )
    reading = Reading(calls=(call,), thought=str(step.get("thought", "")))
    return Move(reading, [Observed(step.get("outcome", "ok"), str(step.get("observation", "")))])


def _from_line(line: str, place: str) -> Exchange:
    try:
        return example_from(json.loads(line), place)
    except UsageError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError):
        raise UsageError(
            phrase(
                '{} is not an example. Each line is a JSON object with "question", "steps" '
                'and "answer", as `react-agent eval --save-examples` writes it.',
                place,
            )
        ) from None
