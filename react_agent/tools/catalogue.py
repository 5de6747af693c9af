"""The built-in tools by name."""

from react_agent.toolkit.tool import Tool, aliases_of
from react_agent.tools import arithmetic, asking, clock, command, documents, memory, web, workspace

_TOOLS: list[Tool] = [
    *(arithmetic.calculator, clock.get_time),
    *(web.weather, web.get_current_temperature, web.search, web.search_wikipedia, web.fetch_page),
    *(asking.translate, asking.math_solver),
    *(workspace.read_file, workspace.write_to_file, workspace.append_to_file, workspace.list_files),
    *(documents.search_files, documents.query_table),
    *(command.shell, memory.remember, memory.recall),
]
BUILT_IN = [tool.name for tool in _TOOLS]


def built_in(name: str) -> Tool | None:
    """The tool of that name, or of that Chinese alias."""
    return next((tool for tool in _TOOLS if name == tool.name or name in aliases_of(tool)), None)
