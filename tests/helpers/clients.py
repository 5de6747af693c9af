"""An ordinary function-calling program, as its author would write it for OpenAI."""

import json

import openai
from pydantic import BaseModel

from react_agent import tool

TWO_TOOL_QUESTION = "What is the phone number of the owner of the boat Petrel?"


class Contact(BaseModel):
    name: str
    phone: str


def find_owner(boat: str) -> str:
    """Find the owner of a boat."""
    return "Ada Voss" if "Petrel" in boat else "Error: no such boat."


def get_phone(person: str) -> str:
    """Get a person's phone number."""
    return "555-4417" if person == "Ada Voss" else "Error: no such person."


FUNCTIONS = {each.__name__: each for each in (find_owner, get_phone)}
TOOLS = [{"type": "function", "function": tool(each).schema} for each in FUNCTIONS.values()]


def openai_on(client, **options):
    return openai.OpenAI(
        **{"base_url": f"{client.base_url}/v1", "api_key": "none", "max_retries": 0} | options
    )


def with_openai(client, question, *, stream):
    """The answer, and the names of the tools that were called."""
    messages, called = [{"role": "user", "content": question}], []
    with openai_on(client) as api:
        for _ in range(6):
            request = {"model": "gpt-4o", "messages": messages, "tools": TOOLS}
            if stream:
                with api.chat.completions.stream(**request) as chunks:
                    choice = chunks.get_final_completion().choices[0]
            else:
                choice = api.chat.completions.create(**request).choices[0]
            if choice.finish_reason == "stop":
                return choice.message.content, called
            assert choice.finish_reason == "tool_calls"
            messages.append(choice.message)
            for call in choice.message.tool_calls:
                called.append(call.function.name)
                result = FUNCTIONS[call.function.name](**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    raise AssertionError(f"There was no answer after {called}.")
