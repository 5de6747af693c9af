import os

from orders import place_order
from stock import check_stock

from react_agent import Agent

agent = Agent(
    os.environ["REACT_AGENT_MODEL"],
    tools=[check_stock, place_order],
    store="cafe.db",
)
