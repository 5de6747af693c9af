import os

from pydantic import BaseModel
from stock import check_stock

from react_agent import Agent


class Stock(BaseModel):
    item: str
    bags: int


agent = Agent(os.environ["REACT_AGENT_MODEL"], tools=[check_stock])
result = agent.run("How many bags of tea do we have?", output=Stock)

print(repr(result.output))
if result.output and result.output.bags < 5:
    print(f"Time to order more {result.output.item}.")
