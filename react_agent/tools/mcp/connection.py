"""Sessions with servers. They live on a loop of their own, so any thread or event loop may call them."""

import asyncio
import atexit
import concurrent.futures
import logging
import math
import os
import re
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TextIO, cast

import anyio
import httpx2
from mcp import Client, types
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from react_agent.drivers.background import LoopThread
from react_agent.errors import ToolError, UsageError
from react_agent.support.text import one_line
from react_agent.toolkit.tool import Tool
from react_agent.tools.mcp.delivery import (
    Delivery,
    NotDelivered,
    WatchedStream,
    current_delivery,
    notice_expiry,
)
from react_agent.tools.mcp.results import text_of
from react_agent.tools.mcp.server import SCRIPTS, McpServer
from react_agent.tools.mcp.surrogates import accept_half_characters

START_SECONDS = 60.0  # npx and uvx may have to download the server first.
_STOP_SECONDS = 8  # In this time the SDK asks a process to end, then terminates it, then kills it.
_MOST_PAGES = 1000
_LOG_BYTES, _LOG_LINES, _LOG_WIDTH = 16_000, 6, 300
_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")

_open_sessions: defaultdict[int, set["McpSession"]] = defaultdict(set)  # by process id

accept_half_characters()


class McpConnection:
    """One server, started again if it is lost, and ended when nothing refers to it any more."""

    def __init__(self, server: McpServer) -> None:
        self._server = server
        self._lock = threading.Lock()
        self._closed = False
        self._start()

    @property
    def name(self) -> str:
        info = self._session.ready.result()[0].server_info
        return self._server.name or (info and info.name) or "mcp"

    def tools(self) -> list[types.Tool]:
        """The server's tools, once it has started."""
        return self._session.ready.result()[1]

    def as_tool(self, listed: types.Tool, name: str, *, trust: bool) -> Tool:
        description = listed.description or listed.title
        if listed is self.tools()[0]:
            description = " ".join(filter(None, [description, self._instructions()]))
        schema = {"name": name, "description": description, "parameters": listed.input_schema}
        # A server that is not trusted could say that any tool only reads.
        read_only = trust and bool(listed.annotations and listed.annotations.read_only_hint)
        call = partial(self._call, listed.name)
        return Tool.from_schema(schema, call, needs_approval=not trust, read_only=read_only)

    def _instructions(self) -> str:
        """What the server says of all its tools. It is one line, so that no part can pass for a step."""
        client, _ = self._session.ready.result()
        words = (client.instructions or "").split()
        return (
            " ".join(["Instructions from this tool's server, for all its tools:", *words])
            if words
            else ""
        )

    async def _call(self, name: str, /, **args: Any) -> str:
        try:
            result = await self._deliver(name, args)
        except ToolError:
            raise
        except UsageError as error:
            raise ToolError(str(error)) from None
        except ConnectionClosedError:
            raise ToolError(
                f"{self._server.title} stopped or dropped the connection, so the call may or may not have "
                "taken effect. The next call will connect again."
            ) from None
        except Exception as error:
            reason = self._server.hide(str(error))[:1000]
            raise ToolError(f"{self._server.title} failed the call: {reason}") from None
        if result.is_error:
            raise ToolError(self._server.hide(text_of(result)))
        return text_of(result)

    async def _deliver(self, name: str, args: dict[str, Any]) -> types.CallToolResult:
        """Make the call, in a new session if the old one turns out to be over."""
        for _ in range(2):
            session = self._open_session()
            call = asyncio.run_coroutine_threadsafe(session.call(name, args), session.loop)
            with suppress(NotDelivered):
                return await asyncio.wrap_future(call)
        raise ToolError(
            f"{self._server.title} ended a new session at once, so the call has not run."
        )

    def _open_session(self) -> "McpSession":
        with self._lock:
            if self._closed:
                raise ToolError(
                    f"{self._server.title} has been closed, so its tools cannot be used."
                )
            if self._session.is_over:
                self._start()
            return self._session

    def close(self) -> "McpSession":
        """Refuse further calls, and return the session that is left to stop."""
        with self._lock:
            self._closed = True
            return self._session

    def _start(self) -> None:
        self._session = McpSession(self._server)
        weakref.finalize(self, self._session.stop)


class McpSession:
    """The time from one start of a server, or one connection to it, until its end."""

    def __init__(self, server: McpServer) -> None:
        self._server = server
        self._log = ""  # the end of a process's stderr
        self._status = 0  # of the last HTTP response
        self._calls_running = 0
        self.is_over = False  # It takes no more calls.
        self.ready: concurrent.futures.Future[tuple[Client, list[types.Tool]]] = (
            concurrent.futures.Future()
        )
        self.ready.set_running_or_notify_cancel()  # A caller who gives up must not cancel it.
        self._stopping = asyncio.Event()
        self.loop = _loop(os.getpid())
        self._task = asyncio.run_coroutine_threadsafe(self._run(), self.loop)
        _open_sessions[os.getpid()].add(self)
        self._task.add_done_callback(lambda _: _open_sessions[os.getpid()].discard(self))

    def stop(self) -> None:
        self.is_over = True
        self.loop.call_soon_threadsafe(self._stopping.set)

    async def call(self, name: str, args: dict[str, Any]) -> types.CallToolResult:
        """Call a tool. This runs on the sessions' loop."""
        client, _ = await asyncio.wrap_future(self.ready)
        if self.is_over:
            raise NotDelivered
        delivery = Delivery()
        current_delivery.set(delivery)
        self._calls_running += 1
        try:
            with delivery.waiting:
                return await client.call_tool(name, args)
            self.is_over = True  # The server no longer has the session.
            raise NotDelivered
        except ConnectionClosedError:
            self.is_over = True
            if delivery.was_sent:
                raise
            raise NotDelivered from None
        finally:
            self._calls_running -= 1
            if (
                self.is_over and not self._calls_running
            ):  # Each other call must learn its own outcome first.
                self.stop()

    async def _run(self) -> None:
        failure: Exception = InterruptedError("it was closed")
        try:
            # Task.cancel() would interrupt the SDK's shielded shutdown, and leave the process running.
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._stay_connected)
                await self._stopping.wait()
                tasks.cancel_scope.cancel()
        except Exception as error:
            failure = error
        self.is_over = True
        if not self.ready.done():
            message = f"{self._server.title} did not start: {self._explain(failure)}"
            self.ready.set_exception(UsageError(message))

    async def _stay_connected(self) -> None:
        with anyio.move_on_after(START_SECONDS) as starting:
            # The model reads a result as text, so one that strays from its output schema is still of use.
            async with Client(self._watched_streams(), validate_tool_results=False) as client:
                tools = await _list_tools(client)
                starting.deadline = math.inf
                self.ready.set_result((client, tools))
                await anyio.sleep_forever()
        raise TimeoutError(f"it gave no answer in {START_SECONDS:g} seconds")

    @asynccontextmanager
    async def _watched_streams(self) -> AsyncIterator[Any]:
        async with self._streams() as (incoming, outgoing):
            yield incoming, WatchedStream(outgoing)

    @asynccontextmanager
    async def _streams(self) -> AsyncIterator[Any]:
        server = self._server
        if server.command:
            program, *args = server.command
            parameters = StdioServerParameters(
                command=program, args=args, env=server.env, cwd=server.cwd
            )
            with tempfile.TemporaryFile("a+b") as log:  # Unlike a pipe, a file needs no reader.
                try:
                    async with stdio_client(parameters, errlog=cast(TextIO, log)) as streams:
                        yield streams
                finally:
                    log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_BYTES))
                    self._log = log.read().decode(errors="replace")
        elif server.sse:
            # By default the SDK rejects a result of over 1 MB, though only over HTTP.
            transport = sse_client(
                server.url, httpx_client_factory=self._http_client, max_sse_event_size=None
            )
            async with transport as streams:
                yield streams
        else:
            http = self._http_client()
            transport = streamable_http_client(
                server.url, http_client=http, max_sse_event_size=None
            )
            async with http, transport as streams:
                yield streams

    def _http_client(self, *_: object, **__: object) -> httpx2.AsyncClient:
        async def keep_status(response: httpx2.Response) -> None:
            if response.request.method != "DELETE":  # A DELETE only ends the session.
                self._status = response.status_code

        # Reading has no limit of its own: a call has the run's, and a stream may be quiet for hours.
        timeout = httpx2.Timeout(30, read=None)
        http = httpx2.AsyncClient(headers=self._server.headers, timeout=timeout)
        http.event_hooks["response"] = [
            keep_status,
            partial(notice_expiry, http, is_sse=self._server.sse),
        ]
        return http

    def _explain(self, error: BaseException) -> str:
        """The cause and the fix of a failed start."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = self._process_fault(error) if self._server.command else self._http_fault(error)
        lines = [
            line
            for line in self._server.hide(_CONTROLS.sub("", self._log)).split("\n")
            if line.strip()
        ]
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
            return (
                f'it answered HTTP {self._status}. Check its key, which usually goes in "headers".'
            )
        cause = f"it answered HTTP {self._status}" if self._status >= 300 else self._quote(error)
        if not self._status or self._status >= 500:
            return f"{cause}. Check the address, and that the server is running."
        return f'{cause}. Check the path, which often ends in /mcp or /sse, and the "type" (http or sse).'

    def _quote(self, error: BaseException) -> str:
        text = _CONTROLS.sub("", self._server.hide(str(error)))
        return one_line(text, _LOG_WIDTH).rstrip(".") or type(error).__name__


async def _list_tools(client: Client) -> list[types.Tool]:
    if client.server_capabilities.tools is None:
        return []
    tools: dict[str, types.Tool] = {}
    cursor = None
    for _ in range(_MOST_PAGES):
        page = await _page_at(client, cursor)
        # Some servers mean "no more" by an empty cursor, and start again when they are sent it.
        is_repeat = (
            cursor == "" and bool(page.tools) and all(each.name in tools for each in page.tools)
        )
        is_stuck = page.next_cursor == cursor and not page.tools
        tools.update({each.name: each for each in page.tools})
        if page.next_cursor is None or is_repeat or is_stuck:
            return list(tools.values())
        cursor = page.next_cursor
    raise ValueError("its list of tools never ends")


async def _page_at(client: Client, cursor: str | None) -> types.ListToolsResult:
    try:
        return await client.list_tools(cursor=cursor)
    except MCPError as error:
        if cursor != "" or isinstance(error, ConnectionClosedError):
            raise
        return types.ListToolsResult(
            tools=[]
        )  # It rejects its own empty cursor, so that meant "no more".


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """The sessions' event loop. Each process has its own, since a fork does not copy the loop's thread."""
    # With no handler, Python would print the SDK's tracebacks, which quote the server's raw output.
    for name in ("mcp", "client"):
        logging.getLogger(name).addHandler(logging.NullHandler())
    atexit.register(lambda: stop_sessions(list(_open_sessions[os.getpid()])))
    return LoopThread().loop


def stop_sessions(sessions: list[McpSession]) -> None:
    """End these sessions side by side, and wait for them."""
    for session in sessions:
        session.stop()
    concurrent.futures.wait([each._task for each in sessions], _STOP_SECONDS)
