"""Loads OpenAPI documents, and calls each operation once on a stand-in on this machine.

python -m benchmarks.openapi DOCUMENT...

No request goes to a document's own hosts.
"""

import json
import logging
import statistics
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from react_agent import Agent, Tool, ToolError
from react_agent.toolkit.schema import branches_of, choices_of, required_of, types_of
from react_agent.tools import openapi_tools

_SAMPLES = {"integer": 7, "number": 1.5, "boolean": True, "string": "a&值"}


class StandIn(BaseHTTPRequestHandler):
    def answer(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(204)
        self.end_headers()

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = answer

    def log_message(self, *_: Any) -> None:
        pass


def sample(part: object, root: dict[str, Any], depth: int = 0) -> Any:
    """A value of the schema's shape. It has every argument, and a few of the fields inside each."""
    schema = branches_of(part, root)[0]
    types = types_of(schema) or ["object" if "properties" in schema else "string"]
    if choices := choices_of(schema):
        return choices[0]
    if types[0] == "array":
        return [sample(schema.get("items"), root, depth + 1)] if depth < 6 else []
    if types[0] == "object":
        properties = schema.get("properties", {})
        names = (required_of(schema) or list(properties)[:1]) if depth else properties
        return {name: sample(properties.get(name), root, depth + 1) for name in names if depth < 6}
    return _SAMPLES.get(types[0])


def is_sent(tool: Tool) -> bool:
    try:
        return tool(**sample(tool.parameters, tool.parameters)).startswith("HTTP 204")
    except ToolError as error:
        print(f"{tool.name}: {error}", file=sys.stderr)
        return False


def main() -> None:
    logging.basicConfig(format="%(message)s")
    server = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print("| Document | MB | Offered | Left out | Called | Load, s | Schema: median, largest |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for path in map(Path, sys.argv[1:]):
        start = time.perf_counter()
        tools = openapi_tools(path, base_url=f"http://127.0.0.1:{server.server_port}")
        seconds = time.perf_counter() - start
        Agent("openai:unused", tools=tools)
        sizes = [len(json.dumps(tool.parameters, ensure_ascii=False)) for tool in tools]
        cells = [
            path.name,
            f"{path.stat().st_size / 1e6:.2f}",
            len(tools),
            len(tools.skipped),
            sum(map(is_sent, tools)),
            f"{seconds:.2f}",
            f"{statistics.median(sizes):,.0f}, {max(sizes):,}",
        ]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
