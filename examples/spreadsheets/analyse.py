import os
import sys

from react_agent import Agent
from react_agent.tools import list_files, query_table, read_file, save_table

agent = Agent(
    os.environ["REACT_AGENT_MODEL"],
    tools=[list_files, read_file, query_table, save_table],
    workdir="data",
    instructions="Read a table to learn its columns. Then do all the arithmetic in SQL.",
    approve=lambda call: call.args.get("save_as") == "summary.xlsx",
)
result = agent.run(sys.argv[1])

for step in result.steps:
    if "sql" in step.args:
        print(f"{step.args['sql']}\n{step.observation or step.outcome}\n")
print(result.answer or f"No answer: {result.reason}")
