"""The built-in tools, and the functions that make tools from MCP servers and OpenAPI documents.

Give a built-in tool to an agent as it is, as in `tools=[calculator]`. Its docstring is the
description that the model is shown. Heavy packages are imported at first use.
"""

from react_agent.tools.arithmetic.tools import calculator
from react_agent.tools.asking import math_solver, translate
from react_agent.tools.clock import get_time
from react_agent.tools.command.tools import shell
from react_agent.tools.documents.tools import search_files
from react_agent.tools.mcp.tools import mcp_tools
from react_agent.tools.memory import recall, remember
from react_agent.tools.openapi.tools import openapi_tools
from react_agent.tools.plan import update_plan
from react_agent.tools.program.tools import run_python
from react_agent.tools.tables.tools import query_table, save_table
from react_agent.tools.user import ask_user
from react_agent.tools.web.page import fetch_page
from react_agent.tools.web.search import search
from react_agent.tools.web.weather import get_current_temperature, weather
from react_agent.tools.web.wikipedia import search_wikipedia
from react_agent.tools.workspace.tools import (
    append_to_file,
    edit_file,
    list_files,
    read_file,
    write_to_file,
)

__all__ = [
    "append_to_file",
    "ask_user",
    "calculator",
    "edit_file",
    "fetch_page",
    "get_current_temperature",
    "get_time",
    "list_files",
    "math_solver",
    "mcp_tools",
    "openapi_tools",
    "query_table",
    "read_file",
    "recall",
    "remember",
    "run_python",
    "save_table",
    "search",
    "search_files",
    "search_wikipedia",
    "shell",
    "translate",
    "update_plan",
    "weather",
    "write_to_file",
]
