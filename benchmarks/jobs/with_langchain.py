"""LangChain's `create_agent`, with its middleware that clears old results from a full context.

Its other remedy, a summary, costs a request each time, and clearing costs none.
"""

from collections.abc import Sequence

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ClearToolUsesEdit, ContextEditingMiddleware
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from benchmarks.jobs.jobs import Job


def ask(job: Job, url: str, pages_at_once: int, middleware: Sequence[AgentMiddleware] = ()) -> str:
    clearing = ClearToolUsesEdit(
        trigger=job.context * 3 // 4,
        keep=pages_at_once,
        clear_tool_inputs=True,
        exclude_tools=("read_plan", "search"),
    )
    agent = create_agent(
        ChatOpenAI(model="scripted", base_url=url, api_key="none", streaming=True),
        [tool(each, parse_docstring=True) for each in job.tools],
        middleware=[*middleware, ContextEditingMiddleware(edits=[clearing])],
    )
    state = agent.invoke({"messages": [job.question]}, {"recursion_limit": 100})
    return str(state["messages"][-1].content)
