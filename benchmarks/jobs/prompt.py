"""What a script is given, and what it gives back."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

Call = tuple[str, dict[str, Any]]  # a tool's name, and the arguments


class NotShownError(Exception):
    """The script needs something that its prompt does not show."""


@dataclass(frozen=True)
class Written:
    """A reply: text, and any calls made through the API's own function calling."""

    text: str = ""
    calls: list[Call] = field(default_factory=list)

    def __str__(self) -> str:
        return self.text + "".join(_call_markup(*call) for call in self.calls)


class Prompt:
    """A request, laid out as Qwen's chat template lays it out."""

    def __init__(self, body: dict[str, Any]) -> None:
        messages = body["messages"]
        schemas = [json.dumps(schema) + "\n" for schema in body.get("tools", ())]
        turns = [f"<|im_start|>{each['role']}\n{_text_of(each)}<|im_end|>\n" for each in messages]
        self.text = "".join([*schemas, *turns, "<|im_start|>assistant\n"])
        self.last = _text_of(messages[-1])
        self.is_first = all(each["role"] != "assistant" for each in messages)

    def need(self, *words: str) -> None:
        """Fail unless the prompt shows these names of tools or fields."""
        for word in words:
            found(re.escape(word), self.text)


def found(pattern: str, text: str) -> str:
    """The first match, or its group if the pattern has one."""
    matches = re.findall(pattern, text)
    if not matches:
        raise NotShownError(f"The prompt does not show {pattern}")
    return str(matches[0])


def _text_of(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content)
    if message["role"] == "tool":
        return f"<tool_response>\n{content}\n</tool_response>"
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    calls = [(each["name"], json.loads(each["arguments"])) for each in functions]
    return str(Written(content, calls))


def _call_markup(name: str, arguments: dict[str, Any]) -> str:
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"
