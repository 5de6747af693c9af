"""A leader that hands sums to a specialist, whose events nest under its own."""

import os

from react_agent import Agent, events
from react_agent.tools import calculator

model = os.environ.get("REACT_AGENT_MODEL", "local")
specialist = Agent(model, tools=[calculator])
leader = Agent(
    model, tools=[specialist.as_tool("mathematician", "Answers any question about numbers.")]
)

for event in leader.stream("What is 37593 * 67?"):
    match event:
        case events.Nested(name, events.ToolResult(tool, observation)):
            print(f"{name} used {tool}: {observation}")
        case events.Finished(result):
            print(result.answer, f"({result.usage.requests} requests in all)")
