"""Measure the gateway: its latency, many streams at once, and /health beside the worst bodies.

Usage: python -m benchmarks.gateway [--streams 200] [--requests 300] [--profile lean]
"""

import argparse
import asyncio
import json
import re
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import AsyncIterator
from pathlib import Path
from statistics import quantiles
from typing import Any

import httpx

from benchmarks.tables import table
from tests.helpers.clients import TOOLS
from tests.helpers.common import Command, action, answer
from tests.helpers.model_server import ModelServer, Reply
from tests.helpers.serving import serve_command

GATEWAY = "/v1/chat/completions"
ROUTES = (GATEWAY, "/v1/responses", "/v1/messages", "/chat/agent_chat")
_TLS = ssl.create_default_context()  # or each client would load the certificates again


def answer_for(key: str) -> str:
    return " ".join([key] * 12)


def model(streams: int) -> None:
    """Answer a question with its own key. In a crowd, replies wait until all requests are open."""
    everyone = threading.Barrier(streams, timeout=60)

    def reply(body: dict[str, Any]) -> Reply:
        key = ["none", *re.findall(r"(?:crowd|text|call)-\d+", str(body["messages"]))][-1]
        if key.startswith("crowd"):
            everyone.wait()
        is_call = key.startswith("call")
        written = action("find_owner", boat=key) if is_call else answer(answer_for(key))
        return Reply(written, delay=0.05 if key.startswith("crowd") else 0)

    with ModelServer(reply) as server:
        print(server.url, flush=True)
        sys.stdin.read()


async def frames(client: httpx.AsyncClient, url: str, key: str) -> AsyncIterator[dict[str, Any]]:
    asked = {"query": key, "input": key, "messages": [{"role": "user", "content": key}]}
    body = asked | {"tools": TOOLS, "stream": True}
    async with client.stream("POST", url, json=body) as response:
        async for line in response.raise_for_status().aiter_lines():
            if line.startswith("data: {"):
                yield json.loads(line[6:])


def text_of(frame: dict[str, Any]) -> str:
    match frame:
        case (
            {"choices": [{"delta": {"content": text}}]}
            | {"delta": {"text": text} | str(text)}
            | {"answer": text}
        ):
            return str(text)
    return ""


async def crowd(url: str, streams: int) -> list[object]:
    async def one(key: str) -> str:
        async with httpx.AsyncClient(timeout=90, trust_env=False, verify=_TLS) as client:
            try:
                seen = [frame async for frame in frames(client, url, key)]
            except httpx.HTTPError:
                return "error"
        if any("error" in frame for frame in seen):
            return "error"
        return "right" if "".join(map(text_of, seen)) == answer_for(key) else "crossed"

    start = time.monotonic()
    ends = await asyncio.gather(*(one(f"crowd-{number}") for number in range(streams)))
    return [*map(ends.count, ("right", "error", "crossed")), f"{time.monotonic() - start:.1f} s"]


async def latency(direct: str, gateway: str, kind: str, requests: int, *, whole: bool) -> list[str]:
    """The two addresses take turns. The first ten requests only warm up."""
    times: dict[str, list[float]] = {direct: [], gateway: []}
    async with httpx.AsyncClient(trust_env=False) as client:
        for number in range(requests + 10):
            for url, taken in times.items():
                start, first = time.perf_counter(), 0.0
                async for frame in frames(client, url, f"{kind}-{number}"):
                    assert "error" not in frame, frame
                    first = first or (text_of(frame) and time.perf_counter())
                taken.append(1000 * ((time.perf_counter() if whole else first) - start))
    before, after = (quantiles(taken[10:], n=20) for taken in times.values())
    return [
        f"{value:.1f} ms"
        for at in (9, 18)
        for value in (before[at], after[at], after[at] - before[at])
    ]


def worst_bodies() -> dict[str, dict[str, Any]]:
    """Each is as large as some limit allows, but for the first, which is past one."""

    def user(content: object) -> dict[str, Any]:
        return {"role": "user", "content": content}

    def step(n: int, arguments: str, result: str) -> list[dict[str, Any]]:
        call = {"id": str(n), "function": {"name": "find_owner", "arguments": arguments}}
        return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": result}]

    def steps(count: int, arguments: str, result: str) -> list[dict[str, Any]]:
        return [user("?"), *(each for n in range(count) for each in step(n, arguments, result))]

    fields = {f"field_{n}": {"type": "string", "description": "word " * 14} for n in range(30)}
    tools = [
        {"name": f"tool_{n}", "parameters": {"type": "object", "properties": fields}}
        for n in range(1000)
    ]
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD"}}
    messages = {
        "A million items": [1] * 1_000_000,
        "10,000 messages": [user("word " * 70)] * 10_000,
        "3,333 calls and results": steps(3333, "{}", "word " * 200),
        "A call with 49,000 lists": steps(1, json.dumps({"a": [["word " * 14]] * 49_000}), "ok"),
        "33,000 parts": [user([{"type": "text", "text": "word " * 18}] * 32_999 + [image])],
        "19,000 numbers": [user("?") | {"more": [1e-300] * 19_000}],
        "An image and 2 million words": [user([{"type": "text", "text": "a " * 1_990_000}, image])],
        "3,333 results with no call": [{"role": "tool", "content": "word " * 230}] * 3333,
        "A result of words and numbers": steps(1, "{}", "ab 1 " * 790_000),
        "A result of brackets": steps(1, "{}", "<[" * 1_990_000),
        "A result of labels": steps(1, "{}", "\n\nAction:" * 360_000),
    }
    bodies = {name: {"messages": each, "tools": TOOLS} for name, each in messages.items()}
    runs = {
        "A run after 30,000 messages": {"query": "?", "history": [user("word " * 20)] * 30_000},
        "A run after a result of labels": {"query": "?", "history": messages["A result of labels"]},
        "A run on a question of brackets": {"query": "<[" * 499_000},
    }
    return bodies | {"1,000 tools": {"messages": [user("?")], "tools": tools}} | runs


async def health_beside(server: str, body: dict[str, Any]) -> list[Any]:
    """The body's size, status and time, and the longest wait for /health meanwhile."""
    content, waits = json.dumps(body).encode(), []
    async with httpx.AsyncClient(
        base_url=server, timeout=300, trust_env=False, verify=_TLS
    ) as client:
        start = time.perf_counter()
        path = "/chat/agent_chat" if "query" in body else GATEWAY
        posted = asyncio.create_task(
            client.post(path, content=content, headers={"Content-Type": "application/json"})
        )
        while not posted.done():
            asked = time.perf_counter()
            (await client.get("/health")).raise_for_status()
            waits.append(time.perf_counter() - asked)
            await asyncio.wait([posted], timeout=0.005)
    took = f"{time.perf_counter() - start:.2f} s"
    return [
        f"{len(content) / 1e6:.1f} MB",
        posted.result().status_code,
        took,
        round(1000 * max(waits)),
    ]


async def measure(direct: str, server: str, options: argparse.Namespace) -> bool:
    cases = [
        ("First answer text", "text", False),
        ("A whole answer", "text", True),
        ("A tool call", "call", True),
    ]
    rows = [
        [name, *await latency(direct, server + GATEWAY, kind, options.requests, whole=whole)]
        for name, kind, whole in cases
    ]
    head = ["", "Median: direct", "gateway", "added", "95th percentile: direct", "gateway", "added"]
    print(table(f"Latency: {options.requests} streamed requests, one at a time", head, rows))
    crowds = [[path, *await crowd(server + path, options.streams)] for path in ROUTES]
    print(
        table(
            f"{options.streams} streams at once",
            ["", "Right", "Errors", "Crossed", "In all"],
            crowds,
        )
    )
    worst = [[name, *await health_beside(server, body)] for name, body in worst_bodies().items()]
    print(table("The worst bodies", ["", "Size", "Status", "Took", "Slowest /health, ms"], worst))
    return all(row[1] == options.streams for row in crowds) and all(row[-1] <= 200 for row in worst)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--streams", type=int, default=200, help="default: %(default)s")
    parser.add_argument("--requests", type=int, default=300, help="default: %(default)s")
    parser.add_argument("--profile", default="lean", help="the server's; default: %(default)s")
    parser.add_argument("--model", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.model:
        return model(options.streams)
    command = [
        sys.executable,
        "-m",
        "benchmarks.gateway",
        "--model",
        "--streams",
        str(options.streams),
    ]
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(command, stdin=pipe, stdout=pipe) as scripted,
    ):
        url = scripted.stdout.readline().decode().strip()
        settings = {"REACT_AGENT_HOME": home, "REACT_AGENT_TOKEN": "", "OPENAI_API_KEY": "none"}
        args = ["-m", "openai:m", "--base-url", url, "--profile", options.profile]
        with serve_command(Command(Path(home)), *args, env=settings) as (_, client):
            all_right = asyncio.run(
                measure(f"{url}/chat/completions", str(client.base_url), options)
            )
    return sys.exit(not all_right)


if __name__ == "__main__":
    main()
