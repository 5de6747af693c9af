"""Makes the loop for a run and one of its models."""

from react_agent.drivers.active_run import ActiveRun
from react_agent.drivers.config import SubAgent, tools_behind
from react_agent.drivers.read_result import reader_for
from react_agent.drivers.tool_search.first_list import FirstList
from react_agent.loop.loop import Loop
from react_agent.loop.policy import Policy
from react_agent.loop.small.policy import SmallPolicy
from react_agent.loop.transcript import Transcript
from react_agent.protocols.base import Protocol
from react_agent.providers.model import Model, backend_of
from react_agent.toolkit.roles import Role, role_of
from react_agent.toolkit.tool import Tool, function_of, is_built_in
from react_agent.toolkit.toolbox import Toolbox

# In characters. The small profile's checks are slow on a longer conversation from a client.
_LONGEST_CHECKED = 50_000


def loop_for(
    run: ActiveRun, model: Model, *, is_decision: bool = False, is_relayed: bool = False
) -> Loop:
    """A conversation `is_relayed` if the gateway's client keeps it and shortens it."""
    config = run.config
    backend = backend_of(model)
    protocol = config.protocol(
        run.prompts,
        FirstList(run, model).toolbox(),
        small=backend.small if config.small is None else config.small,
        takes_grammar=backend.takes_grammar,
        output=config.output,
    )
    # The caller runs a decision's calls, and would not know a tool of ours.
    is_for_caller = is_decision or is_relayed
    reader = None if is_for_caller else reader_for(config.tools)
    today = "" if is_relayed or run.is_plain_prompt else run.outermost.state.today
    policy = _policy(run, protocol, today, is_relayed=is_relayed, is_run=not is_for_caller)
    transcript = Transcript(
        protocol,
        run.state.parts or run.question,
        history=run.history,
        instructions=config.instructions,
        examples=config.examples,
        context=backend.context,
        policy=policy,
        today=today,
        reader=reader,
        is_relayed=is_relayed,
    )
    return Loop(
        state=run.state,
        protocol=protocol,
        transcript=transcript,
        limits=config.limits,
        policy=policy,
        parent_left=run.parent_left,
        screens_calls=run.hooks.has("before_call"),
    )


def _policy(
    run: ActiveRun, protocol: Protocol, today: str, *, is_relayed: bool, is_run: bool
) -> Policy:
    tools = run.config.tools
    if not (protocol.small and tools):
        return Policy()
    # A program reads results by their numbers, so its author must be able to count them.
    has_program = any(role_of(tool) is Role.PROGRAM for tool in protocol.tools)
    return SmallPolicy(
        protocol=protocol,
        question=run.question,
        instructions=run.config.instructions,
        history=run.history,
        today=today,
        holds=frozenset(tool.name for tool in tools if _may_be_held(tool, tools)),
        searches=_can_search(run, is_relayed=is_relayed),
        hides_misses=is_run and not has_program,
        first_tools=list(protocol.tools),
    )


def _can_search(run: ActiveRun, *, is_relayed: bool) -> bool:
    # The rules take what no text has given for made up, and they cannot read an image.
    if run.state.parts or run.history.has_images:
        return False
    results = sum(len(result.text) for move in run.state.moves for result in move.results)
    return not is_relayed or len(run.history.text() + run.question) + results <= _LONGEST_CHECKED


def _may_be_held(tool: Tool, tools: Toolbox) -> bool:
    """A sub-agent is held only if one of its own tools could be."""
    if tool.read_only or is_built_in(tool) or tool.needs_approval == "never":
        return False
    if isinstance(function_of(tool), SubAgent):
        behind = tools_behind(tools, tool.name)
        return any(_may_be_held(each, behind) for each in behind)
    return True
