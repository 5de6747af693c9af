"""Says why a server did not start, and what to do about it."""

import re
from pathlib import Path

from mcp.shared.exceptions import ConnectionClosedError

from react_agent.support.language import say, system_reason
from react_agent.support.text import one_line
from react_agent.tools.mcp.server import SCRIPTS, McpServer

_LOG_LINES = 6
_LINE_WIDTH = 300
_CONTROLS = re.compile(
    r"""
      \x1b \[ [0-9;?]* [A-Za-z]         # a terminal's escape, such as the colour \x1b[31m
    | [\x00-\x08\x0b-\x1f\x7f-\x9f]     # any other control code but a tab or a line feed
    """,
    re.VERBOSE,
)


def explain(server: McpServer, error: BaseException, *, log: str, status: int) -> str:
    """`log` is the end of a process's stderr. `status` is the last HTTP status, or 0 for none."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    cause = _process_fault(server, error) if server.command else _http_fault(server, error, status)
    # An escape in the middle of a secret would keep it from being recognised.
    safe_log = server.hide(_CONTROLS.sub("", log))
    lines = [line for line in safe_log.split("\n") if line.strip()]
    quoted = "".join(f"\n  {line[:_LINE_WIDTH]}" for line in lines[-_LOG_LINES:])
    return say("{} Its last output was:{}", cause, quoted) if quoted else cause


def _process_fault(server: McpServer, error: BaseException) -> str:
    program = server.hide(server.command[0])
    if server.cwd and not Path(server.cwd).is_dir():
        return say('there is no folder {}. Correct its "cwd".', server.hide(server.cwd))
    if isinstance(error, OSError) and program.endswith(SCRIPTS) and Path(program).is_file():
        return say('{} is a script. Put its interpreter first, as in "python server.py".', program)
    if isinstance(error, FileNotFoundError):
        return say("there is no program {}. Install it, or give its full path.", program)
    if isinstance(error, OSError) and error.strerror:
        return say("{} cannot be run: {}. Check the command.", program, system_reason(error))
    if isinstance(error, ConnectionClosedError):
        return say("it exited. Check that the command runs an MCP server on stdio.")
    return say("{}. Check that the command runs an MCP server on stdio.", _quote(server, error))


def _http_fault(server: McpServer, error: BaseException, status: int) -> str:
    if status in (401, 403):
        return say('it answered HTTP {}. Check its key, which usually goes in "headers".', status)
    cause = say("it answered HTTP {}", status) if status >= 300 else _quote(server, error)
    if not status or status >= 500:
        return say("{}. Check the address, and that the server is running.", cause)
    advice = say('Check the path, which often ends in /mcp or /sse, and the "type" (http or sse).')
    return say("{}. {}", cause, advice)


def _quote(server: McpServer, error: BaseException) -> str:
    text = _CONTROLS.sub("", server.hide(str(error)))
    return one_line(text, _LINE_WIDTH).rstrip(".") or type(error).__name__
