"""Offers one server's tools, and makes their calls through whichever session is open."""

import asyncio
import re
import threading
import weakref
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from mcp import types
from mcp.shared.exceptions import ConnectionClosedError

from react_agent.errors import ToolError, UsageError
from react_agent.support.language import say
from react_agent.toolkit.tool import Tool
from react_agent.tools.mcp.delivery import (
    NotDelivered,
)
from react_agent.tools.mcp.results import text_of
from react_agent.tools.mcp.server import McpServer
from react_agent.tools.mcp.session import McpSession

_LONGEST_NAME = 60  # Function-calling services take 64 characters, and a number may be added.
_LONGEST_PREFIX = 20


class McpConnection:
    """One server, started again if it is lost, and ended when nothing refers to it any more."""

    def __init__(self, server: McpServer) -> None:
        self._server = server
        self._lock = threading.Lock()
        self._closed = False
        self._session = self._new_session()

    def tools(self, *, trust: bool | Literal["reads"]) -> list[tuple[str, Tool]]:
        """The server's tools, each after its own name for it. This waits until it has started."""
        client, listed = self._session.ready.result()
        own_name = client.server_info.name if client.server_info else ""
        prefix = (self._server.name or own_name or "mcp")[:_LONGEST_PREFIX]
        tools = []
        for each in listed:
            description = each.description or each.title or ""
            name = _plain(each.name)
            # A server that is not trusted could say that any tool only reads.
            read_only = bool(trust and each.annotations and each.annotations.read_only_hint)
            tool = Tool.from_schema(
                {"name": name, "description": description, "parameters": each.input_schema},
                partial(self._call, each.name),
                needs_approval="never" if trust is True or read_only else True,
                read_only=read_only,
            )
            tools.append((each.name, replace(tool, _qualified_name=_plain(f"{prefix}_{name}"))))
        return tools

    def with_instructions(self, tool: Tool) -> Tool:
        """The tool, carrying the server's instructions for all of its tools."""
        client, _ = self._session.ready.result()
        description = _with_instructions(tool.description, client.instructions or "")
        return replace(tool, _description=description)

    async def _call(self, name: str, /, **args: Any) -> str:
        try:
            result = await self._deliver(name, args)
        except ToolError:
            raise
        except UsageError as error:
            raise ToolError(str(error)) from None
        except ConnectionClosedError:
            raise ToolError(
                say(
                    "{} stopped or dropped the connection, "
                    "so the call may or may not have taken effect. "
                    "The next call will connect again.",
                    self._server.title,
                )
            ) from None
        except Exception as error:
            reason = self._server.hide(str(error))[:1000]
            raise ToolError(say("{} failed the call: {}", self._server.title, reason)) from None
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
            say("{} ended a new session at once, so the call has not run.", self._server.title)
        )

    def _open_session(self) -> McpSession:
        with self._lock:
            if self._closed:
                raise ToolError(
                    say("{} has been closed, so its tools cannot be used.", self._server.title)
                )
            if self._session.is_over:
                self._session = self._new_session()
            return self._session

    def close(self) -> McpSession:
        """Refuse further calls, and return the session that is left to stop."""
        with self._lock:
            self._closed = True
            return self._session

    def _new_session(self) -> McpSession:
        session = McpSession(self._server)
        weakref.finalize(self, session.stop)
        return session


def _with_instructions(description: str, instructions: str) -> str:
    """The instructions are put on one line, so that no part of them can pass for a step."""
    words = " ".join(instructions.split())
    if not words:
        return description
    note = f"Instructions from this tool's server, for all its tools: {words}"
    return f"{description} {note}" if description else note


def _plain(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)[:_LONGEST_NAME] or "tool"
