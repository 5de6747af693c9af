"""smolagents' `CodeAgent` as it comes. It has nothing built in for a full context."""

from collections.abc import Callable, Sequence

from smolagents import CodeAgent, OpenAIModel, tool

from benchmarks.jobs.jobs import Job


def ask(
    job: Job, url: str, pages_at_once: int, callbacks: Sequence[Callable[..., None]] = ()
) -> str:
    agent = CodeAgent(
        tools=[tool(each) for each in job.tools],
        model=OpenAIModel("scripted", api_base=url, api_key="none"),
        max_steps=50,
        stream_outputs=True,
        verbosity_level=-1,
        step_callbacks=list(callbacks),
    )
    return str(agent.run(job.question))
