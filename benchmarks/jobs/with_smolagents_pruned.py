"""`CodeAgent` with a callback that drops old steps, as its guide to memory suggests writing."""

from smolagents import ActionStep, CodeAgent

from benchmarks.jobs import with_smolagents
from benchmarks.jobs.jobs import Job

_CHARACTERS_A_TOKEN = 4


def ask(job: Job, url: str, pages_at_once: int) -> str:
    def prune(step: ActionStep, agent: CodeAgent) -> None:
        """Keep only the task and this step, once the prompt would fill 3/4 of the context."""
        messages = [*agent.write_memory_to_messages(), *step.to_messages()]
        size = sum(len(part["text"]) for message in messages for part in message.content)
        if size / _CHARACTERS_A_TOKEN > job.context * 3 / 4:
            del agent.memory.steps[1:]

    return with_smolagents.ask(job, url, pages_at_once, [prune])
