"""`create_agent` with LangChain's experimental interpreter too, whose JavaScript calls tools."""

from langchain_quickjs import CodeInterpreterMiddleware

from benchmarks.jobs import with_langchain
from benchmarks.jobs.jobs import Job


def ask(job: Job, url: str, pages_at_once: int) -> str:
    interpreter = CodeInterpreterMiddleware(ptc=[each.__name__ for each in job.tools])
    return with_langchain.ask(job, url, pages_at_once, [interpreter])
