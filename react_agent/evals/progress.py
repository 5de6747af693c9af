"""Where an evaluation keeps its attempts, so that the same command finds them again."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from react_agent.evals.tasks import Task
from react_agent.support.home import home

_TRACING = ("trace", "trace_content")  # These options change no attempt.
# The first format named a file by the reprs of the options and the tasks, which had these fields.
_FIRST_OPTIONS = (
    "model base_url model_options fallbacks protocol profile tools mcp trust_mcp instructions "
    "language prompts examples workdir max_steps max_seconds tool_seconds token_budget yes"
)
_FIRST_TASK = "id question expected tools kind history wrong calls forbidden changes"


def progress_file(options: Mapping[str, Any], tasks: Sequence[Task]) -> Path:
    """The file for these tasks under these options. One in the first format is renamed to it."""
    # Options that are not set are left out, so that a release can add some.
    given = {name: options[name] for name in sorted(options) if options[name]}
    for name in _TRACING:
        given.pop(name, None)
    path = _named_by(repr([given, list(map(_fields_of, tasks))]))
    if not path.exists():
        with suppress(FileNotFoundError):
            _named_by(_first_key(options, tasks)).rename(path)
    return path


def _fields_of(task: Task) -> dict[str, Any]:
    return {name: value for name, value in vars(task).items() if name != "today" or value}


def _named_by(key: str) -> Path:
    digest = hashlib.sha256(key.encode("ascii", "backslashreplace")).hexdigest()
    return home() / "evals" / f"{digest[:16]}.jsonl"


def _first_key(options: Mapping[str, Any], tasks: Sequence[Task]) -> str:
    listed = ", ".join(_as_repr("Task", _FIRST_TASK, vars(task)) for task in tasks)
    parts = [_as_repr("AgentOptions", _FIRST_OPTIONS, options), f"[{listed}]"]
    parts += map(repr, options.get("docs", ()))
    return f"({', '.join(parts)})"


def _as_repr(kind: str, names: str, values: Mapping[str, Any]) -> str:
    fields = ", ".join(f"{name}={values.get(name)!r}" for name in names.split())
    return f"{kind}({fields})"
