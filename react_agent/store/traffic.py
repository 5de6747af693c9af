"""The requests that a run sent, and the raw replies.

A request mostly repeats the one before it, so only the fields and messages that differ are stored.
"""

import json
from collections.abc import Sequence
from typing import Any

from react_agent.run.history import Message
from react_agent.store.lists import load_list
from react_agent.store.storage import Connection, Row

Fields = dict[str, Any]

# More new messages than this mean a conversation's history, which other runs' requests hold too.
_MOST_INLINE = 4


def packed(previous: Fields, request: Fields, reply: Fields) -> tuple[Fields, Sequence[Message]]:
    """What to store of a request, and any further messages of it, which go in a list."""
    sent = request["messages"]
    before = previous.get("messages", ())
    pairs = enumerate(zip(before, sent, strict=False))
    shared = next((n for n, (old, new) in pairs if old != new), min(len(before), len(sent)))
    inline = sent[shared:]
    listed = ()
    if len(inline) > _MOST_INLINE:
        # The system prompt stays out of the list, since it may differ from one turn of a chat to
        # the next.
        shared = 0
        inline = sent[:1]
        listed = sent[1:]
    changed = {
        name: value
        for name, value in request.items()
        if name not in previous or previous[name] != value
    }
    return {"shared": shared, "request": changed | {"messages": inline}, "reply": reply}, listed


def stored_requests(connection: Connection, run_id: str) -> list[Row]:
    sql = (
        "SELECT position, wire, wire_link FROM records WHERE run = ? AND wire IS NOT NULL "
        "ORDER BY position"
    )
    return list(connection.execute(sql, (run_id,)))


def load_requests(connection: Connection, run_id: str) -> list[Fields]:
    """Each of a run's requests exactly as the model was given it, with the raw reply."""
    loaded: list[Fields] = []
    request: Fields = {"messages": []}
    for row in stored_requests(connection, run_id):
        stored = json.loads(row["wire"])
        sent = request["messages"][: stored["shared"]] + stored["request"]["messages"]
        sent += load_list(connection, row["wire_link"])
        request = request | stored["request"] | {"messages": sent}
        loaded.append({"request": request, "reply": stored["reply"]})
    return loaded
