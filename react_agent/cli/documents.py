"""What `--docs` adds: the tools that read folders, and an index made before the run starts."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from functools import wraps
from gettext import gettext as _
from pathlib import Path
from typing import Any

from react_agent.cli.meter import Meter
from react_agent.cli.terminal import can_ask, print_note
from react_agent.errors import ServiceError, UsageError, install_advice
from react_agent.support.language import localized, phrase, system_reason
from react_agent.support.text import one_line
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.tool import Tool, ToolFlags, aliases_of, builtin, function_of
from react_agent.tools import (
    append_to_file,
    edit_file,
    list_files,
    query_table,
    read_file,
    save_table,
    search_files,
    write_to_file,
)
from react_agent.tools.workspace.folder import WorkingFolder
from react_agent.tools.workspace.readable import ReadableFiles

_MOST_NAMED = 10  # of the files that could not be read
READING_TOOLS: tuple[Tool, ...] = (search_files, query_table, read_file, list_files)


class Documents:
    """Points each reading tool in `reach` at its folders, and at the files that the model wrote.

    `written` holds the files of a conversation's earlier turns. If the agent `serves_many` people,
    a run sees only the files that it wrote itself.
    """

    def __init__(
        self, reach: Mapping[Tool, Sequence[str]], written: Iterable[str], *, serves_many: bool
    ) -> None:
        self._reach = {tool: _outermost(folders) for tool, folders in reach.items()}
        self._serves_many = serves_many
        self._written = {"": frozenset(written)}  # by run, or under "" for all runs

    def added_to(self, tools: list[Tool]) -> list[Tool]:
        writers: list[Tool] = [write_to_file, append_to_file, edit_file]
        changed = {each: self._reader(each) for each in self._reach}
        changed |= {each: self._writer(each) for each in writers}
        if query_table in self._reach:  # save_table reads the same folders.
            changed[save_table] = self._writer(self._reader(save_table), "save_as")
        return [changed.get(each, each) for each in dict.fromkeys([*self._reach, *tools])]

    def _reader(self, tool: Tool) -> Tool:
        folders = self._reach[query_table if tool is save_table else tool]

        def call(*, context: ToolContext, **args: Any) -> Any:
            access = access_of(context)
            written = access.created.union(self._written.get(self._owner(context), ()))
            files = ReadableFiles(
                [WorkingFolder(folder, access.store) for folder in folders],
                WorkingFolder(context.workdir, access.store),
                map(Path, written),
            )
            return tool(context=replace(context, deps=files), **args)

        return _with_function(tool, call)

    def _writer(self, tool: Tool, argument: str = "filename") -> Tool:
        """`argument` is the one that names the file that the tool writes."""

        def call(*, context: ToolContext, **args: Any) -> Any:
            result = tool(context=context, **args)
            path = WorkingFolder(context.workdir, access_of(context).store).file(args[argument])
            owner = self._owner(context)
            self._written[owner] = self._written.get(owner, frozenset()) | {str(path)}
            return result

        return _with_function(tool, call)

    def _owner(self, context: ToolContext) -> str:
        return context.run_id if self._serves_many else ""


def _with_function(tool: Tool, function: Callable[..., Any]) -> Tool:
    """A built-in tool that looks the same to the model, and calls another function."""
    flags = {flag: getattr(tool, flag) for flag in ToolFlags.__annotations__}
    define = builtin(name=tool.name, aliases=aliases_of(tool), **flags)
    return define(wraps(function_of(tool))(function))


def _outermost(folders: Sequence[str]) -> list[Path]:
    """Leave out a folder whose files are reached through another, so that none is found twice."""
    paths = list(dict.fromkeys(map(Path, folders)))

    def is_reached(path: Path, top: Path) -> bool:
        if top not in path.parents:
            return False
        return not any(part.startswith(".") for part in path.relative_to(top).parts)

    return [path for path in paths if not any(is_reached(path, top) for top in paths)]


def showing_ocr(meter: Meter) -> AbstractContextManager[None]:
    from rich.markup import escape

    from react_agent.tools.documents.formats import reporting_ocr

    def show(path: Path, done: int, total: int) -> None:
        name = escape(one_line(path.name, 40))
        meter.show(done, total, _("OCR of {}: {} of {}").format(name, done, total))

    return reporting_ocr(show)


def update_index(folders: Sequence[str], *, ask: bool) -> None:
    """Make the folders searchable by words now, and by meaning in the background."""
    from react_agent.tools.documents.formats.problems import say_again
    from react_agent.tools.documents.index import Index

    place = ", ".join(folders)
    meter = Meter()

    def show(done: int, total: int) -> None:
        if not done:
            print_note(_("Indexing {} files in {}.").format(total, place), "dim")
        meter.show(done, total, _("{} of {} files").format(done, total))

    _ready_search_model(ask=ask)
    try:
        index = Index(*(WorkingFolder(each, None) for each in _outermost(folders)))
        with closing(meter), showing_ocr(meter):
            unread = index.update(show)
    except ModuleNotFoundError:
        raise UsageError(install_advice("documents", "search_files")) from None
    except OSError as error:
        raise UsageError(phrase("Cannot search {}: {}.", place, system_reason(error))) from None
    for name, why in list(unread.items())[:_MOST_NAMED]:
        notice = _("Not searched: {}. {}").format(name, localized(say_again(why)))
        print_note(one_line(notice, 400), "yellow")
    if len(unread) > _MOST_NAMED:
        print_note(_("Not searched: {} more files.").format(len(unread) - _MOST_NAMED), "yellow")
    index.embed()


def _ready_search_model(*, ask: bool) -> None:
    """Any download comes before the run, since it may need the user's consent."""
    from react_agent.providers.local import search_model

    try:
        if ask and can_ask() and search_model.is_undecided():
            search_model.offer_default()
        search_model.search_embedder(ask=ask)
    except ServiceError as error:
        print_note(_("Searching by words only. {}").format(localized(error)), "yellow")
