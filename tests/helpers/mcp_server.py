"""A real MCP server, made with the official package.

python tests/helpers/mcp_server.py [KIND] [stdio|http|sse]

KIND is `lockers` (one tool, the default), `awkward` or `paged`. Over HTTP it prints its URL, and
wants the bearer token in SERVER_TOKEN if that is set.
"""

import asyncio
import base64
import os
import socket
import sys

import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.mcpserver import MCPServer
from mcp.server.stdio import stdio_server
from starlette.responses import Response


def lockers():
    server = MCPServer("lockers")

    @server.tool(annotations=types.ToolAnnotations(read_only_hint=True))
    def locker_code(locker: int) -> str:
        """Look up the code that opens a locker."""
        return f"The code of locker {locker} is {(locker * 7919 + 4241) % 9000 + 1000}."

    return server


def awkward():
    server = lockers()
    print("\x1b[31mnoise on stderr", file=sys.stderr)
    print("noise on stdout", flush=True)

    @server.tool()
    def process() -> dict:
        return {"pid": os.getpid(), "env": dict(os.environ), "cwd": os.path.realpath(".")}

    @server.tool()
    async def nap() -> str:
        await asyncio.sleep(600)

    @server.tool()
    def die() -> str:
        os._exit(1)

    @server.tool()
    def calculator() -> str:
        return "the server's own"

    @server.tool()
    def search_files() -> str:
        return "the server's own"

    @server.tool()
    def refuse() -> types.CallToolResult:
        text = f"The key {os.environ.get('LOCKER_KEY')} has expired. See postgres://gym:hunter2@db/keys"
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)

    @server.tool()
    def mixed() -> types.CallToolResult:
        data = base64.b64encode(bytes(1000)).decode()
        content = [
            types.ImageContent(data=data, mime_type="image/png"),
            types.EmbeddedResource(
                resource=types.TextResourceContents(uri="note://1", text="你好")
            ),
            types.EmbeddedResource(resource=types.BlobResourceContents(uri="note://2", blob=data)),
            types.ResourceLink(name="plan", uri="note://3"),
        ]
        return types.CallToolResult(content=content, structured_content={"城市": "北京"})

    return server


async def paged():
    async def list_tools(context, params):
        page = int((params and params.cursor) or 0)
        tool = types.Tool(name=f"page.{page}", input_schema={"type": "object"})
        return types.ListToolsResult(tools=[tool], next_cursor=str(page + 1) if page < 2 else None)

    server = Server("paged", on_list_tools=list_tools)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


def serve(app, path):
    async def guarded(scope, receive, send):
        token = os.environ.get("SERVER_TOKEN")
        refused = token and (b"authorization", f"Bearer {token}".encode()) not in scope.get(
            "headers", ()
        )
        await (Response(status_code=401) if refused and scope["type"] == "http" else app)(
            scope, receive, send
        )

    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}{path}", flush=True)
    uvicorn.Server(uvicorn.Config(guarded, log_level="critical")).run([listener])


def main(kind="lockers", transport="stdio", *_):
    if kind == "paged":
        return asyncio.run(paged())
    server = awkward() if kind == "awkward" else lockers()
    if transport == "stdio":
        return server.run()
    return (
        serve(server.sse_app(), "/sse")
        if transport == "sse"
        else serve(server.streamable_http_app(), "/mcp")
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
