import os

from stock import check_stock

from react_agent import Agent

agent = Agent(os.environ["REACT_AGENT_MODEL"], tools=[check_stock])
result = agent.run("How many bags of tea do we have?")
print(result.answer)
