"""The model's own function calling, through its own chat template, in a bare loop."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import httpx


def build(
    url: str, schemas: list[dict[str, Any]], call: Callable[..., str], steps: int
) -> Callable[..., str | None]:
    tools = [{"type": "function", "function": schema} for schema in schemas]
    names = {schema["name"] for schema in schemas}

    def result(made: dict[str, Any]) -> str:
        try:
            if made["name"] not in names or not isinstance(args := made.get("arguments", {}), dict):
                raise ValueError("There is no such tool, or its arguments are not an object.")
            return call(made["name"], args)
        except ValueError as error:
            return f"Error: {error}"

    def ask(question: str, *history: dict[str, Any]) -> str | None:
        messages = [*history, {"role": "user", "content": question}]
        for _ in range(steps):
            body = {"messages": messages, "tools": tools}
            response = httpx.post(
                f"{url}/chat/completions", json=body, timeout=None, trust_env=False
            )
            text: str = (
                response.raise_for_status().json()["choices"][0]["message"]["content"].strip()
            )
            if not (calls := list(_calls(text))):
                return text or None
            # The engine leaves out Granite's marker, which is a special token.
            messages.append(
                {"role": "assistant", "content": "<|tool_call|>" * text.startswith("[") + text}
            )
            messages += [{"role": "tool", "content": result(made)} for made in calls]
        return None

    return ask


def _calls(text: str) -> Iterator[dict[str, Any]]:
    """The engine does not read these models' calls: JSON objects that start with a name."""
    for found in re.finditer(
        r'(?:^|[\[,>])\s*(\{\s*"name"\s*:\s*"\w+"\s*,\s*"arguments")', text, re.MULTILINE
    ):
        with suppress(ValueError):
            yield json.JSONDecoder().raw_decode(text, found.start(1))[0]
