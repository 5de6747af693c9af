"""Records as JSON, and a whole run as text that can be kept or taken to another machine."""

import json
import re
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

from react_agent.errors import UsageError
from react_agent.run.history import checked_question, read_history
from react_agent.run.records import Record, Run
from react_agent.run.state import State
from react_agent.support.checking import Wanted, check
from react_agent.support.text import well_formed

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_FORMAT = "react-agent run"
_VERSION = 2  # Raise it whenever an older release would misread a record.


@cache
def _adapter() -> "TypeAdapter[Record]":
    from pydantic import Field, TypeAdapter

    return TypeAdapter(Annotated[Record, Field(discriminator="type")])


def to_data(record: Record) -> Any:
    return _adapter().dump_python(record)


def encode(record: Record) -> str:
    return dumps(to_data(record))


def decode(text: str) -> Record:
    return _adapter().validate_python(json.loads(text))


def dumps(data: Any) -> str:
    """JSON text that any database can hold. Pydantic's own writer would refuse a lone surrogate."""
    return well_formed(json.dumps(data, ensure_ascii=False))


def to_text(run: Run) -> str:
    head = {"format": _FORMAT, "version": _VERSION, "id": run.id, "session": run.session}
    records = list(map(to_data, run.records))
    return dumps(
        head
        | {"question": run.question, "history": run.load_older() + run.history, "records": records}
    )


def from_text(text: str | bytes) -> Run:
    check("A saved run", text, Annotated[str | bytes, Wanted("the text from `result.dumps()`")])
    try:
        data = json.loads(text)
        if data["format"] != _FORMAT:
            raise ValueError("it is of another format")
        if data["version"] <= _VERSION:
            return _run_in(data)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        how = (
            f"{error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        )
        raise UsageError(
            f"This text is damaged, or is not a saved run ({how:.200}). "
            "Give all that `result.dumps()` returned."
        ) from None
    raise UsageError(
        f"This run was saved by a newer react-agent (format {data['version']}; "
        f"this one reads up to {_VERSION}). Upgrade react-agent."
    )


def _run_in(data: dict[str, Any]) -> Run:
    is_id = re.fullmatch(
        r"\w[\w.-]{0,200}", data["id"]
    )  # It names a lock file, so must be no path.
    if not (is_id and isinstance(data["session"], str | None)):
        raise ValueError("its id or its session is not one")
    records = [decode(json.dumps(record)) for record in data["records"]]
    State(records)  # Records that do not add up fail here.
    read_history(data["history"])
    question = checked_question(data["question"])
    return Run(data["id"], question, data["history"], records, data["session"], was_loaded=True)
