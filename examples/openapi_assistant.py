"""An assistant over an OpenAPI service. To try it, start openapi_service.py first."""

import os

from react_agent import Agent
from react_agent.tools import openapi_tools

document = os.environ.get("OPENAPI_DOCUMENT", "http://127.0.0.1:8000/openapi.json")
token = os.environ.get("OPENAPI_TOKEN")
tools = openapi_tools(document, headers={"Authorization": f"Bearer {token}"} if token else None)
agent = Agent(os.environ.get("REACT_AGENT_MODEL", "local"), tools=tools)

result = agent.run("Cancel order 1001, unless it has been shipped.")
while result.status == "needs_approval":
    reply = input(f"Run {result.pending.tool} with {result.pending.args}? [y/N] ")
    result = agent.resume(result, approve=reply.strip().lower() == "y")

for step in result.steps:
    print(step.tool, step.args, "->", step.observation)
print(result.answer or result.reason)
