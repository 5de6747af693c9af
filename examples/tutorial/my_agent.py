import os
import sys

from react_agent import Agent, tool


@tool(read_only=True)
def opening_hours(day: str) -> str:
    """Find when the cafe opens and closes on a day of the week.

    Args:
        day: The day's English name, such as Monday.
    """
    return "10:00 to 16:00" if day.lower() in ("saturday", "sunday") else "07:30 to 19:00"


def ask_me(call) -> bool:
    reply = input(f"Allow {call.tool} {call.args}? [y/N] ")
    return reply.strip().lower() == "y"


agent = Agent(os.environ["REACT_AGENT_MODEL"], tools=[opening_hours], approve=ask_me)
result = agent.run(sys.argv[1])

for step in result.steps:
    print(step.tool, step.args, "->", step.observation)
print(result.answer or f"No answer: {result.reason}")
