"""The `update_plan` tool. The plan is its latest call's argument, which the prompt always shows."""

from react_agent.errors import ToolError
from react_agent.support.text import fits
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.roles import Role, has_role
from react_agent.toolkit.tool import builtin

_LONGEST = 2000  # tokens


@builtin(idempotent=True)
@has_role(Role.PLAN)
def update_plan(steps: list[str], *, context: ToolContext) -> str:
    """Set your to-do list for a long job. It stays in view, so note key findings in it too.

    Args:
        steps: The whole list. Start a finished step with [x].
    """
    access = access_of(context)
    if not fits("\n".join(steps), min(access.room, _LONGEST)):
        raise ToolError(access.render("plan", is_kept=False))
    return access.render("plan", is_kept=True)
