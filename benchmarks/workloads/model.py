"""A scripted model that looks up as many keys as it is asked to. It serves until stdin closes."""

import json
import re
import sys
import time
from collections import deque
from typing import Any

from tests.helpers.model_server import ModelServer

THOUGHT = "I need the next record, so I will look it up."
ANSWER = "Every record is on shelf 7."


def reply(body: dict[str, Any]) -> str:
    prompt = str(body["messages"])
    wanted = int(re.findall(r"Look up (\d+) keys", prompt)[0])
    done = max(map(int, re.findall(r"record of k(\d+)", prompt)), default=0)
    if "keys slowly" in prompt:
        time.sleep(1)
    key = f"k{done + 1}" if done < wanted else None
    return _xml(key) if body["model"] == "dspy" else _react(key)


def _react(key: str | None) -> str:
    if key is None:
        return f"Thought: I now know the final answer.\nFinal Answer: {ANSWER}"
    return f'Thought: {THOUGHT}\nAction: lookup\nAction Input: {{"key": "{key}"}}'


def _xml(key: str | None) -> str:
    call = (
        {"name": "lookup", "args": {"key": key}}
        if key
        else {"name": "submit", "args": {"answer": ANSWER}}
    )
    calls = json.dumps({"tool_calls": [call]})
    return f"<next_thought>\n{THOUGHT}\n</next_thought>\n<tool_calls>\n{calls}\n</tool_calls>"


if __name__ == "__main__":
    with ModelServer(reply, chunk_size=4) as server:  # type: ignore[no-untyped-call]
        server.requests = deque(maxlen=1)  # a large batch would fill the memory
        print(server.url, flush=True)
        sys.stdin.read()
