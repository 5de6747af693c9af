"""A whole run as JSON text, for an application to keep and to take to another machine."""

import json
import re

from react_agent.errors import UsageError
from react_agent.run.codec import decode, dumps, to_data
from react_agent.run.history import checked_question, read_history
from react_agent.run.records import Run
from react_agent.run.state import State
from react_agent.support.arguments import expect

# Raise the version whenever an older release would misread a record.
_FORMAT, _VERSION = "react-agent run", 1


def to_text(run: Run) -> str:
    head = {"format": _FORMAT, "version": _VERSION, "id": run.id, "session": run.session}
    records = list(map(to_data, run.records))
    return dumps(head | {"question": run.question, "history": run.history, "records": records})


def from_text(text: str | bytes) -> Run:
    expect(isinstance(text, str | bytes), "A saved run", "the text from `result.dumps()`", type(text))
    try:
        data = json.loads(text)
        if data["format"] != _FORMAT:
            raise ValueError("it is of another format")
        if data["version"] <= _VERSION:
            # The id names a lock file, so it must not be a path.
            if not re.fullmatch(r"\w[\w.-]{0,200}", data["id"]) or not isinstance(
                data["session"], str | None
            ):
                raise ValueError("its id or its session is not one")
            records = [decode(json.dumps(record)) for record in data["records"]]
            State(records)  # records that do not add up fail here
            read_history(data["history"])
            question = checked_question(data["question"])
            return Run(data["id"], question, data["history"], records, data["session"], has_travelled=True)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        how = f"{error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise UsageError(
            f"This text is damaged, or is not a saved run ({how:.200}). "
            "Give all that `result.dumps()` returned."
        ) from None
    raise UsageError(
        f"This run was saved by a newer react-agent (format {data['version']}; "
        f"this one reads up to {_VERSION}). Upgrade react-agent."
    )
