"""Native function calling, with a tool whose result is the answer. Needs a model that has it."""

import os

from react_agent import Agent, tool


@tool(return_direct=True)
def open_ticket(team: str, summary: str) -> str:
    """Send a problem to the team that should fix it: billing or technical."""
    return f"Ticket opened for {team}: {summary}"


agent = Agent(
    os.environ.get("REACT_AGENT_MODEL", "qwen"), tools=[open_ticket], protocol="functions"
)
print(agent.run("I was charged twice.").answer)
