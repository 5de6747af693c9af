import os

from langchain_core.messages import AIMessage, HumanMessage, convert_to_openai_messages
from langchain_core.tools import tool as langchain_tool

from react_agent import Agent, tool


@langchain_tool
def delivery_days(city: str) -> int:
    """Find how many days a delivery to a city takes."""
    return 1 if city == "Hangzhou" else 3


earlier = [HumanMessage("I live in Chengdu."), AIMessage("Thank you. How can I help?")]

agent = Agent(
    os.environ["REACT_AGENT_MODEL"],
    tools=[tool(delivery_days, read_only=True)],
    instructions="You answer questions about deliveries.",
)
result = agent.run("How long does a delivery take?", history=convert_to_openai_messages(earlier))

for step in result.steps:
    print(step.tool, step.args, "->", step.observation)
print(result.answer)
