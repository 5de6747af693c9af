"""Says plainly what went wrong with the database, and what to do."""

import psycopg

from react_agent.errors import StoreError
from react_agent.store.postgres.schema import SCHEMA
from react_agent.support.language import phrase
from react_agent.support.secrets import mask
from react_agent.support.text import one_line

_SAFE = phrase("All that was recorded is safe")
_RIGHTS = "42501"
_DAMAGE = ("42", "XX")  # a table or a column that is missing, and corrupt data


def explained(location: str, error: Exception) -> StoreError:
    state = getattr(error, "sqlstate", None) or ""
    if state.startswith(_DAMAGE) and state != _RIGHTS:
        return damaged(location, _cause(error))
    if state == _RIGHTS:
        advice = phrase("The user must be allowed to create the schema {}, or else own it.", SCHEMA)
    else:
        advice = phrase(
            "{}. Once the database works again, resume any run that this has stopped.", _SAFE
        )
    return StoreError(phrase("Cannot use the journal {}: {}. {}", location, _cause(error), advice))


def not_connected(location: str, error: Exception) -> StoreError:
    cause = _cause(error)
    if "password" in cause:  # libpq gives no code for a failure to connect.
        advice = phrase(
            "Check the user and the password, which may also be in PGPASSWORD or ~/.pgpass."
        )
    else:
        advice = phrase(
            "Check the address, and that PostgreSQL is running there and has that database."
        )
    return StoreError(phrase("Cannot connect to the journal {}: {}. {}", location, cause, advice))


def lock_lost(location: str) -> StoreError:
    return StoreError(
        phrase(
            "The connection to the journal {} was lost, and this run's lock with it. "
            "{}: resume the run.",
            location,
            _SAFE,
        )
    )


def damaged(location: str, how: object) -> StoreError:
    return StoreError(
        phrase(
            "The journal {} is damaged ({}). It has been left as it is. "
            "Restore the schema {} from a backup, or use another database.",
            location,
            how,
            SCHEMA,
        )
    )


def _cause(error: Exception) -> str:
    """The server's own message is given without its details, which may quote what was stored."""
    primary = error.diag.message_primary if isinstance(error, psycopg.Error) else None
    return one_line(mask(primary or str(error)), 400).rstrip(".")
