"""Runs a query in its own process, since DuckDB's limits do not hold inside a function call."""

import json
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from react_agent.errors import ToolError, UsageError
from react_agent.toolkit.context import ToolContext, access_of

_SECONDS = 60
_ADVICE = "Use a simpler query, or a smaller table."


def run_query(path: Path, sheet: str, sql: str | None, context: ToolContext) -> tuple[str, str]:
    """The result as text, or with no `sql` the table's description; and the name of its sheet."""
    if not find_spec("duckdb"):
        raise ModuleNotFoundError(name="duckdb")
    seconds = min(_SECONDS, 0.9 * context.seconds) / (2 if sql is None else 1)
    job = {
        "path": str(path),
        "sheet": sheet,
        "sql": sql,
        "room": access_of(context).room,
        "seconds": seconds + 1,
    }
    with tempfile.TemporaryDirectory(prefix="react-agent-") as scratch:
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-m", f"{__package__}.sql"],
                input=json.dumps(job | {"scratch": scratch}).encode(),
                capture_output=True,
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            raise UsageError(
                f"It passed the time limit of {seconds:.3g} seconds. {_ADVICE}"
            ) from None
    if done.returncode:
        raise UsageError(f"It failed, most likely at the memory limit. {_ADVICE}")
    reply = json.loads(done.stdout)
    if "unreadable" in reply:
        raise UsageError(reply["unreadable"])
    if "refused" in reply:
        raise ToolError(reply["refused"])
    return reply["text"], reply["sheet"]
