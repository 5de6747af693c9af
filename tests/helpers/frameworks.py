"""The same typed two-call task in three clients, with only the address and the key changed."""

import agents
import anthropic
import openai
import pydantic_ai
from pydantic_ai.models import infer_model
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

from tests.helpers.clients import FUNCTIONS, TWO_TOOL_QUESTION, Contact

KEY = "secret"
INSTRUCTIONS = "Use the tools."

agents.set_tracing_disabled(True)  # It would send them to OpenAI.


async def with_agents_sdk(url, *, stream):
    tools = list(map(agents.function_tool, FUNCTIONS.values()))
    agent = agents.Agent("Harbour", instructions=INSTRUCTIONS, tools=tools, output_type=Contact)
    async with openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=KEY) as api:
        config = agents.RunConfig(model_provider=agents.OpenAIProvider(openai_client=api))
        if not stream:
            return (
                await agents.Runner.run(agent, TWO_TOOL_QUESTION, run_config=config)
            ).final_output
        running = agents.Runner.run_streamed(agent, TWO_TOOL_QUESTION, run_config=config)
        async for _ in running.stream_events():
            pass
        return running.final_output


async def with_pydantic_ai(url, *, stream, model):
    if model.startswith("anthropic:"):
        provider = AnthropicProvider(base_url=url, api_key=KEY)
    else:
        provider = OpenAIProvider(base_url=f"{url}/v1", api_key=KEY)
    options = {
        "tools": list(FUNCTIONS.values()),
        "instructions": INSTRUCTIONS,
        "output_type": Contact,
    }
    async with pydantic_ai.Agent(infer_model(model, lambda name: provider), **options) as agent:
        if not stream:
            return (await agent.run(TWO_TOOL_QUESTION)).output
        async with agent.run_stream(TWO_TOOL_QUESTION) as running:
            return await running.get_output()


async def with_anthropic(url, *, stream):
    with anthropic.Anthropic(base_url=url, api_key=KEY) as api:
        runner = api.beta.messages.tool_runner(
            model="claude",
            max_tokens=1024,
            system=INSTRUCTIONS,
            messages=[{"role": "user", "content": TWO_TOOL_QUESTION}],
            tools=list(map(anthropic.beta_tool, FUNCTIONS.values())),
            output_format=Contact,
            stream=stream,
        )
        return runner.until_done().parsed_output
