"""DSPy's `ReAct` with the XML adapter, which asks again for JSON when it cannot read a reply."""

from collections.abc import Callable
from typing import Any

import dspy

dspy.configure_cache(enable_disk_cache=False, enable_memory_cache=False)


def build(
    url: str, schemas: list[dict[str, Any]], call: Callable[..., str], steps: int
) -> Callable[[str], str | None]:
    agent = _agent(url, schemas, call, steps)
    return lambda question: str(agent(question=question).answer)


def build_streaming(*settings: Any) -> Callable[[str], str | None]:
    """Only for measuring cost: once it has streamed a reply, it no longer asks again for JSON."""
    agent = dspy.streamify(_agent(*settings), async_streaming=False)
    return lambda question: str(list(agent(question=question))[-1].answer)


def _agent(url: str, schemas: list[dict[str, Any]], call: Callable[..., str], steps: int) -> Any:
    dspy.configure(
        lm=dspy.LM(
            "openai/dspy",
            model_type="chat",
            api_base=url,
            api_key="none",
            temperature=0,
            cache=False,
        ),
        adapter=dspy.XMLAdapter(use_native_function_calling=False),
    )
    return dspy.ReAct(
        "question -> answer", [_tool(schema, call) for schema in schemas], max_iters=steps
    )


def _tool(schema: dict[str, Any], call: Callable[..., str]) -> Any:
    def run(**args: Any) -> str:
        return call(schema["name"], args)

    arguments = schema["parameters"].get("properties", {})
    return dspy.Tool(
        run, name=schema["name"], desc=schema["description"], args=arguments, arg_types={}
    )
