"""Qwen-Agent's `ReActChat`, with its own prompt and its lenient JSON reader."""

from collections.abc import Callable
from typing import Any

from qwen_agent.agents import react_chat
from qwen_agent.tools.base import BaseTool
from qwen_agent.utils.utils import json_loads


def build(
    url: str, schemas: list[dict[str, Any]], call: Callable[..., str], steps: int
) -> Callable[[str], str | None]:
    react_chat.MAX_LLM_CALL_PER_RUN = steps
    agent = react_chat.ReActChat(
        llm={
            "model": "model",
            "model_server": url,
            "api_key": "none",
            "generate_cfg": {"temperature": 0},
        },
        function_list=[_Tool(schema, call) for schema in schemas],
    )
    return lambda question: _answer(
        agent.run_nonstream([{"role": "user", "content": question}])[-1]["content"]
    )


class _Tool(BaseTool):  # type: ignore[misc]
    def __init__(self, schema: dict[str, Any], call: Callable[..., str]) -> None:
        self.name, self.description, self._call = schema["name"], schema["description"], call
        given = schema["parameters"]
        self.parameters = {"type": "object", "properties": given.get("properties", {})}
        self.parameters["required"] = given.get("required", [])
        self.cfg: dict[str, Any] = {}

    def call(self, params: str, **_: object) -> str:
        # An error is returned, since a raised one would put a whole traceback in the prompt.
        try:
            args = json_loads(params) if self.parameters["properties"] else {}
            if not isinstance(args, dict):
                raise ValueError("Parameters must be formatted as a JSON object.")
            return self._call(self.name, args)
        except ValueError as error:
            return f"Error: {error}"


def _answer(transcript: str) -> str | None:
    """It returns the whole transcript. The last reply is its answer, unless it hit the limit."""
    reply = transcript.rpartition("\nObservation: ")[2].partition("Thought: ")[2]
    return reply.rpartition("Final Answer:")[2].strip() or None
