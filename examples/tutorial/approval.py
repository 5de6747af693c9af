import os

from orders import ask_manager, place_order
from stock import check_stock

from react_agent import Agent

agent = Agent(
    os.environ["REACT_AGENT_MODEL"],
    tools=[check_stock, place_order],
    approve=ask_manager,
)
result = agent.run("Order 10 bags of tea.")
print(result.answer)
