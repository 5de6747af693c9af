"""Which runs to list, and what a list tells of each."""

import json
import sqlite3
from dataclasses import dataclass
from typing import Any

from react_agent.run.records import Reason
from react_agent.run.result import Status
from react_agent.support.text import well_formed

UNFINISHED = f"status NOT IN ('{Status.ANSWERED}', '{Status.GAVE_UP}')"

_COLUMNS = (
    "number, id, substr(question, 1, 2000) AS question, status, error, started, folder, options, "
    "conversation"
)
_REASON = (
    "SELECT json_extract(record, '$.reason') FROM records WHERE run = runs.id "
    "ORDER BY position DESC LIMIT 1"
)
_LIMITS = ", ".join(f"'{reason}'" for reason in Reason if reason.is_limit)
_UNFINISHED_OR_AT_LIMIT = (
    f"({UNFINISHED} OR (status = '{Status.GAVE_UP}' AND ({_REASON}) IN ({_LIMITS})))"
)
_SAME_SESSION = "FROM runs AS turn WHERE turn.conversation = runs.conversation"
_ANSWER = (
    "SELECT json_extract(record, '$.answer') FROM records WHERE run = turn.id "
    "ORDER BY position DESC"
)
_SAID = f"turn.question || char(10) || coalesce(({_ANSWER}), '')"
_SESSION_SAYS = f"EXISTS (SELECT 1 {_SAME_SESSION} AND instr(lower({_SAID}), lower(?)))"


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


@dataclass(frozen=True, kw_only=True)
class RunQuery:
    """The runs that meet all the conditions that are set, newest first."""

    run_id: str | None = None
    id_prefix: str | None = None
    before: int | None = None  # a run's number
    folder: str | None = None
    status: Status | None = None
    unfinished: bool = False
    or_at_limit: bool = False  # A run that gave up at a limit counts as unfinished too.
    has_options: bool = False
    with_option: str | None = None  # a name that its options have
    without_options: tuple[str, ...] = ()
    session: str | None = None
    has_session: bool | None = None
    is_last_of_session: bool = False
    session_says: str | None = None  # a text in some question or answer of its session
    oldest_first: bool = False
    limit: int | None = None


def select(connection: sqlite3.Connection, query: RunQuery) -> list[ListedRun]:
    comparisons = {
        "id = ?": query.run_id,
        # Ids are hexadecimal, so "g" sorts after every one with the prefix.
        "id >= ?": query.id_prefix,
        "id < ? || 'g'": query.id_prefix,
        "number < ?": query.before,
        "folder = ?": query.folder,
        "status = ?": query.status,
        "conversation = ?": query.session,
        "json_extract(options, '$.' || ?) IS NOT NULL": query.with_option,
        _SESSION_SAYS: query.session_says,
    }
    compared = [(sql, value) for sql, value in comparisons.items() if value is not None]
    for name in query.without_options:
        compared.append(("json_extract(options, '$.' || ?) IS NULL", name))
    flags = {
        _UNFINISHED_OR_AT_LIMIT if query.or_at_limit else UNFINISHED: query.unfinished,
        "options IS NOT NULL": query.has_options,
        "conversation IS NOT NULL": query.has_session is True,
        "conversation IS NULL": query.has_session is False,
        f"number = (SELECT max(number) {_SAME_SESSION})": query.is_last_of_session,
    }
    conditions = [sql for sql, is_set in flags.items() if is_set] + [sql for sql, _ in compared]
    values = [well_formed(value) if isinstance(value, str) else value for _, value in compared]
    order = "ASC" if query.oldest_first else "DESC"
    rows = connection.execute(
        f"SELECT {_COLUMNS} FROM runs WHERE {' AND '.join(conditions) or '1'} "
        f"ORDER BY number {order} LIMIT ?",
        (*values, query.limit or -1),
    )
    return [_listed_run(row) for row in rows]


def _listed_run(row: sqlite3.Row) -> ListedRun:
    fields: dict[str, Any] = dict(row)
    fields["status"] = Status(row["status"])
    fields["options"] = row["options"] and json.loads(row["options"])
    return ListedRun(**fields)
