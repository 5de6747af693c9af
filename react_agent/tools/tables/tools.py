"""The `query_table` and `save_table` tools. The libraries behind them load at first use."""

import tempfile
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePath
from typing import Literal

from react_agent.errors import ToolError
from react_agent.support.language import say
from react_agent.support.source import Source
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.tool import builtin
from react_agent.tools.tables.job import Job, Location
from react_agent.tools.workspace.changes import Change, check_writable
from react_agent.tools.workspace.folder import WorkingFolder, explaining
from react_agent.tools.workspace.readable import ReadableFiles, readable_files
from react_agent.tools.workspace.reading import is_table
from react_agent.tools.workspace.writing import needs_approval, write

_MOST_LISTED = 20  # of the folder's tables


@builtin(read_only=True)
def query_table(filename: str, sql: str, assume: str = "", *, context: ToolContext) -> str:
    """Run SQL on a CSV file or an Excel sheet, to total, count or filter its rows.

    Args:
        filename: The file's name.
        sql: One SELECT. The table is always called t, as in SELECT sum(price) FROM t.
            Name another file in quotes: JOIN 'b.csv'.
        assume: Leave out, unless an error asks for it.
    """
    job = Job(sql=sql, room=access_of(context).room, assume=assume)
    source = _run(filename, job, context)
    context.cite(source)
    return source.text


def _needs_approval(save_as: str, context: ToolContext, **others: str) -> bool:
    return needs_approval(_saving, save_as, context)


@builtin(needs_approval=_needs_approval)
def save_table(
    filename: str,
    sql: str,
    save_as: str,
    chart: Literal["", "bar", "line", "pie"] = "",
    assume: str = "",
    *,
    context: ToolContext,
) -> str:
    """Save the whole result of SQL on a table as a new Excel or CSV file.

    Args:
        filename: The file's name.
        sql: One SELECT. The table is always called t, as in SELECT sum(price) FROM t.
            Name another file in quotes: JOIN 'b.csv'.
        save_as: The new file's name, ending in .xlsx or .csv.
        chart: A chart to add to an .xlsx file. The first column labels it.
        assume: Leave out, unless an error asks for it.
    """
    with explaining("write", save_as):
        _saving(WorkingFolder(context.workdir, access_of(context).store), save_as)
    ending = _ending(save_as)
    if chart and ending != ".xlsx":
        raise ToolError(
            say("Only a workbook holds a chart. End the name in .xlsx, or leave out chart.")
        )
    with tempfile.TemporaryDirectory(prefix="react-agent-") as scratch:
        draft = str(Path(scratch, f"result{ending}"))
        job = Job(sql=sql, room=access_of(context).room, assume=assume, save_as=draft, chart=chart)
        source = _run(filename, job, context)
        write(_saving, save_as, context, draft=draft)
    context.cite(source)
    return say("Saved {}. {}", save_as, source.text)


def _saving(folder: WorkingFolder, filename: str, draft: str = "") -> Change:
    """With no draft, this only checks that the file could be written."""
    path = folder.file(filename)
    if _ending(filename) not in (".xlsx", ".csv") or _ending(path.name) != _ending(filename):
        raise ToolError(say("save_as must end in .xlsx or .csv. Nothing was written."))
    check_writable(path, filename)
    return Change(path, Path(draft).read_bytes() if draft else b"")


def _ending(filename: str) -> str:
    return PurePath(filename.strip()).suffix.lower()


def _run(filename: str, job: Job, context: ToolContext) -> Source:
    from react_agent.tools.tables.querying import run_job

    files = readable_files(context)

    def locate_joined(name: str) -> Location:
        if "." in name or "/" in name:
            return _locate(files, name)
        return replace(first, place=name.removeprefix("#"), is_guess=True)

    with explaining("query", filename):
        first = _locate(files, filename)
        text, sheet = run_job(replace(job, tables={"t": first}), context, locate_joined)
    return Source(file=first.name, title=sheet, text=text)


def _locate(files: ReadableFiles, name: str) -> Location:
    """The file that a name such as book.xlsx#March means, and the place within it."""
    from react_agent.tools.documents.formats import READERS

    # Both the file's name and the place may hold a # of their own.
    cuts = [len(name), *(at for at, letter in enumerate(name) if letter == "#" and at)]
    found = (cut for cut in cuts if files.resolve(name[:cut]).exists())
    cut = next(found, cuts[-1])
    filename = name[:cut]
    path = files.file(filename)
    if not path.exists():
        tables = islice(filter(is_table, map(files.name, files.walk("."))), _MOST_LISTED)
        listed = ", ".join(tables) or say("none")
        raise ToolError(say("{} does not exist. The tables are: {}", filename, listed))
    if path.suffix.lower() in READERS and not is_table(path.name):
        raise ToolError(
            say("{} is a document, not a table. Use search_files or read_file.", filename)
        )
    return Location(path=str(path), name=files.name(path), place=name[cut + 1 :])
