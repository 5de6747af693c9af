"""A session is the runs that share its name. Each holds only its own turn, so space is linear."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from functools import partial

from react_agent.errors import RunBusyError, UsageError
from react_agent.run.history import (
    ROOM_FOR_RESULTS,
    Message,
    cut_oldest_results,
    roundest,
    without_own_fields,
)
from react_agent.run.limits import MAX_HISTORY
from react_agent.run.reading import Call
from react_agent.run.records import Run
from react_agent.run.result import Status, own_messages
from react_agent.run.state import State
from react_agent.store.journal import Journal
from react_agent.store.listing import ListedRun, RunQuery
from react_agent.store.storage import Lock
from react_agent.support.content import tokens_in
from react_agent.support.language import phrase

BUSY = "Another run of this session is going on. Wait for it, or stop it."

_PAGE = 20  # runs that are read at once
_SHORTEST_RESULT = 30  # tokens; a prompt never shortens an old result to less


def lock(journal: Journal, session: str, run_lock: Lock | None = None) -> Lock:
    """Take a session's lock, without waiting. The caller may hold a run's lock already."""
    name = f"session-{hashlib.sha256(session.encode()).hexdigest()[:32]}"
    try:
        return journal.storage.lock(name, 0, beside=run_lock)
    except RunBusyError:
        raise RunBusyError(BUSY) from None


def is_behind_another(journal: Journal, run: Run) -> bool:
    """Whether an earlier run of its session is going on, or is waiting for its own turn."""
    earlier = journal.storage.query(
        "SELECT id FROM runs WHERE conversation = ? AND status = ? "
        "AND number < (SELECT number FROM runs WHERE id = ?)",
        (run.session, Status.RUNNING, run.id),
    )
    return any(journal.is_busy(row["id"]) for row in earlier)  # Its process may have died.


def record_counts(journal: Journal, session: str) -> dict[str, int]:
    """How many records each run of a session has, by the run's id."""
    last = "SELECT max(position) FROM records WHERE run = runs.id"
    sql = f"SELECT id, coalesce(({last}), -1) + 1 AS records FROM runs WHERE conversation = ?"
    return {row["id"]: row["records"] for row in journal.storage.query(sql, (session,))}


def find(journal: Journal, session: str, run_id: str | None, *, or_at_limit: bool = False) -> str:
    """The id of a session's run: this one, or else its latest that is unfinished."""
    query = RunQuery(
        session=session, run_id=run_id, unfinished=run_id is None, or_at_limit=or_at_limit, limit=1
    )
    if found := journal.runs(query):
        return found[0].id
    wanted = phrase("unfinished run") if run_id is None else phrase("run {!r:.40}", run_id)
    raise UsageError(phrase("This session has no {}.", wanted))


def messages(journal: Journal, session: str) -> list[Message]:
    whole = _joined(turn for _, turn in _turns(journal, session, before=None))
    cut_oldest_results(whole, ROOM_FOR_RESULTS)
    return without_own_fields(whole)


def history_of(journal: Journal, run: Run) -> list[Message]:
    """The history that a run was given, or else the turns before it in its session."""
    if run.history or not run.session:
        return run.history
    return _messages_before(journal, journal.find(run.id))


def give_history(journal: Journal, run: Run, context: int | None) -> None:
    """Give a run its session's latest turns: as many as a prompt of `context` tokens could hold."""
    run.waiting_elsewhere = _waiting_calls(journal, run)
    if run.history:
        return
    oldest, run.history = _latest_turns(journal, journal.find(run.id), context or math.inf)
    run.older_turns, run.older_calls = journal.counts_before(oldest)
    run.load_older = partial(_messages_before, journal, oldest)


def delete(journal: Journal, session: str) -> None:
    held = lock(journal, session)
    try:
        for run in journal.conversation(session):
            journal.delete(run.id)
        journal.memories(session).delete()
    finally:
        held.release(delete_file=True)


def _messages_before(journal: Journal, run: ListedRun) -> list[Message]:
    return _latest_turns(journal, run, math.inf)[1]


def _latest_turns(
    journal: Journal, run: ListedRun, tokens: float
) -> tuple[ListedRun, list[Message]]:
    """The turns before a run, until they have more than so many tokens, and the oldest of them.

    It goes on back to a round number. The prompt lists the calls of the turns that it drops, and
    must list the same ones in the next turn for the prefix cache to hit.
    """
    oldest = run
    wanted = None
    latest = []
    characters = 0
    room = ROOM_FOR_RESULTS
    for listed, turn in _turns(journal, str(run.conversation), before=run.number):
        room = cut_oldest_results(turn, room)
        characters += len(str(turn))
        if characters > MAX_HISTORY:
            break
        oldest = listed
        latest.append(turn)
        tokens -= sum(map(_fewest_tokens, turn))
        if tokens < 0 and wanted is None:
            older, _ = journal.counts_before(oldest)
            wanted = len(latest) + older - roundest(older - len(latest) // 2, older)
        if len(latest) == wanted:
            break
    return oldest, _joined(latest)


def _fewest_tokens(message: Message) -> int:
    """What a message takes of a prompt, however far that is shortened."""
    tokens = tokens_in(message["content"] or "")
    return 5 + (min(tokens, _SHORTEST_RESULT) if message["role"] == "tool" else tokens)


def _waiting_calls(journal: Journal, run: Run) -> list[Call]:
    """The calls that wait for approval in the session's other runs."""
    unfinished = journal.runs(RunQuery(session=run.session, unfinished=True))
    states = (State(journal.load(each.id).records) for each in unfinished if each.id != run.id)
    return [state.pending for state in states if state.pending]


def _turns(
    journal: Journal, session: str, *, before: int | None
) -> Iterator[tuple[ListedRun, list[Message]]]:
    """Each run of a session and its messages, newest first."""
    while page := journal.runs(RunQuery(session=session, before=before, limit=_PAGE)):
        listed = {run.id: run for run in page}
        for run in journal.load_each(list(listed)):
            turn = own_messages(run)
            has_calls = len(turn) > 2
            # The question may be what a service refused, and must not spoil every later turn.
            if has_calls or listed[run.id].status is not Status.FAILED:
                yield listed[run.id], turn
        if len(page) < _PAGE:
            return
        before = page[-1].number


def _joined(newest_first: Iterable[list[Message]]) -> list[Message]:
    """The turns in order. A run that waited may have used a call's id that a later one used too."""
    joined: list[Message] = []
    taken: set[str] = set()
    for number, turn in enumerate(reversed(list(newest_first))):
        calls = [call for message in turn for call in message.get("tool_calls", ())]
        for call in calls:
            if call["id"] in taken:
                call["id"] += f"_{number}"
        for message in turn:
            if message.get("tool_call_id") in taken:
                message["tool_call_id"] += f"_{number}"
        taken.update(call["id"] for call in calls)
        joined += turn
    return joined
