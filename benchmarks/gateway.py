"""Hold many streams open through `react-agent serve`, and measure the latency that the gateway adds.

Usage: python -m benchmarks.gateway [--streams 200] [--requests 300]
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

GATEWAY, AGENT = "/v1/chat/completions", "/chat/agent_chat"
_TLS = ssl.create_default_context()  # or each client would load the certificates again


def answer_for(key: str) -> str:
    return " ".join([key] * 12)


def model(streams: int) -> None:
    """Answer a question with its own key. No crowd's reply starts until all of its requests are open."""
    everyone = threading.Barrier(streams, timeout=60)

    def reply(body: dict[str, Any]) -> Reply:
        text = str(body["messages"])
        key = re.findall(r"\w+-\d+", text)[-1]
        if key.startswith("crowd"):
            everyone.wait()
        is_call = key.startswith("call")
        written = action("find_owner", boat=key) if is_call else answer(answer_for(key))
        return Reply(written, delay=0.05 if key.startswith("crowd") else 0)

    with ModelServer(reply) as server:
        print(server.url, flush=True)
        sys.stdin.read()


async def frames(client: httpx.AsyncClient, url: str, key: str) -> AsyncIterator[dict[str, Any]]:
    body = {"query": key, "messages": [{"role": "user", "content": key}], "tools": TOOLS, "stream": True}
    async with client.stream("POST", url, json=body) as response:
        async for line in response.raise_for_status().aiter_lines():
            if line.startswith("data: {"):
                yield json.loads(line[6:])


def text_of(frame: dict[str, Any]) -> str:
    choices = frame.get("choices")
    return str(choices[0]["delta"].get("content", "") if choices else frame.get("answer", ""))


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
    return [f"{value:.1f} ms" for at in (9, 18) for value in (before[at], after[at], after[at] - before[at])]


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
    crowds = [[path, *await crowd(server + path, options.streams)] for path in (GATEWAY, AGENT)]
    print(table(f"{options.streams} streams at once", ["", "Right", "Errors", "Crossed", "In all"], crowds))
    return all(row[1] == options.streams for row in crowds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--streams", type=int, default=200, help="default: %(default)s")
    parser.add_argument("--requests", type=int, default=300, help="default: %(default)s")
    parser.add_argument("--model", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.model:
        return model(options.streams)
    command = [sys.executable, "-m", "benchmarks.gateway", "--model", "--streams", str(options.streams)]
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(command, stdin=pipe, stdout=pipe) as scripted,
    ):
        url = scripted.stdout.readline().decode().strip()
        settings = {"REACT_AGENT_HOME": home, "REACT_AGENT_TOKEN": "", "OPENAI_API_KEY": "none"}
        with serve_command(Command(Path(home)), "-m", "openai:m", "--base-url", url, env=settings) as (
            _,
            client,
        ):
            all_right = asyncio.run(measure(f"{url}/chat/completions", str(client.base_url), options))
    return sys.exit(not all_right)


if __name__ == "__main__":
    main()
