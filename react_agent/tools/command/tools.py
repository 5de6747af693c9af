"""The `shell` tool."""

import time

from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.tool import builtin
from react_agent.tools.command.output import describe
from react_agent.tools.command.process import run


@builtin(aliases=("shell工具",), needs_approval=True)
async def shell(command: str, *, context: ToolContext) -> str:
    """Run a shell command in the working folder, and get its exit status and output.

    Args:
        command: The command line.
    """
    # Stop before the run's limit for a tool, at which the model would not get the output so far.
    seconds = context.seconds - min(1, context.seconds / 3)
    deadline = time.monotonic() + seconds
    result = await run(command, context.workdir, deadline)
    return describe(result, seconds, access_of(context).room)
