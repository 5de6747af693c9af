"""An MCP server whose one tool runs the agent. It needs the `mcp` extra."""

import itertools
import secrets
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from gettext import gettext as _
from importlib.metadata import version

from mcp import types
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from react_agent import events
from react_agent.agent import Agent
from react_agent.cli.changes import diff_for
from react_agent.cli.questions import question_of
from react_agent.cli.steps import line_for
from react_agent.cli.store_option import store_flag
from react_agent.cli.terminal import describe_call, printable
from react_agent.errors import AgentError
from react_agent.run.result import Result, ToolCall

# From this revision on, a server asks the user by ending the call, and the client calls again.
_ASKS_BY_RETURNING = "2026-07-28"


def server_for(agent: Agent) -> MCPServer:
    server = MCPServer("react-agent", version=version("react-agent"), log_level="WARNING")
    names = ", ".join(tool.name for tool in agent.tools) or "none"
    only_reads = all(tool.read_only for tool in agent.tools)
    server.add_tool(
        _Tasks(agent).ask_agent,
        description=(
            "Hand a task to an agent, and get its answer. It sees nothing but `task`, "
            f"so put all that it needs there. Its tools: {names}."
        ),
        annotations=types.ToolAnnotations(read_only_hint=only_reads),
        structured_output=False,
    )
    return server


class _Tasks:
    """Runs clients' tasks, and asks their users for approval and for replies."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._store_flag = store_flag()
        # Each pause has a key of its own, so that no verdict counts twice.
        self._paused: dict[str, Result] = {}

    async def ask_agent(self, task: str, context: Context) -> str | types.InputRequiredResult:
        try:
            return await self._run(task, context)
        except AgentError as error:  # The SDK shows a client the message of no other kind of error.
            raise ToolError(str(error)) from None

    async def _run(self, task: str, context: Context) -> str | types.InputRequiredResult:
        steps = itertools.count(1)
        result = await _follow(self._start_or_resume(task, context), context, steps)
        while result.pending:
            if not _can_ask(context):
                raise self._cannot_ask(result, result.pending)
            form = self._form_for(result, result.pending)
            if (context.protocol_version or "") >= _ASKS_BY_RETURNING:
                return self._pause(result, form)
            response = await context.session.elicit_form(
                form.message, form.requested_schema, context.request_id
            )
            result = await _follow(self._resume(result, response), context, steps)
        if result.answer is None:
            raise ToolError(f"The agent gave up ({result.reason}). Try a smaller or clearer task.")
        return result.answer

    def _start_or_resume(self, task: str, context: Context) -> AsyncGenerator[events.Event, None]:
        if context.request_state is None:
            return self._agent.astream(task)
        paused = self._paused.pop(context.request_state, None)
        if paused is None:
            raise ToolError(
                "That call has been decided already. Give the task again to start anew."
            )
        return self._resume(paused, (context.input_responses or {}).get("approval"))

    def _resume(self, paused: Result, response: object) -> AsyncGenerator[events.Event, None]:
        if question_of(paused) is None:
            return self._agent.aresume_stream(paused, approve=_approves(response))
        match response:
            case types.ElicitResult(action="accept", content={"reply": str(text)}) if text.strip():
                return self._agent.aresume_stream(paused, reply=text)
        return self._agent.aresume_stream(paused, approve=False)

    def _form_for(self, paused: Result, call: ToolCall) -> types.ElicitRequestFormParams:
        question = question_of(paused)
        if question is None:
            parts = [
                _("Approval needed: {}").format(describe_call(call)),
                call.reason,
                diff_for(self._agent, paused),
            ]
            message = "\n\n".join(filter(None, parts))
            # Some clients accept a form with no fields unseen.
            field = "approve"
            schema = {"type": "boolean", "title": _("Allow this call"), "default": False}
        else:
            message = _("Question for you: {}").format(question)
            field = "reply"
            schema = {"type": "string", "title": _("Your reply")}
        form = {"type": "object", "properties": {field: schema}, "required": [field]}
        return types.ElicitRequestFormParams(message=printable(message), requested_schema=form)

    def _pause(
        self, result: Result, form: types.ElicitRequestFormParams
    ) -> types.InputRequiredResult:
        key = secrets.token_hex(16)
        self._paused[key] = result
        requests: types.InputRequests = {"approval": types.ElicitRequest(params=form)}
        return types.InputRequiredResult(input_requests=requests, request_state=key)

    def _cannot_ask(self, paused: Result, call: ToolCall) -> ToolError:
        resume = f"react-agent resume {paused.run_id}{self._store_flag}"
        question = question_of(paused)
        if question is None:
            why = f"Not run, because it needs approval: {describe_call(call)}. To allow it,"
            way = (
                f"run `{resume} --approve`" if self._agent.store else "start the server with --yes"
            )
        else:
            why = f"Not finished, because the agent asks: {question}\nTo answer,"
            way = f"run `{resume} --reply TEXT`" if self._agent.store else "add that to the task"
        return ToolError(printable(f"{why} the user can {way}."))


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
            elif line := line_for(event):
                await context.report_progress(next(steps), message=printable(line.text))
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
