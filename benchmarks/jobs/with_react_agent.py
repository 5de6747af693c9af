"""Our agent, with `run_python` in every job, whether the job needs it or not."""

from benchmarks.jobs.jobs import READ_ONLY, Job
from react_agent import Agent, Limits, Model, tool
from react_agent.tools import run_python


def ask(job: Job, url: str, pages_at_once: int) -> str | None:
    tools = [tool(each, read_only=each in READ_ONLY) for each in job.tools]
    model = Model("openai:scripted", base_url=url, context=job.context)
    agent = Agent(model, tools=[*tools, run_python], limits=Limits(steps=50))
    return agent.run(job.question).answer
