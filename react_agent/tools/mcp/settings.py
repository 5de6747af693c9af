"""Reads the servers in `mcpServers` data. The values may be secrets, so no message quotes one."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from react_agent.errors import UsageError
from react_agent.support.language import phrase
from react_agent.support.text import is_web_address
from react_agent.tools.mcp.lenient_json import SHAPE
from react_agent.tools.mcp.server import McpServer

_VARIABLE = re.compile(
    r"""
    \$\{ (?: env: )? (?P<name> [^{}]*? )      # ${NAME} or ${env:NAME}
    (?: :- (?P<default> [^{}]* ) )? \}        # ${NAME:-default}
    """,
    re.VERBOSE,
)
_FOLDERS = {"workspaceFolder": Path.cwd, "userHome": Path.home}  # VS Code's variables
_TRANSPORTS = ("", "stdio", "sse", "http", "streamablehttp")


def read_servers(data: object, origin: str, environ: Mapping[str, str]) -> list[McpServer]:
    """The servers that are not disabled."""
    if isinstance(data, Mapping) and isinstance(data.get("mcp"), Mapping):
        data = data["mcp"]  # as in VS Code's settings.json
    entries = data.get("mcpServers", data.get("servers")) if isinstance(data, Mapping) else None
    if not isinstance(entries, Mapping):
        raise UsageError(
            phrase('{}: there is no "mcpServers" object. The shape is {}.', origin, SHAPE)
        )
    servers = []
    for name, settings in entries.items():
        try:
            entry = _ServerSettings(settings, environ)
            if entry.is_enabled():
                servers.append(entry.server(str(name)))
        except UsageError as error:
            raise UsageError(phrase('{}, server "{}": {}', origin, name, error)) from None
    return servers


def server_at(url: str, transport: str = "") -> McpServer:
    if not is_web_address(url):
        raise UsageError(
            "The MCP server's URL must look like https://HOST[:PORT]/PATH, or the same with http."
        )
    is_sse = transport == "sse" if transport else urlsplit(url).path.rstrip("/").endswith("/sse")
    return McpServer(url=url, sse=is_sse)


def split_command(text: str) -> list[str]:
    if shutil.which(text):  # a program with a space in its path
        return [text]
    try:
        words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise UsageError(
            phrase("Cannot read the MCP command: {}. Check its quotes.", error)
        ) from None
    return [os.path.expanduser(word) for word in words]  # noqa: PTH111 - most words are not paths


class _ServerSettings:
    """The settings of one server. Those that only other programs know are passed over."""

    def __init__(self, settings: object, environ: Mapping[str, str]) -> None:
        if not isinstance(settings, Mapping):
            raise UsageError(phrase("its settings must be an object, as in {}.", SHAPE))
        self._settings = settings
        self._environ = environ
        self._variables: list[str] = []
        self._variable_names: list[str] = []

    def is_enabled(self) -> bool:
        disabled = self._text("disabled").lower()
        if disabled not in ("", "true", "false"):
            raise UsageError('"disabled" must be true or false.')
        return disabled != "true"

    def server(self, name: str) -> McpServer:
        server = self._unnamed_server()
        return replace(
            server,
            name=name,
            variables=tuple(self._variables),
            variable_names=tuple(self._variable_names),
        )

    def _unnamed_server(self) -> McpServer:
        command = self._text("command")
        url = self._text("url", "serverUrl", "httpUrl", "baseUrl")
        transport = re.sub("[-_ ]", "", self._text("type", "transport").lower())
        if transport not in _TRANSPORTS:
            raise UsageError('"type" must be stdio, http or sse.')
        if bool(command) == bool(url):
            raise UsageError('give either a "command" or a "url".')
        if url:
            return replace(server_at(url, transport), headers=self._headers())
        args = self._settings.get("args") or []
        if not isinstance(args, list | tuple):
            raise UsageError('"args" must be a list, as in ["server.py", "--stdio"].')
        program = [os.path.expanduser(command)] if args else split_command(command)  # noqa: PTH111
        return McpServer(
            command=(*program, *(self._expand(each, "args") for each in args)),
            env=self._table("env"),
            cwd=os.path.expanduser(self._text("cwd")) or None,  # noqa: PTH111
        )

    def _headers(self) -> dict[str, str]:
        headers = self._table("headers")
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable()):
                raise UsageError(
                    phrase(
                        "the header {} must be one line of ASCII. Check what was pasted there.",
                        name,
                    )
                )
        return headers

    def _table(self, key: str) -> dict[str, str]:
        table = self._settings.get(key) or {}
        if not isinstance(table, Mapping):
            raise UsageError(phrase('"{}" must be an object, as in {{"NAME": "value"}}.', key))
        return {
            name: self._expand(value, name) for name, value in table.items() if value is not None
        }

    def _text(self, *keys: str) -> str:
        """The value under the first of these keys that has one."""
        for key in keys:
            if self._settings.get(key) is not None:
                return self._expand(self._settings[key], key)
        return ""

    def _expand(self, value: object, key: str) -> str:
        if isinstance(value, int | float):
            return json.dumps(value)
        if not isinstance(value, str | os.PathLike):
            raise UsageError(phrase('"{}" must hold text, not a {}.', key, type(value).__name__))
        return _VARIABLE.sub(self._value_of_variable, os.fspath(value)).strip()

    def _value_of_variable(self, found: re.Match[str]) -> str:
        name = found["name"].strip()
        if name in _FOLDERS:
            return str(_FOLDERS[name]())
        if name.startswith("input:"):
            raise UsageError(
                phrase("only an editor can ask for ${{{}}}. Use ${{VARIABLE}}, and set that.", name)
            )
        value = self._environ.get(name)
        if not value and found["default"] is not None:
            value = found["default"]
        if value is None:
            raise UsageError(
                phrase("the variable {} is not set. Set it, or write ${{{}:-default}}.", name, name)
            )
        self._variables.append(value)
        self._variable_names.append(name)
        return value
