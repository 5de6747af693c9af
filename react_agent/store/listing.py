"""Which runs to list, and what a list tells of each."""

import json
import sys
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from react_agent.run.records import Reason
from react_agent.run.result import Status
from react_agent.store.searching import TURN_SAYS, words_in
from react_agent.store.storage import Row, Storage
from react_agent.support.text import well_formed

UNFINISHED = f"status NOT IN ('{Status.ANSWERED}', '{Status.GAVE_UP}')"

_LISTED_CHARACTERS = 2000  # of a question
# PostgreSQL counts bytes here, of which a character has up to four. SQLite counts as far as a NUL.
_QUESTION = "CASE WHEN length(question) > 8000 THEN substr(question, 1, 8000) ELSE question END"
_COLUMNS = (
    f"number, id, {_QUESTION} AS question, status, error, started, folder, options, conversation, "
    "background, CASE WHEN status = 'failed' THEN reason END AS error_kind"
)
_LIMITS = ", ".join(f"'{reason}'" for reason in Reason if reason.is_limit)
_UNFINISHED_OR_AT_LIMIT = (
    f"({UNFINISHED} OR (status = '{Status.GAVE_UP}' AND reason IN ({_LIMITS})))"
)
_SAME_SESSION = "FROM runs AS turn WHERE turn.conversation = runs.conversation"
_SESSION_SAYS = f"EXISTS (SELECT 1 {_SAME_SESSION} AND {TURN_SAYS})"


class Background(StrEnum):
    """How a run in a server's background stands. Through this, any other server can stop it."""

    GOING = "going"
    STOPPING = "stopping"


@dataclass(frozen=True, slots=True)
class ListedRun:
    """What the journal knows of a run without reading its records."""

    number: int  # A later run's is higher.
    id: str
    question: str  # only its first 2,000 characters
    status: Status
    error: str | None
    started: float
    folder: str
    options: dict[str, Any] | None  # what the front end that began it recorded
    conversation: str | None  # its session
    background: Background | None
    error_kind: str | None  # the class of the error that it failed with, such as "AuthError"


@dataclass(frozen=True, kw_only=True)
class RunQuery:
    """The runs that meet all the conditions that are set, newest first."""

    run_id: str | None = None
    id_prefix: str | None = None
    before: int | None = None  # a run's number
    after: int | None = None
    folder: str | None = None
    unfinished: bool = False
    or_at_limit: bool = False  # A run that gave up at a limit counts as unfinished too.
    has_options: bool = False
    is_attended: bool = False  # It is no batch's, and no MCP caller's.
    is_served: bool | None = None
    served_in: str | None = None  # a server's folder. Runs for any folder count too.
    served_as: str | None = None  # its session's name, after the prefix of any server
    is_stopping: bool = False
    session: str | None = None
    has_session: bool | None = None
    is_last_of_session: bool = False
    session_says: str | None = None  # words that all stand in its session's questions and answers
    oldest_first: bool = False
    limit: int | None = None


def select(storage: Storage, query: RunQuery) -> list[ListedRun]:
    comparisons = {
        "id = ?": query.run_id,
        "id >= ?": query.id_prefix,
        "id < ?": query.id_prefix and query.id_prefix + chr(sys.maxunicode),
        "number < ?": query.before,
        "number > ?": query.after,
        "folder = ?": query.folder,
        "served_in IN (?, '')": query.served_in,
        "substr(conversation, 25) = ?": query.served_as,
        "conversation = ?": query.session,
    }
    flags = {
        _UNFINISHED_OR_AT_LIMIT if query.or_at_limit else UNFINISHED: query.unfinished,
        "options IS NOT NULL": query.has_options,
        "unattended = 0": query.is_attended,
        "served_in IS NOT NULL": query.is_served is True,
        "served_in IS NULL": query.is_served is False,
        f"background = '{Background.STOPPING}'": query.is_stopping,
        "conversation IS NOT NULL": query.has_session is True,
        "conversation IS NULL": query.has_session is False,
        f"number = (SELECT max(number) {_SAME_SESSION})": query.is_last_of_session,
    }
    conditions = [condition for condition, is_set in flags.items() if is_set]
    values: list[Any] = []
    searches = [(_SESSION_SAYS, word) for word in words_in(query.session_says or "")]
    for condition, value in [*comparisons.items(), *searches]:
        if value is not None:
            conditions.append(condition)
            storable = well_formed(value) if isinstance(value, str) else value
            values += [storable] * condition.count("?")
    where = " AND ".join(conditions) or "1 = 1"
    order = "ASC" if query.oldest_first else "DESC"
    rows = storage.query(
        f"SELECT {_COLUMNS} FROM runs WHERE {where} ORDER BY number {order} LIMIT ?",
        (*values, min(query.limit or sys.maxsize, sys.maxsize)),
    )
    return [_listed_run(row) for row in rows]


def _listed_run(row: Row) -> ListedRun:
    fields: dict[str, Any] = dict(row)
    fields["question"] = row["question"][:_LISTED_CHARACTERS]
    fields["status"] = Status(row["status"])
    fields["options"] = row["options"] and json.loads(row["options"])
    fields["background"] = row["background"] and Background(row["background"])
    return ListedRun(**fields)
