import sys

from assistant import agent

result = agent.run(sys.argv[1], session="barista")

if result.status == "needs_approval":
    print("Waiting for approval:", result.pending.tool, result.pending.args)
else:
    print(result.answer)
