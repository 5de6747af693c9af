"""Says plainly what went wrong with the database, and what to do."""

import psycopg

from react_agent.errors import StoreError
from react_agent.store.postgres.schema import SCHEMA
from react_agent.support.secrets import mask
from react_agent.support.text import one_line

_SAFE = "All that was recorded is safe"
_RIGHTS = "42501"
_DAMAGE = ("42", "XX")  # a table or a column that is missing, and corrupt data


def explained(location: str, error: Exception) -> StoreError:
    state = getattr(error, "sqlstate", None) or ""
    if state.startswith(_DAMAGE) and state != _RIGHTS:
        return damaged(location, _cause(error))
    if state == _RIGHTS:
        advice = f"The user must be allowed to create the schema {SCHEMA}, or else own it."
    else:
        advice = f"{_SAFE}. Once the database works again, resume any run that this has stopped."
    return StoreError(f"Cannot use the journal {location}: {_cause(error)}. {advice}")


def not_connected(location: str, error: Exception) -> StoreError:
    cause = _cause(error)
    if "password" in cause:  # libpq gives no code for a failure to connect.
        advice = "Check the user and the password, which may also be in PGPASSWORD or ~/.pgpass."
    else:
        advice = "Check the address, and that PostgreSQL is running there and has that database."
    return StoreError(f"Cannot connect to the journal {location}: {cause}. {advice}")


def lock_lost(location: str) -> StoreError:
    return StoreError(
        f"The connection to the journal {location} was lost, and this run's lock with it. "
        f"{_SAFE}: resume the run."
    )


def damaged(location: str, how: object) -> StoreError:
    return StoreError(
        f"The journal {location} is damaged ({how}). It has been left as it is. "
        f"Restore the schema {SCHEMA} from a backup, or use another database."
    )


def _cause(error: Exception) -> str:
    """The server's own message is given without its details, which may quote what was stored."""
    primary = error.diag.message_primary if isinstance(error, psycopg.Error) else None
    return one_line(mask(primary or str(error)), 400).rstrip(".")
