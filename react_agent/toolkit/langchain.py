"""Takes an object that has the shape of a LangChain tool, without importing LangChain."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from react_agent.toolkit.schema import Schema, tidy


class LangChainTool(Protocol):
    name: str
    description: str

    def invoke(self, args: Any, /) -> Any: ...


class LangChainSchema(dict[str, Any]):
    """The schema of a tool that builds its own values from its arguments, with pydantic."""


def is_langchain_tool(item: object) -> bool:
    is_described = all(
        isinstance(getattr(item, name, None), str) for name in ("name", "description")
    )
    return is_described and callable(getattr(item, "invoke", None))


def parts_of(item: Any) -> tuple[Callable[..., Any], Any]:
    """A function that calls it, and the options of `tool` that describe it."""

    def call(**args: Any) -> Any:
        return item.invoke(args)

    async def call_async(**args: Any) -> Any:
        return await item.ainvoke(args)

    is_async = getattr(item, "coroutine", None) and not getattr(item, "func", None)
    options = {
        "name": item.name,
        "description": item.description,
        "args_schema": LangChainSchema(_schema(item)),
        "return_direct": bool(getattr(item, "return_direct", False)),
    }
    return (call_async if is_async else call), options


def _schema(item: Any) -> Schema:
    declared = getattr(item, "args_schema", None)
    if not declared:
        args = getattr(item, "args", {})
        required = [name for name in args if "default" not in args[name]]
        return tidy({"type": "object", "properties": args, "required": required})
    # This one leaves out the arguments that LangChain fills in itself.
    declared = getattr(item, "tool_call_schema", declared)
    if not isinstance(declared, Mapping):
        is_pydantic_2 = hasattr(declared, "model_json_schema")
        declared = declared.model_json_schema() if is_pydantic_2 else declared.schema()
    schema = tidy(dict(declared))
    return {key: value for key, value in schema.items() if key != "description"}
