"""Makes the loop for a run and one of its models."""

from react_agent.drivers.active_run import ActiveRun
from react_agent.drivers.read_result import reader_for
from react_agent.loop.loop import Loop
from react_agent.loop.policy import Policy
from react_agent.loop.transcript import Transcript
from react_agent.providers.model import Model, backend_of
from react_agent.toolkit.tool import Tool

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
        config.tools,
        small=backend.small if config.small is None else config.small,
        takes_grammar=backend.takes_grammar,
        output=config.output,
    )
    # The caller runs a decision's calls, and would not know a tool of ours.
    reader = None if is_decision or is_relayed else reader_for(config.tools)
    has_policy = protocol.small and config.tools
    policy = _policy(run, reader, is_relayed=is_relayed) if has_policy else None
    transcript = Transcript(
        protocol,
        run.state.parts or run.question,
        history=run.history,
        instructions=config.instructions,
        examples=config.examples,
        context=backend.context,
        policy=policy,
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


def _policy(run: ActiveRun, reader: Tool | None, *, is_relayed: bool) -> Policy | None:
    # The policy takes what no text has given for made up, and it cannot read an image.
    if run.state.parts or run.history.has_images:
        return None
    history = run.history.text()
    results = sum(len(result.text) for move in run.state.moves for result in move.results)
    if is_relayed and len(history) + len(run.question) + results > _LONGEST_CHECKED:
        return None
    config = run.config
    tools = config.tools.with_tool(reader) if reader else config.tools
    return Policy(tools, run.question, config.instructions, history, config.output)
