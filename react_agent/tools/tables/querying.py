"""Runs a query in its own process, since DuckDB's limits do not hold inside a function call."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from react_agent.errors import ToolError, UsageError
from react_agent.support.home import home
from react_agent.support.language import say, spoken, to_say
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.tools.tables.job import Job, Location

_SECONDS = 60
_ADVICE = to_say("Use a simpler query, or a smaller table.")


def run_query(path: Path, sheet: str, sql: str | None, context: ToolContext) -> tuple[str, str]:
    """The result as text, or with no `sql` the table's description; and the name of its sheet."""
    location = Location(str(path), path.name, sheet)
    job = Job(tables={"t": location}, sql=sql, room=access_of(context).room)
    return run_job(job, context, lambda name: replace(location, place=name, is_guess=True))


def run_job(job: Job, context: ToolContext, find: Callable[[str], Location]) -> tuple[str, str]:
    """`find` gives the table that a name in the query stands for, or refuses it."""
    if not find_spec("duckdb"):
        raise ModuleNotFoundError(name="duckdb")
    seconds = min(_SECONDS, 0.9 * context.seconds) / (2 if job.sql is None else 1)
    deadline = time.monotonic() + seconds
    with tempfile.TemporaryDirectory(prefix="react-agent-") as scratch:
        job = replace(job, scratch=scratch, cache=str(home() / ".tables"), seconds=seconds + 1)
        job.language = spoken()
        reply = _ask(job, deadline)
        if "needs" in reply:
            job.tables = job.tables | {name: find(name) for name in reply["needs"]}
            reply = _ask(job, deadline)
    if "unreadable" in reply:
        raise UsageError(reply["unreadable"])
    if "refused" in reply:
        raise ToolError(reply["refused"])
    return reply["text"], reply["sheet"]


def _ask(job: Job, deadline: float) -> dict[str, Any]:
    try:
        done = subprocess.run(
            [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))],
            input=json.dumps(asdict(job)).encode(),
            capture_output=True,
            timeout=deadline - time.monotonic(),
            # numpy would start a thread for each core, and each counts towards the memory limit.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
    except subprocess.TimeoutExpired:
        limit = say("{:.3g} seconds", job.seconds - 1)
        raise UsageError(say("It passed the time limit of {}. {}", limit, say(_ADVICE))) from None
    if done.returncode < 0 or b"memory allocation" in done.stderr:
        raise UsageError(say("It is too large for the memory limit. {}", say(_ADVICE)))
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise UsageError(
            say("It could not be read ({:.200}). Save it again as .xlsx or CSV.", cause)
        )
    return dict(json.loads(done.stdout))
