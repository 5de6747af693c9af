"""The `ask_user` tool."""

from react_agent.errors import UsageError
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.roles import Role, has_role
from react_agent.toolkit.tool import builtin


@builtin(idempotent=True, repeatable=True)
@has_role(Role.QUESTION)
def ask_user(question: str, *, context: ToolContext) -> str:
    """Ask the user for something that only they can tell, and wait for the reply.

    Args:
        question: One clear question.
    """
    reply = access_of(context).user_reply  # The loop has waited for it before making this call.
    if reply is None:
        raise UsageError("Only a run can ask the user. Give ask_user to an agent.")
    return reply
