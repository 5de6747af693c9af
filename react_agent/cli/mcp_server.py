"""An MCP server whose one tool runs the agent. It needs the `mcp` extra."""

import itertools
import secrets
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from importlib.metadata import version

from mcp import types
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from react_agent import events
from react_agent.agent import Agent
from react_agent.cli.display import text_and_colour
from react_agent.cli.terminal import describe_call, printable
from react_agent.errors import AgentError
from react_agent.run.result import Result

# From this revision on, a server asks the user by ending the call, which the client then makes again.
_ASKS_BY_RETURNING = "2026-07-28"
# Some clients accept a form with no fields unseen.
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Allow this call", "default": False}},
    "required": ["approve"],
}


def server_for(agent: Agent) -> MCPServer:
    server = MCPServer("react-agent", version=version("react-agent"), log_level="WARNING")
    waiting: dict[str, Result] = {}  # each pause has a key of its own, so no verdict counts twice

    async def ask_agent(task: str, context: Context) -> str | types.InputRequiredResult:
        try:
            return await run(task, context)
        except AgentError as error:  # The SDK shows a client the message of no other kind of error.
            raise ToolError(str(error)) from None

    async def run(task: str, context: Context) -> str | types.InputRequiredResult:
        steps = itertools.count(1)
        if context.request_state is None:
            stream = agent.astream(task)
        elif paused := waiting.pop(context.request_state, None):
            verdict = (context.input_responses or {}).get("approval")
            stream = agent.aresume_stream(paused, approve=_approves(verdict))
        else:
            raise ToolError(
                "That call has been decided already. Give the task again to start anew."
            )
        while (result := await _follow(stream, context, steps)).pending:
            call = printable(describe_call(result.pending))
            if not _can_ask(context):
                resume = f"react-agent resume {result.run_id} --approve"
                way = f"run `{resume}`" if agent.store else "start the server with --yes"
                raise ToolError(
                    f"Not run, because it needs approval: {call}. To allow it, the user can {way}."
                )
            form = types.ElicitRequestFormParams(
                message=f"Approval needed: {call}", requested_schema=_FORM
            )
            if (context.protocol_version or "") >= _ASKS_BY_RETURNING:
                waiting[key := secrets.token_hex(16)] = result
                asked: types.InputRequests = {"approval": types.ElicitRequest(params=form)}
                return types.InputRequiredResult(input_requests=asked, request_state=key)
            verdict = await context.session.elicit_form(form.message, _FORM, context.request_id)
            stream = agent.aresume_stream(result, approve=_approves(verdict))
        if result.answer is None:
            raise ToolError(f"The agent gave up ({result.reason}). Try a smaller or clearer task.")
        return result.answer

    names = ", ".join(tool.name for tool in agent.tools) or "none"
    server.add_tool(
        ask_agent,
        description="Hand a task to an agent, and get its answer. It sees nothing but `task`, so put all "
        f"that it needs there. Its tools: {names}.",
        annotations=types.ToolAnnotations(
            read_only_hint=all(tool.read_only for tool in agent.tools)
        ),
        structured_output=False,
    )
    return server


async def _follow(
    stream: AsyncGenerator[events.Event, None], context: Context, steps: Iterator[int]
) -> Result:
    """Take a run as far as it goes, and report its steps as progress."""
    async with aclosing(stream):
        async for event in stream:
            while isinstance(event, events.Nested):
                event = event.event
            if isinstance(event, events.Finished):
                result = event.result
            elif step := text_and_colour(event):
                await context.report_progress(next(steps), message=printable(step[0]))
    return result


def _can_ask(context: Context) -> bool:
    """A client that names no mode takes forms."""
    modes = context.client_capabilities.elicitation if context.client_capabilities else None
    return modes is not None and (modes.form is not None or modes.url is None)


def _approves(verdict: object) -> bool:
    match verdict:
        case types.ElicitResult(action="accept", content={"approve": True}):
            return True
    return False
