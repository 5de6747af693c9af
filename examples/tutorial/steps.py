import os

from stock import check_stock

from react_agent import Agent

agent = Agent(os.environ["REACT_AGENT_MODEL"], tools=[check_stock])
result = agent.run("Do we have more coffee or more sugar?")

for step in result.steps:
    print("Call:  ", step.tool, step.args)
    print("Result:", step.observation)
print("Status:", result.status)
print("Answer:", result.answer)
