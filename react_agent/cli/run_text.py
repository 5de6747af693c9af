"""A recorded run as the lines that `runs show` prints."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from react_agent.cli.terminal import as_json, describe_call
from react_agent.cli.usage import describe_usage
from react_agent.run.records import InChild, Record
from react_agent.run.result import result_of
from react_agent.run.state import Move, State
from react_agent.store.journal import Journal
from react_agent.store.listing import ListedRun

# The records of each call's child runs, by the call's `id()` and the child's name.
_Children = dict[int, dict[str, list[Record]]]


def started_at(run: ListedRun) -> datetime:
    return datetime.fromtimestamp(run.started).astimezone()


def step_lines(journal: Journal, listed: ListedRun) -> Iterator[str]:
    run = journal.load(listed.id)
    result = result_of(run)
    yield f"Run {run.id}, {started_at(listed):%Y-%m-%d %H:%M}: {journal.status(listed)}"
    if listed.options and listed.options.get("model"):
        yield f"Model: {listed.options['model']}"
    if run.session:
        turns = [each.id for each in reversed(journal.conversation(run.session))]
        yield f"Conversation: {run.session}, turn {turns.index(run.id) + 1} of {len(turns)}"
    failed_models = State(run.records).down
    if failed_models:
        yield f"Fell back from: {', '.join(failed_models)}"
    yield describe_usage(result.usage)
    yield f"\nQuestion: {run.question}"
    yield from _record_lines(run.records)
    ending = {
        "Answer": result.answer,
        "Gave up": result.reason,
        "Stopped because": result.stopped_because,
        "Best guess, not an answer": result.best_effort,
        "Needs approval": result.pending and describe_call(result.pending),
        "Error": listed.error,
    }
    yield from (f"\n{label}: {text}" for label, text in ending.items() if text)


def raw_lines(journal: Journal, listed: ListedRun) -> Iterator[str]:
    """What went to the model, and what came back."""
    for number, exchange in enumerate(journal.traffic(listed.id), 1):
        request = exchange["request"]
        yield f"===== Request {number}"
        for name, value in request.items():
            if value and name != "messages":
                yield f"{name}: {as_json(value)}"
        for message in request["messages"]:
            yield f"----- {message['role']}\n{message.get('content') or ''}"
            yield from map(as_json, message.get("tool_calls", ()))

        reply = exchange["reply"]
        ending = reply.get("error") or reply["finish"] or "we hung up"
        yield f"===== Reply {number} ({ending})"
        if reply["reasoning"]:
            yield f"----- reasoning\n{reply['reasoning']}\n----- text"
        yield reply["text"]
        yield from map(as_json, reply["calls"])


def _record_lines(records: list[Record]) -> Iterator[str]:
    state = State()
    children: _Children = defaultdict(dict)
    for record in records:
        if isinstance(record, InChild):
            # Calls in older runs have no id of their own, so they are told apart by identity.
            call = state.open_call(record.position).call
            children[id(call)].setdefault(record.child, []).append(record.record)
        state.apply(record)
    for move in state.moves:
        yield from _move_lines(move, children)


def _move_lines(move: Move, children: _Children) -> Iterator[str]:
    """The calls that ended, each with those of its sub-agents under it, or a hook's refusal."""
    problem = move.reading.problem
    if problem and problem.kind == "refused_answer":
        yield f"\nAnswer refused: {problem.detail}"
    finished = [(call, observed) for call, observed in move.finished if not call.problem]
    if finished:
        yield f"\nThought: {move.reading.thought}" if move.reading.thought else ""
    for call, observed in finished:
        label = "Action (edited)" if call.edited else "Action"
        yield f"{label}: {call.tool} {as_json(call.args)}"
        for child in children[id(call)].values():
            yield from (f"  [{call.tool}] {line.lstrip()}" for line in _record_lines(child) if line)
        label = "Observation" if observed.outcome == "ok" else f"Observation ({observed.outcome})"
        yield f"{label}: {observed.text}"
