"""What `--mcp` and `mcp_tools` are given: a command, a URL, a file, or a file's data."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from react_agent.errors import UsageError
from react_agent.support.files import read_text
from react_agent.tools.mcp.config import at_url, parse, read_servers, split_command
from react_agent.tools.mcp.server import SCRIPTS, McpServer

McpSource = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Mapping[str, Any]


def servers_in(source: McpSource) -> list[McpServer]:
    if isinstance(source, Mapping):
        return read_servers(source, "The MCP settings")
    if isinstance(source, list | tuple) and all(isinstance(word, str | os.PathLike) for word in source):
        return [_from_command([os.fspath(word) for word in source])]
    if not isinstance(source, str | os.PathLike):
        raise UsageError(
            "An MCP source is a command (a string or a list of strings), a URL, the path of an mcpServers "
            f"file or that file's data, not this {type(source).__name__}."
        )
    text = os.fspath(source).strip()
    if text.startswith("{"):
        return servers_in(parse(text, "The MCP settings"))
    if _is_url(text):
        return [at_url(text)]
    if path := _file_at(text):
        return read_servers(parse(read_text(path), str(path)), str(path))
    return [_from_command(split_command(text))]


def anchored(source: str) -> str:
    """The source, with a file named so that it is found from any folder."""
    path = _file_at(source.strip())
    return os.fspath(path.absolute()) if path else source.strip()


def may_be_recorded(source: str) -> bool:
    """Whether the text of a source cannot hold a secret. A file's secrets stay in the file."""
    return bool(_file_at(source)) or not (source.startswith("{") or servers_in(source)[0].may_hold_secret)


def _is_url(text: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]+://", text))


def _file_at(text: str) -> Path | None:
    """The settings file that the text names, if it names one rather than a program."""
    path = Path(os.path.expanduser(text))  # noqa: PTH111 - pathlib's raises for an unknown user
    is_json = path.suffix.lower() in (".json", ".jsonc")
    if os.path.isfile(path):  # noqa: PTH113 - pathlib's raises for a long command
        return path if is_json or not (os.access(path, os.X_OK) or path.suffix in SCRIPTS) else None
    return path if is_json and len(text.split()) == 1 and not _is_url(text) else None


def _from_command(words: list[str]) -> McpServer:
    """As in a shell, NAME=value before the program sets a variable."""
    env = {}
    while words and re.match(r"[A-Za-z_]\w*=", words[0]):
        name, _, value = words.pop(0).partition("=")
        env[name] = value
    if not words or not words[0]:
        raise UsageError('The MCP command is empty. Give one such as "python server.py", a URL or a file.')
    return McpServer(command=tuple(words), env=env)
