import os
import sys
from pathlib import Path

from react_agent import Agent, Limits
from react_agent.tools import read_file, search_files

agent = Agent(
    os.environ["REACT_AGENT_MODEL"],
    tools=[search_files, read_file],
    workdir="notes",
    instructions=(
        "Search the notes for each side of the question, and use only facts that you find there. "
        "Answer with a short report in Markdown: a title, the findings and a recommendation."
    ),
    limits=Limits(steps=20),
)
question = "Should our second cafe be at Riverside or the Station? Compare rent and visitors."
result = agent.run(question)
if result.answer is None:
    sys.exit(f"No report was written: {result.reason}")

sources = sorted({f"- {source.file or source.url}\n" for source in result.sources})
if not sources:
    sys.exit("No report was written: the model read no source.")

report = f"{result.answer}\n\n## Sources\n\n{''.join(sources)}"
Path("report.md").write_text(report, encoding="utf-8")
print(f"Wrote report.md from {len(sources)} sources.")
