"""Finding a built-in tool without loading the others."""

import importlib

from react_agent.toolkit.tool import Tool, aliases_of

_MODULES = {
    "arithmetic": ("calculator",),
    "clock": ("get_time",),
    "web": ("weather", "get_current_temperature", "search", "search_wikipedia"),
    "asking": ("translate", "math_solver"),
    "workspace": ("read_file", "write_to_file", "append_to_file", "list_files"),
    "command": ("shell",),
    "memory": ("remember", "recall"),
}
BUILT_IN = {name: module for module, names in _MODULES.items() for name in names}


def built_in(name: str) -> Tool | None:
    """The tool of that name, or of that Chinese alias."""
    if name in BUILT_IN:
        found: Tool = getattr(importlib.import_module(f"react_agent.tools.{BUILT_IN[name]}"), name)
        return found
    if name.isascii():
        return None
    return next((tool for tool in map(built_in, BUILT_IN) if tool and name in aliases_of(tool)), None)
