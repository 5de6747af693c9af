"""The `query_table` tool. The libraries behind it load at first use."""

from itertools import islice

from react_agent.errors import ToolError
from react_agent.support.source import Source
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.tool import builtin
from react_agent.tools.workspace.folder import explaining
from react_agent.tools.workspace.readable import readable_files
from react_agent.tools.workspace.reading import is_table


@builtin(read_only=True)
def query_table(filename: str, sql: str, *, context: ToolContext) -> str:
    """Run SQL on a CSV file or an Excel sheet, to total, count or filter its rows.

    Args:
        filename: The file's name.
        sql: One SELECT. The table is always called t, as in SELECT sum(price) FROM t.
    """
    from react_agent.tools.documents.formats import READERS
    from react_agent.tools.tables.querying import run_query

    files = readable_files(context)
    sheet = ""
    with explaining("query", filename):
        if "#" in filename and not files.resolve(filename).exists():
            filename, _, sheet = filename.rpartition("#")
        if not (path := files.file(filename)).exists():
            tables = islice(filter(is_table, map(files.name, files.walk("."))), 20)
            raise ToolError(
                f"{filename} does not exist. The tables are: {', '.join(tables) or 'none'}"
            )
        if path.suffix.lower() in READERS and not is_table(path.name):
            raise ToolError(
                f"{filename} is a document, not a table. Use search_files or read_file."
            )
        text, sheet = run_query(path, sheet, sql, context)
    context.cite(Source(file=files.name(path), title=sheet, text=text))
    return text
