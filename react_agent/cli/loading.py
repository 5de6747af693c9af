"""Loads what `--tool` names: a built-in, `file.py`, `file.py:name` or `module:name`."""

import difflib
import importlib
import importlib.util
import inspect
import os
import sys
import traceback
import zlib
from collections.abc import Iterable
from gettext import gettext as _
from pathlib import Path
from types import ModuleType
from typing import Any

from react_agent import tools
from react_agent.cli.agent_options import NONE
from react_agent.cli.terminal import print_note
from react_agent.errors import UsageError
from react_agent.support.home import refuse_address
from react_agent.support.language import phrase, sentences
from react_agent.toolkit.langchain import is_langchain_tool
from react_agent.toolkit.tool import Tool, tool
from react_agent.toolkit.toolbox import Toolbox
from react_agent.tools.web.search import has_search_key

_EXPORTED = [getattr(tools, name) for name in tools.__all__]
_OURS = Toolbox(each for each in _EXPORTED if isinstance(each, Tool))
BUILT_IN = [each.name for each in _OURS]
_LISTS = (list, tuple, set, frozenset)


def default_tools() -> list[str]:
    """Name the tools that can do no harm, whatever a web page tells the model."""
    return ["calculator", "get_time", "weather", *(["search"] if has_search_key() else [])]


def load_tools(specs: Iterable[str]) -> list[Tool]:
    return list(dict.fromkeys(each for spec in dict.fromkeys(specs) for each in _load(spec)))


def with_absolute_path(spec: str) -> str:
    """Rewrite the spec so that it means the same from any folder."""
    refuse_address("--tool", spec)
    source, name = _split(spec.strip())
    if not source.endswith(".py"):
        return spec.strip()
    return os.fspath(Path(source).expanduser().resolve()) + (f":{name}" if name else "")


def _split(spec: str) -> tuple[str, str]:
    source, _colon, name = spec.rpartition(":")
    return (source, name) if source and name.isidentifier() else (spec, "")


def _load(spec: str) -> list[Tool]:
    if spec == NONE:
        return []
    if spec in _OURS.names:
        return [_OURS.names[spec]]
    source, name = _split(spec)
    if not name and not source.endswith(".py"):
        nearest = difflib.get_close_matches(spec, BUILT_IN, n=1)
        guess = _(" Did you mean {}?").format(nearest[0]) if nearest else ""
        fault = _("There is no built-in tool {!r}.").format(spec)
        advice = _("Give -t once for each tool: a file.py, a module:name, or one of {}.")
        raise UsageError(sentences(fault + guess, advice.format(", ".join(BUILT_IN))))
    found = _tools_in(_import(source), source, name)
    return [each if isinstance(each, Tool) else tool(each) for each in found]


def _import(source: str) -> ModuleType:
    path = Path(source)
    is_file = source.endswith(".py")
    if is_file and not path.is_file():
        raise UsageError(_("There is no file {}.").format(source))
    folder = os.fspath(path.parent if is_file else Path.cwd())
    sys.path.insert(0, folder)
    try:
        return _import_file(path) if is_file else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == source
        ]
        line = phrase(", line {}", frames[-1].lineno) if frames else ""
        raise UsageError(
            phrase("Cannot load {}{}: {}: {}", source, line, type(error).__name__, error)
        ) from None
    finally:
        # The folder goes last, so that no file in it can shadow a library that is imported later.
        sys.path.remove(folder)
        sys.path.append(folder)


def _import_file(path: Path) -> ModuleType:
    # The module gets a made-up name, since the file may be called tools.py or even json.py.
    name = f"_react_agent_tools_{zlib.crc32(os.fsencode(path)):08x}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        sys.modules[name] = module
        spec.loader.exec_module(module)
    return sys.modules[name]


def _tools_in(module: ModuleType, source: str, name: str) -> list[Any]:
    if name:
        value: Any = getattr(module, name, None)
        found = _members(value) or [value]
        if not all(callable(each) or is_langchain_tool(each) for each in found):
            raise UsageError(
                _("{} has no tool, function or list of them named {}.").format(source, name)
            )
        return found
    found = _offered_by(module, source)
    if not found:
        raise UsageError(
            _("{} has no tools. Define a typed function there, marked with @tool.").format(source)
        )
    return found


def _offered_by(module: ModuleType, source: str) -> list[Any]:
    """The tools that a module lists, or else those that it marks, or else its public functions."""
    public = [value for name, value in vars(module).items() if not name.startswith("_")]
    marked = [value for value in public if isinstance(value, Tool)]
    lists = _tool_lists(module, has_marked=bool(marked))
    if not lists:
        functions = [value for value in public if inspect.isfunction(value)]
        return marked or [each for each in functions if each.__module__ == module.__name__]
    listed = [each for members in lists for each in members]
    if not all(map(_may_be_tool, listed)):
        raise UsageError(
            _("The list of tools in {} may hold only tools and functions.").format(source)
        )
    names = {getattr(each, "name", None) for each in listed}
    left_out = [each.name for each in marked if each.name not in names]
    if left_out:
        notice = _("Not offered, because {} does not list them: {}")
        print_note(notice.format(source, ", ".join(left_out)), "dim")
    # Duplicates are found by identity, since a LangChain tool cannot be hashed.
    return list({id(each): each for each in listed}.values())


def _tool_lists(module: ModuleType, *, has_marked: bool) -> list[list[Any]]:
    """The list called `tools`, or else those named after tools, or else any that hold tools."""
    lists = {
        name: _members(value) for name, value in vars(module).items() if isinstance(value, _LISTS)
    }
    exact = [members for name, members in lists.items() if name.lower().strip("_") == "tools"]
    possible = {name: each for name, each in lists.items() if each and all(map(_may_be_tool, each))}
    named = [
        members for name, members in possible.items() if "tool" in name.lower() or "工具" in name
    ]
    # Beside marked tools, a list of plain functions serves some other purpose.
    others = [
        members
        for name, members in possible.items()
        if not name.startswith("_")
        and (not has_marked or any(isinstance(each, Tool) for each in members))
    ]
    return exact or named or others


def _members(value: object) -> list[Any]:
    if isinstance(value, set | frozenset):  # Their order changes from one process to the next.
        return sorted(value, key=repr)
    return list(value) if isinstance(value, list | tuple) else []


def _may_be_tool(value: object) -> bool:
    return is_langchain_tool(value) or (callable(value) and not inspect.isclass(value))
