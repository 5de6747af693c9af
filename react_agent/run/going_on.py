"""A limit is a pause: when a run that ended at one can go on, and under which limits."""

from react_agent.run.limits import Limits
from react_agent.run.records import Reason
from react_agent.run.state import State


def can_go_on(state: State, limits: Limits) -> bool:
    """Whether the run ended at a limit that these have raised enough for another step."""
    match state.ended and state.ended.reason:
        case Reason.STEP_LIMIT:
            return limits.steps > state.steps_used
        case Reason.TIME_LIMIT:
            return limits.seconds > state.seconds
        case Reason.TOKEN_LIMIT:
            needed = state.usage.total_tokens + state.prompt_tokens
            return limits.tokens is None or limits.tokens > needed
    return False


def once_more(limits: Limits, state: State) -> Limits:
    """The totals that leave the run as much as `limits` gives a new one."""
    return Limits(
        steps=state.steps_used + limits.steps,
        seconds=state.seconds + limits.seconds,
        tool_seconds=limits.tool_seconds,
        tokens=limits.tokens and state.usage.total_tokens + limits.tokens,
    )
