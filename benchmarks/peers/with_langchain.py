"""LangChain's text ReAct agent, with its standard prompt. Errors go back to the model."""

import ast
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from langchain_classic.agents import AgentExecutor, create_react_agent
from langchain_classic.agents.mrkl.prompt import FORMAT_INSTRUCTIONS, PREFIX, SUFFIX
from langchain_core.prompts import PromptTemplate
from langchain_core.tools import Tool, ToolException
from langchain_core.utils.json import parse_json_markdown
from langchain_openai import ChatOpenAI

PROMPT = "\n\n".join([PREFIX, "{tools}", FORMAT_INSTRUCTIONS, SUFFIX])


def build(
    url: str, schemas: list[dict[str, Any]], call: Callable[..., str], steps: int
) -> Callable[[str], str | None]:
    tools = [_tool(schema, call) for schema in schemas]
    model = ChatOpenAI(model="model", base_url=url, api_key="none", temperature=0)
    agent = create_react_agent(model, tools, PromptTemplate.from_template(PROMPT))
    executor = AgentExecutor(
        agent=agent, tools=tools, max_iterations=steps, handle_parsing_errors=True
    )

    def ask(question: str) -> str | None:
        output: str = executor.invoke({"input": question})["output"]
        return None if output.startswith("Agent stopped due to") else output

    return ask


def _tool(schema: dict[str, Any], call: Callable[..., str]) -> Any:
    def run(text: str) -> str:
        try:
            return call(schema["name"], _arguments(text.strip(), schema["parameters"]))
        except ValueError as error:
            raise ToolException(str(error)) from error

    arguments = json.dumps(schema["parameters"].get("properties", {}), ensure_ascii=False)
    description = (
        f"{schema['description']} The input is a JSON object with these arguments: {arguments}"
    )
    return Tool(schema["name"], run, description, handle_tool_error=True)


def _arguments(text: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """This agent gives a tool one string. Take it as JSON, a Python dict, or one bare value."""
    for parse in (parse_json_markdown, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError):
            if isinstance(value := parse(text), dict):
                return {str(name): each for name, each in value.items()}
    names = parameters.get("required") or list(parameters.get("properties", {}))
    if len(names) > 1:
        raise ValueError(f"The input must be a JSON object with the keys {', '.join(names)}.")
    return dict.fromkeys(names, text.strip("\"'"))
