"""What `--docs` adds: the tools that read a folder, and its index, made before the run's clock starts."""

from contextlib import closing
from dataclasses import replace
from functools import wraps
from gettext import gettext as _
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from react_agent.cli.meter import Meter
from react_agent.cli.terminal import one_line, print_note
from react_agent.errors import UsageError, install_advice
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.function import Function
from react_agent.toolkit.tool import Tool
from react_agent.tools import list_files, query_table, read_file, search_files
from react_agent.tools.workspace.folder import WorkingFolder

_MOST_NAMED = 10  # of the files that could not be read


def with_documents(tools: list[Tool], folder: Path) -> list[Tool]:
    """The tools that only read files look in this folder. Any that write stay in the working one."""
    if not find_spec("pypdfium2"):
        raise UsageError(install_advice("documents", "--docs"))
    readers: list[Tool] = [search_files, query_table, read_file, list_files]
    offered = dict.fromkeys([*readers[:3], *tools])
    return [_over(folder, each) if each in readers else each for each in offered]


def _over(folder: Path, tool: Tool) -> Tool:
    @wraps(tool._function.target)
    def call(*, context: ToolContext, **args: Any) -> Any:
        return tool(context=replace(context, workdir=folder), **args)

    return replace(tool, _function=Function(call))


def update_index(folder: Path) -> None:
    from react_agent.tools.documents.index import Index

    def show(done: int, total: int) -> None:
        if not done:
            print_note(_("Indexing {} files in {}.").format(total, folder), "dim")
        meter.show(done, total, _("{} of {} files").format(done, total))

    try:
        with closing(Meter()) as meter:
            unread = Index(WorkingFolder(folder, None)).update(show)
    except ModuleNotFoundError:
        raise UsageError(install_advice("documents", "search_files")) from None
    except OSError as error:
        raise UsageError(f"Cannot search {folder}: {error.strerror}.") from None
    for name, why in list(unread.items())[:_MOST_NAMED]:
        print_note(one_line(_("Not searched: {}. {}").format(name, _(why)), 400), "yellow")
    if len(unread) > _MOST_NAMED:
        print_note(_("Not searched: {} more files.").format(len(unread) - _MOST_NAMED), "yellow")
