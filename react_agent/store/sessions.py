"""A session is the runs that share its name. Each holds only its own turn, so space is linear."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator

from react_agent.errors import RunBusyError, UsageError
from react_agent.run.history import Message
from react_agent.run.limits import MAX_HISTORY
from react_agent.run.reading import Call
from react_agent.run.records import Run
from react_agent.run.result import Status, own_messages
from react_agent.run.state import State
from react_agent.store.database import RunLock
from react_agent.store.journal import Journal, ListedRun


def lock(journal: Journal, session: str) -> RunLock:
    """Take a session's turn, without waiting."""
    try:
        return journal.lock(
            f"session-{hashlib.sha256(session.encode()).hexdigest()[:32]}", seconds=0
        )
    except RunBusyError:
        raise RunBusyError(
            "Another run of this session is going on. Wait for it, or stop it."
        ) from None


def find(journal: Journal, session: str, run_id: str | None) -> str:
    """The id of a session's run: this one, or else its latest that is unfinished."""
    for run in journal.conversation(session):
        if run.id == run_id or (
            run_id is None and run.status not in (Status.ANSWERED, Status.GAVE_UP)
        ):
            return run.id
    raise UsageError(
        f"This session has no {'unfinished run' if run_id is None else f'run {run_id!r:.40}'}."
    )


def messages(journal: Journal, session: str) -> list[Message]:
    return _joined(_turns(journal, journal.conversation(session)))


def history_of(journal: Journal, run: Run) -> list[Message]:
    """The history that a run was given, or else the latest turns before it in its session."""
    if run.history or not run.session:
        return run.history
    _, *earlier = itertools.dropwhile(
        lambda each: each.id != run.id, journal.conversation(run.session)
    )
    latest, size = [], 0
    for turn in _turns(journal, earlier):
        if (size := size + len(str(turn))) > MAX_HISTORY:  # the earlier ones stay in the store
            break
        latest.append(turn)
    return _joined(latest)


def waiting_calls(journal: Journal, run: Run) -> list[Call]:
    """The calls that wait for approval in the session's other runs."""
    others = (
        (each for each in journal.waiting(run.session) if each.id != run.id) if run.session else ()
    )
    return [call for each in others if (call := State(journal.load(each.id).records).pending)]


def delete(journal: Journal, session: str) -> None:
    held = lock(journal, session)
    try:
        for run in journal.conversation(session):
            journal.delete(run.id)
        journal.memories(session).delete()
    finally:
        held.release(delete_file=True)


def _turns(journal: Journal, runs: Iterable[ListedRun]) -> Iterator[list[Message]]:
    for run in runs:
        turn = own_messages(journal.load(run.id))
        # The question itself may be what a service refused, and must not spoil every later turn.
        has_calls = len(turn) > 2
        if has_calls or run.status is not Status.FAILED:
            yield turn


def _joined(newest_first: Iterable[list[Message]]) -> list[Message]:
    """A run that waited for approval may have used a call's id that a later one used too."""
    joined: list[Message] = []
    taken: set[str] = set()
    for number, turn in enumerate(reversed(list(newest_first))):
        calls = [call for message in turn for call in message.get("tool_calls", ())]
        for holder, key in [
            *((call, "id") for call in calls),
            *((each, "tool_call_id") for each in turn),
        ]:
            if holder.get(key) in taken:
                holder[key] += f"_{number}"
        taken.update(call["id"] for call in calls)
        joined += turn
    return joined
