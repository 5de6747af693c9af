"""Opening the streams to one server, and explaining why a server did not start."""

import os
import re
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TextIO, cast

import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from react_agent.tools.mcp.server import SCRIPTS, McpServer

_LOG_BYTES, _LOG_LINES, _LOG_WIDTH = 16_000, 6, 300
_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class McpTransport:
    def __init__(self, server: McpServer) -> None:
        self._server = server
        self._log = ""  # the end of a process's stderr
        self._status = 0  # of the last HTTP response

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        server = self._server
        if server.command:
            program, *args = server.command
            parameters = StdioServerParameters(command=program, args=args, env=server.env, cwd=server.cwd)
            with tempfile.TemporaryFile("a+b") as log:  # Unlike a pipe, a file needs no reader.
                try:
                    async with stdio_client(parameters, errlog=cast(TextIO, log)) as streams:
                        yield streams
                finally:
                    log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_BYTES))
                    self._log = log.read().decode(errors="replace")
        elif server.sse:
            async with sse_client(server.url, httpx_client_factory=self._http_client) as streams:
                yield streams
        else:
            http = self._http_client()
            async with http, streamable_http_client(server.url, http_client=http) as streams:
                yield streams

    def _http_client(self, *_: object, **__: object) -> httpx2.AsyncClient:
        async def keep_status(response: httpx2.Response) -> None:
            if response.request.method != "DELETE":  # A DELETE only ends the session.
                self._status = response.status_code

        # Reading has no limit of its own: a call has the run's, and a stream may be quiet for hours.
        timeout = httpx2.Timeout(30, read=None)
        hooks = {"response": [keep_status]}
        return httpx2.AsyncClient(headers=self._server.headers, timeout=timeout, event_hooks=hooks)

    def explain(self, error: BaseException) -> str:
        """The cause and the fix of a failed start."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = self._process_fault(error) if self._server.command else self._http_fault(error)
        lines = [line for line in self._server.hide(_CONTROLS.sub("", self._log)).split("\n") if line.strip()]
        quoted = "".join(f"\n  {line[:_LOG_WIDTH]}" for line in lines[-_LOG_LINES:])
        return f"{cause} Its last output was:{quoted}" if quoted else cause

    def _process_fault(self, error: BaseException) -> str:
        server = self._server
        program = server.hide(server.command[0])
        if server.cwd and not Path(server.cwd).is_dir():
            return f'there is no folder {server.hide(server.cwd)}. Correct its "cwd".'
        if isinstance(error, OSError) and program.endswith(SCRIPTS) and Path(program).is_file():
            return f'{program} is a script. Put its interpreter first, as in "python server.py".'
        if isinstance(error, FileNotFoundError):
            return f"there is no program {program}. Install it, or give its full path."
        if isinstance(error, OSError) and error.strerror:
            return f"{program} cannot be run: {error.strerror}. Check the command."
        if isinstance(error, ConnectionClosedError):
            return "it exited. Check that the command runs an MCP server on stdio."
        return f"{self._quote(error)}. Check that the command runs an MCP server on stdio."

    def _http_fault(self, error: BaseException) -> str:
        if self._status in (401, 403):
            return f'it answered HTTP {self._status}. Check its key, which usually goes in "headers".'
        cause = f"it answered HTTP {self._status}" if self._status >= 300 else self._quote(error)
        if not self._status or self._status >= 500:
            return f"{cause}. Check the address, and that the server is running."
        return f'{cause}. Check the path, which often ends in /mcp or /sse, and the "type" (http or sse).'

    def _quote(self, error: BaseException) -> str:
        text = _CONTROLS.sub("", self._server.hide(str(error)))
        return text[:_LOG_WIDTH].rstrip(".") or type(error).__name__
