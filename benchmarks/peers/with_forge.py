"""forge's `WorkflowRunner` with its default guardrails, ending on its own `respond` tool."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

import forge
from forge.tools.respond import respond_tool

SYSTEM = "You are a helpful assistant. Use the available tools to answer the user."
_KINDS = {
    "system": forge.MessageType.SYSTEM_PROMPT,
    "user": forge.MessageType.USER_INPUT,
    "assistant": forge.MessageType.TEXT_RESPONSE,
}


def build(
    url: str, schemas: list[dict[str, Any]], call: Callable[..., str], steps: int
) -> Callable[..., str | None]:
    def run(name: str, /, **args: Any) -> str:
        return call(name, args)

    tools = {
        each["name"]: forge.ToolDef(
            spec=forge.ToolSpec.from_json_schema(
                each["name"], each["description"], each["parameters"]
            ),
            callable=partial(run, each["name"]),
        )
        for each in schemas
    }
    workflow = forge.Workflow(
        name="task",
        description="Answer the user.",
        tools=tools | {"respond": respond_tool()},
        required_steps=[],
        terminal_tool="respond",
        system_prompt_template=SYSTEM,
    )
    # Its other mode needs the engine to read the model's calls, which it does not for these models.
    client = forge.LlamafileClient(gguf_path="model.gguf", base_url=url, mode="prompt")
    context = forge.ContextManager(strategy=forge.TieredCompact(keep_recent=2), budget_tokens=8192)
    runner = forge.WorkflowRunner(client=client, context_manager=context, max_iterations=steps)

    def ask(question: str, *history: dict[str, str]) -> str | None:
        turns = [
            ("system", SYSTEM),
            *((each["role"], each["content"]) for each in history),
            ("user", question),
        ]
        messages = [
            forge.Message(forge.MessageRole(role), text, forge.MessageMeta(_KINDS[role]))
            for role, text in turns
        ]
        return str(asyncio.run(runner.run(workflow, question, initial_messages=messages)))

    return ask
