"""The options that limit a run, and those that would let one go on after it hit a limit."""

import math
from typing import Any

from react_agent.agent import Agent
from react_agent.cli.agent_options import AgentOptions
from react_agent.run.going_on import once_more
from react_agent.run.limits import Limits
from react_agent.run.records import Reason
from react_agent.run.result import Result, run_of
from react_agent.run.state import State


def limits_in(options: AgentOptions) -> Limits | None:
    """The limits that these options name, if they name any."""
    values: dict[str, Any] = {
        "steps": options.max_steps,
        "seconds": options.max_seconds,
        "tool_seconds": options.tool_seconds,
        "tokens": options.token_budget,
    }
    named = {name: value for name, value in values.items() if value is not None}
    return Limits(**named) if named else None


def is_at_limit(result: Result) -> bool:
    return result.reason is not None and result.reason.is_limit


def options_to_go_on(agent: Agent, result: Result) -> str:
    """Options that grant each limit that the run has used up once more, such as --max-steps 20."""
    state = State(run_of(result).records)
    limits = state.configured.limits or agent.limits
    more = once_more(limits, state)
    options = []
    if result.reason is Reason.STEP_LIMIT or state.steps_used >= limits.steps:
        options.append(f"--max-steps {more.steps}")
    if result.reason is Reason.TIME_LIMIT or state.seconds >= limits.seconds:
        options.append(f"--max-seconds {math.ceil(more.seconds)}")
    if limits.tokens and more.tokens:
        next_total = state.usage.total_tokens + state.prompt_tokens
        if result.reason is Reason.TOKEN_LIMIT or next_total >= limits.tokens:
            # A budget that is smaller than one prompt would otherwise buy no further step.
            options.append(f"--token-budget {max(more.tokens, next_total + state.prompt_tokens)}")
    return " ".join(options)
