"""The process that answers one query. Its job comes on stdin, and its result goes to stdout."""

import faulthandler
import json
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb

from react_agent.errors import UsageError
from react_agent.support.text import estimate_tokens, head
from react_agent.tools.tables.layout import cell_text
from react_agent.tools.tables.loading import load, quoted

_MOST_ROWS = 100
_MOST_BYTES = 3 << 30  # for the whole process, of which DuckDB's own limit counts only a part
_SETTINGS: dict[str, Any] = {
    "memory_limit": "2GB",
    "threads": 2,
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


def answer(path: str, sheet: str, sql: str | None, room: int, scratch: str) -> dict[str, str]:
    database = duckdb.connect(config=_SETTINGS)
    database.execute("SET enable_progress_bar = false")
    sheet, notes = load(database, Path(path), sheet, sql or "", Path(scratch) / "cells.csv")
    database.execute("SET enable_external_access = false; SET lock_configuration = true")
    columns = ", ".join(
        f"{quoted(name)} {kind}" for name, kind, *_ in database.sql("DESCRIBE t").fetchall()
    )
    [(count,)] = database.sql("SELECT count(*) FROM t").fetchall()
    remarks = "".join(f"\n{note}" for note in notes)
    about = head(
        f"Columns: {re.sub(r'DECIMAL[(][0-9,]+[)]', 'DECIMAL', columns)}. Rows: {count}.", room // 3
    )
    if sql is None:
        return {"text": head(about + remarks, room // 2), "sheet": sheet}
    try:
        if [each.type for each in database.extract_statements(sql)] != [
            duckdb.StatementType.SELECT
        ]:
            return {"refused": f"Give exactly one SELECT. The table is called t. {about}"}
        rows = _shown(database.execute(sql), room - estimate_tokens(remarks))
        return {"text": rows + remarks, "sheet": sheet}
    except duckdb.OutOfMemoryException:
        return {"refused": "The query passed the memory limit. Use a simpler one."}
    except duckdb.Error as error:
        fault = str(error).partition("\n")[0][:300]
        return {"refused": f"{fault}\nThe table is called t. {about}{remarks}"}


def _shown(result: duckdb.DuckDBPyConnection, room: int) -> str:
    more = "\n[There is more. Select fewer rows or columns, or use OFFSET.]"
    text = " | ".join(column[0] for column in result.description)
    for number, row in enumerate(rows := result.fetchmany(_MOST_ROWS + 1)):
        longer = (
            text + "\n" + " | ".join("NULL" if value is None else cell_text(value) for value in row)
        )
        if number == _MOST_ROWS or estimate_tokens(longer + more) > room:
            return head(text if number else longer, room - estimate_tokens(more)) + more
        text = longer
    return text if rows else f"{text}\n(No rows.)"


def main() -> None:
    job = json.load(sys.stdin)
    faulthandler.dump_traceback_later(
        job.pop("seconds"), exit=True
    )  # The agent may have been killed.
    with suppress(ImportError, ValueError):  # Windows and macOS have no such limit.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    try:
        reply = answer(**job)
    except (UsageError, OSError, duckdb.Error) as error:
        reply = {"unreadable": str(getattr(error, "strerror", error)).partition("\n")[0]}
    print(json.dumps(reply))


if __name__ == "__main__":
    main()
