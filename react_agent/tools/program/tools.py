"""The `run_python` tool."""

from react_agent.errors import SetupError, install_advice
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.roles import Role, has_role
from react_agent.toolkit.tool import builtin

_DESCRIPTION = (
    "Run Python to loop, filter, join or add up. It gives what is printed and the last value. "
    "The other tools are functions that return data, and `await asyncio.gather(...)` runs lookups "
    "at once. results[n] is the whole result of your nth call. It has no files or network."
)


# It is safe to run again, since the calls that it had made are answered from their records.
@builtin(description=_DESCRIPTION, idempotent=True)
@has_role(Role.PROGRAM)
def run_python(code: str, *, context: ToolContext) -> str:
    """Run a model's program, in which the agent's other tools are functions.

    Args:
        code: The program.
    """
    try:
        from react_agent.tools.program.sandbox import Program
    except ImportError:
        raise SetupError(install_advice("python", "run_python")) from None
    return Program(code, context).run()
