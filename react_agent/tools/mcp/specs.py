"""Reads a spec, which is what `--mcp` and `mcp_tools` are given to name servers.

It is a command, a URL, an `mcpServers` file, or that file's data.
The values may be secrets, so no message quotes one.
"""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from react_agent.errors import UsageError
from react_agent.support.files import read_text
from react_agent.support.language import phrase
from react_agent.tools.mcp.lenient_json import parse_settings
from react_agent.tools.mcp.server import SCRIPTS, McpServer
from react_agent.tools.mcp.settings import read_servers, server_at, split_command

McpSpec = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Mapping[str, Any]

_URL = re.compile(r"[A-Za-z][\w+.-]+://")


def servers_in(spec: McpSpec, environ: Mapping[str, str] = os.environ) -> list[McpServer]:
    """`environ` has the values of the ${VARIABLE}s."""
    if isinstance(spec, Mapping):
        return read_servers(spec, phrase("The MCP settings"), environ)
    if isinstance(spec, list | tuple) and all(isinstance(word, str | os.PathLike) for word in spec):
        return [_from_command([os.fspath(word) for word in spec])]
    if not isinstance(spec, str | os.PathLike):
        raise UsageError(
            phrase(
                "An MCP server is named by a command (a string or a list of strings), a URL, "
                "the path of an mcpServers file or that file's data, not this {}.",
                type(spec).__name__,
            )
        )
    text = os.fspath(spec).strip()
    if text.startswith("{"):
        return servers_in(parse_settings(text, phrase("The MCP settings")), environ)
    if _URL.match(text):
        return [server_at(text)]
    path = _file_at(text)
    if path:
        return read_servers(parse_settings(read_text(path), str(path)), str(path), environ)
    return [_from_command(split_command(text))]


def anchored(spec: str) -> str:
    """The spec, with a file named so that it is found from any folder."""
    path = _file_at(spec.strip())
    return os.fspath(path.absolute()) if path else spec.strip()


def may_be_recorded(spec: str) -> bool:
    """Whether the text of a spec cannot hold a secret. A file's secrets stay in the file."""
    if _file_at(spec):
        return True
    return not spec.startswith("{") and not servers_in(spec)[0].may_hold_secret


def _file_at(text: str) -> Path | None:
    """The settings file that the text names, if it names one rather than a program."""
    path = Path(os.path.expanduser(text))  # noqa: PTH111 - pathlib's raises for an unknown user
    is_json = path.suffix.lower() in (".json", ".jsonc")
    if os.path.isfile(path):  # noqa: PTH113 - pathlib's raises for a long command
        is_program = os.access(path, os.X_OK) or path.suffix in SCRIPTS
        return path if is_json or not is_program else None
    # A lone word that ends in .json is a file that is missing, and will be reported as such.
    is_lone_word = len(text.split()) == 1 and not _URL.match(text)
    return path if is_json and is_lone_word else None


def _from_command(words: list[str]) -> McpServer:
    """As in a shell, NAME=value before the program sets a variable."""
    env = {}
    while words and re.match(r"[A-Za-z_]\w*=", words[0]):
        name, _, value = words.pop(0).partition("=")
        env[name] = value
    if not words or not words[0]:
        raise UsageError(
            'The MCP command is empty. Give one such as "python server.py", a URL or a file.'
        )
    return McpServer(command=tuple(words), env=env)
