"""A recorded run as the lines that `runs show` prints."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from gettext import gettext as _

from react_agent.cli.call_text import code_lines, code_of, plan_lines, plan_of, with_margin
from react_agent.cli.questions import question_of
from react_agent.cli.terminal import as_json, describe_call
from react_agent.cli.usage import describe_usage
from react_agent.run.reading import Call
from react_agent.run.records import InChild, Record, Reopened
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
    yield _("Run {}, {:%Y-%m-%d %H:%M}: {}").format(
        run.id, started_at(listed), _(journal.status(listed))
    )
    if listed.options and listed.options.get("model"):
        yield _("Model: {}").format(listed.options["model"])
    if run.session:
        turns = [each.id for each in reversed(journal.conversation(run.session))]
        yield _("Conversation: {}, turn {} of {}").format(
            run.session, turns.index(run.id) + 1, len(turns)
        )
    failed_models = State(run.records).down
    if failed_models:
        yield _("Fell back from: {}").format(", ".join(failed_models))
    yield describe_usage(result.usage)
    yield "\n" + _("Question: {}").format(run.question)
    yield from _record_lines(run.records)
    question = question_of(result)
    ending = {
        _("Answer: {}"): result.answer,
        _("Gave up: {}"): result.reason and _(result.reason),
        _("Stopped because: {}"): result.stopped_because,
        _("Best guess, not an answer: {}"): result.best_effort,
        _("Needs approval: {}"): question is None
        and result.pending
        and describe_call(result.pending),
        _("Held because: {}"): result.pending and result.pending.reason,
        _("Question for you: {}"): question and with_margin(question),
        _("Error: {}"): listed.error,
    }
    yield from ("\n" + line.format(text) for line, text in ending.items() if text)


def raw_lines(journal: Journal, listed: ListedRun) -> Iterator[str]:
    """What went to the model, and what came back."""
    for number, exchange in enumerate(journal.traffic(listed.id), 1):
        request = exchange["request"]
        yield "===== " + _("Request {}").format(number)
        for name, value in request.items():
            if value and name != "messages":
                yield f"{name}: {as_json(value)}"
        for message in request["messages"]:
            yield f"----- {message['role']}\n{message.get('content') or ''}"
            yield from map(as_json, message.get("tool_calls", ()))

        reply = exchange["reply"]
        ending = reply.get("error") or reply["finish"] or _("we hung up")
        yield "===== " + _("Reply {} ({})").format(number, ending)
        if reply["reasoning"]:
            yield from ["----- " + _("reasoning"), reply["reasoning"], "----- " + _("text")]
        yield reply["text"]
        yield from map(as_json, reply["calls"])


def _record_lines(records: list[Record]) -> Iterator[str]:
    state = State()
    children: _Children = defaultdict(dict)
    limits_passed = {}  # by the number of moves before each
    for record in records:
        if isinstance(record, InChild):
            # Calls in older runs have no id of their own, so they are told apart by identity.
            call = state.open_call(record.position).call
            children[id(call)].setdefault(record.child, []).append(record.record)
        elif isinstance(record, Reopened) and state.ended:
            limits_passed[len(state.moves)] = state.ended.reason
        state.apply(record)
    for count, move in enumerate(state.moves):
        if count in limits_passed:
            yield "\n" + _("Went on after: {}").format(_(str(limits_passed[count])))
        yield from _move_lines(move, children)
    for each in state.open.values():
        if each.children:  # Calls may have been made inside it, though it has not ended.
            yield ""
            yield from _call_lines(each.call, children)


def _move_lines(move: Move, children: _Children) -> Iterator[str]:
    """The calls that ended, each with its result, or a hook's refusal."""
    problem = move.reading.problem
    if problem and problem.kind == "refused_answer":
        yield "\n" + _("Answer refused: {}").format(problem.detail)
    finished = [(call, observed) for call, observed in move.finished if not call.problem]
    if finished:
        yield "\n" + _("Thought: {}").format(move.reading.thought) if move.reading.thought else ""
    for call, observed in finished:
        yield from _call_lines(call, children)
        if observed.outcome == "ok":
            yield _("Observation: {}").format(observed.text)
        else:
            yield _("Observation ({}): {}").format(_(observed.outcome), observed.text)


def _call_lines(call: Call, children: _Children) -> Iterator[str]:
    """A call, with those of its sub-agents or its program under it."""
    action = (_("Action (edited): {}") if call.edited else _("Action: {}")).format(call.tool)
    code = code_of(call.tool, call.args)
    steps = plan_of(call.tool, call.args)
    if code is not None:
        yield from [action, *code_lines(code)]
    elif steps:
        yield from [action, *plan_lines(steps)]
    else:
        yield f"{action} {as_json(call.args)}"
    for child in children[id(call)].values():
        lines = (line.lstrip("\n") for line in _record_lines(child) if line)
        yield from (f"  [{call.tool}] {line}" for line in lines)
