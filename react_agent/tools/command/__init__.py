"""The `shell` tool."""

import time

from react_agent.toolkit.context import ToolContext
from react_agent.tools.builtin import builtin


@builtin(
    zh="在工作目录中执行 shell 命令，返回退出状态和输出。",
    zh_arguments={"command": "要执行的命令。"},
    aliases=("shell工具",),
    needs_approval=True,
)
async def shell(command: str, *, context: ToolContext) -> str:
    """Run a shell command in the working folder, and get its exit status and output.

    Args:
        command: The command line.
    """
    # Stop before the run's limit for a tool, at which the model would not get the output so far.
    seconds = context.seconds - min(1, context.seconds / 3)
    deadline = time.monotonic() + seconds

    from react_agent.tools.command.process import describe, run

    return describe(await run(command, context.workdir, deadline), seconds, context._room)
