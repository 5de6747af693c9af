from assistant import agent
from orders import ask_manager

from react_agent.errors import UsageError

try:
    result = agent.resume(session="barista", approve=ask_manager)
    print(result.answer)
except UsageError as error:
    print(error)
