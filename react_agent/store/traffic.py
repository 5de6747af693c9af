"""Requests and raw replies, which the journal keeps for debugging.

A request mostly repeats the one before it, so only the fields and the messages that differ are stored.
"""

import json
import sqlite3
from dataclasses import fields
from typing import Any

from react_agent.providers.backend import Request
from react_agent.store import messages
from react_agent.store.codec import dumps

# More new messages than this mean a conversation's history, which other runs' requests hold too.
_MOST_INLINE = 4


def save(
    connection: sqlite3.Connection, previous: Request | None, request: Request, reply: dict[str, Any]
) -> tuple[str, int | None]:
    """The JSON to store for a request, and the link of any messages that follow those in the JSON."""
    sent, before = request.messages, previous.messages if previous else ()
    pairs = enumerate(zip(before, sent, strict=False))
    shared = next((n for n, (old, new) in pairs if old != new), min(len(before), len(sent)))
    inline, link = sent[shared:], None
    if len(inline) > _MOST_INLINE:
        # The system prompt stays out of the list, since it may differ from one turn of a chat to the next.
        shared, inline, link = 0, sent[:1], messages.save(connection, sent[1:])
    changed = {
        field.name: getattr(request, field.name)
        for field in fields(request)
        if not previous or getattr(previous, field.name) != getattr(request, field.name)
    }
    return dumps({"shared": shared, "request": changed | {"messages": inline}, "reply": reply}), link


def load(connection: sqlite3.Connection, run_id: str) -> list[dict[str, Any]]:
    """Each of a run's requests exactly as the model was given it, with the raw reply."""
    rows = connection.execute(
        "SELECT wire, wire_link FROM records WHERE run = ? AND wire IS NOT NULL ORDER BY position", (run_id,)
    )
    loaded: list[dict[str, Any]] = []
    request: dict[str, Any] = {"messages": []}
    for row in rows:
        stored = json.loads(row["wire"])
        sent = request["messages"][: stored["shared"]] + stored["request"]["messages"]
        sent += messages.load(connection, row["wire_link"])
        request = request | stored["request"] | {"messages": sent}
        loaded.append({"request": request, "reply": stored["reply"]})
    return loaded
