"""Sessions with servers. They have their own event loop, so any thread or loop may call them."""

import asyncio
import atexit
import concurrent.futures
import logging
import math
import os
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from typing import Any, NamedTuple, TextIO, cast

import anyio
import httpx2
from mcp import Client, types
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from react_agent.drivers.background import LoopThread
from react_agent.errors import UsageError
from react_agent.support.language import say
from react_agent.tools.mcp.delivery import (
    Delivery,
    NotDelivered,
    WatchedStream,
    current_delivery,
    notice_expiry,
)
from react_agent.tools.mcp.diagnosis import explain
from react_agent.tools.mcp.listing import list_tools
from react_agent.tools.mcp.server import McpServer
from react_agent.tools.mcp.surrogates import accept_half_characters

START_SECONDS = 60.0  # npx and uvx may have to download the server first.
_STOP_SECONDS = 8  # In this time the SDK asks a process to end, then terminates it, then kills it.
_LOG_BYTES = 16_000

_open_sessions: defaultdict[int, set["McpSession"]] = defaultdict(set)  # by process id

accept_half_characters()


class Connected(NamedTuple):
    client: Client
    tools: list[types.Tool]


class McpSession:
    """The time from one start of a server, or one connection to it, until its end."""

    def __init__(self, server: McpServer) -> None:
        self._server = server
        self._log = ""  # the end of a process's stderr
        self._status = 0  # of the last HTTP response
        self._calls_running = 0
        self.is_over = False  # It takes no more calls.
        self.ready: concurrent.futures.Future[Connected] = concurrent.futures.Future()
        self.ready.set_running_or_notify_cancel()  # A caller who gives up must not cancel it.
        self._stopping = asyncio.Event()
        self.loop = _loop(os.getpid())
        self.task = asyncio.run_coroutine_threadsafe(self._run(), self.loop)
        _open_sessions[os.getpid()].add(self)
        self.task.add_done_callback(lambda _: _open_sessions[os.getpid()].discard(self))

    def stop(self) -> None:
        self.is_over = True
        self.loop.call_soon_threadsafe(self._stopping.set)

    async def call(self, name: str, args: dict[str, Any]) -> types.CallToolResult:
        """Call a tool. This runs on the sessions' loop."""
        connected = await asyncio.wrap_future(self.ready)
        if self.is_over:
            raise NotDelivered
        delivery = Delivery()
        current_delivery.set(delivery)
        self._calls_running += 1
        try:
            with delivery.waiting:
                return await connected.client.call_tool(name, args)
            # The wait was cancelled, because the server no longer has the session.
            self.is_over = True
            raise NotDelivered
        except ConnectionClosedError:
            self.is_over = True
            if delivery.was_sent:
                raise
            raise NotDelivered from None
        finally:
            self._calls_running -= 1
            # Each other call must learn its own outcome before the session stops.
            if self.is_over and not self._calls_running:
                self.stop()

    async def _run(self) -> None:
        failure: Exception = InterruptedError(say("it was closed"))
        try:
            # Task.cancel() would interrupt the SDK's shutdown, and leave the process running.
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._stay_connected)
                await self._stopping.wait()
                tasks.cancel_scope.cancel()
        except Exception as error:
            failure = error
        self.is_over = True
        if not self.ready.done():
            cause = explain(self._server, failure, log=self._log, status=self._status)
            self.ready.set_exception(
                UsageError(say("{} did not start: {}", self._server.title, cause))
            )

    async def _stay_connected(self) -> None:
        with anyio.move_on_after(START_SECONDS) as starting:
            # The model reads a result as text, so one that breaks its schema is still of use.
            async with Client(self._watched_streams(), validate_tool_results=False) as client:
                tools = await list_tools(client)
                starting.deadline = math.inf
                self.ready.set_result(Connected(client, tools))
                await anyio.sleep_forever()
        raise TimeoutError(say("it gave no answer in {:g} seconds", START_SECONDS))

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
                    size = log.seek(0, os.SEEK_END)
                    log.seek(max(0, size - _LOG_BYTES))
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

        # Reading has no time limit: a call has the run's, and a stream may be quiet for hours.
        timeout = httpx2.Timeout(30, read=None)
        http = httpx2.AsyncClient(headers=self._server.headers, timeout=timeout)
        http.event_hooks["response"] = [
            keep_status,
            partial(notice_expiry, http, is_sse=self._server.sse),
        ]
        return http


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """The sessions' event loop. Each process has its own, since a fork copies no thread."""
    # With no handler, Python would print the SDK's tracebacks, which quote raw server output.
    for name in ("mcp", "client"):
        logging.getLogger(name).addHandler(logging.NullHandler())
    atexit.register(lambda: stop_sessions(list(_open_sessions[os.getpid()])))
    return LoopThread().loop


def stop_sessions(sessions: list[McpSession]) -> None:
    """End these sessions side by side, and wait for them."""
    for session in sessions:
        session.stop()
    concurrent.futures.wait([each.task for each in sessions], _STOP_SECONDS)
