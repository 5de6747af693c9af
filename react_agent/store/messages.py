"""Lists of messages, and the requests that hold them, stored so that a chat takes linear space.

Each message is stored once. A list is a chain of links, each of which points to a message and to
the link before it. Lists that begin alike share those links, so a list is known by its last link.
A request mostly repeats the one before it, so only the fields and messages that differ are stored.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields
from typing import Any

from react_agent.providers.backend import Request
from react_agent.run.codec import dumps
from react_agent.run.history import Message

# More new messages than this mean a conversation's history, which other runs' requests hold too.
_MOST_INLINE = 4


def save_list(connection: sqlite3.Connection, messages: Iterable[Message]) -> int | None:
    """Store a list, and return its last link. An empty list has none."""
    link = None
    for text in map(dumps, messages):
        digest = hashlib.sha256(text.encode()).digest()[:16]
        connection.execute("INSERT OR IGNORE INTO messages VALUES (NULL, ?, ?)", (digest, text))
        (message,) = connection.execute(
            "SELECT number FROM messages WHERE digest = ?", (digest,)
        ).fetchone()
        pair = (link, message)
        known = connection.execute(
            "SELECT * FROM links WHERE previous IS ? AND message = ?", pair
        ).fetchone()
        if known:
            link = known["number"]
        else:
            link = connection.execute("INSERT INTO links VALUES (NULL, ?, ?)", pair).lastrowid
    return link


def load_list(connection: sqlite3.Connection, link: int | None) -> list[Message]:
    """The list that ends at a link. A broken chain raises `ValueError`."""
    messages = []
    while link is not None:
        # A link only ever points to an older one, so the last test stops a damaged file from
        # looping.
        row = connection.execute(
            "SELECT previous, text FROM links JOIN messages ON messages.number = message "
            "WHERE links.number = ? AND coalesce(previous, 0) < links.number",
            (link,),
        ).fetchone()
        if not row:
            raise ValueError("a message is missing")
        link = row["previous"]
        messages.append(json.loads(row["text"]))
    return messages[::-1]


def release_list(connection: sqlite3.Connection, link: int | None) -> None:
    """Delete as much of a list as nothing else uses.

    The foreign keys refuse to delete what is in use.
    """
    with suppress(sqlite3.IntegrityError):  # If a link is in use, so are all those before it.
        while row := connection.execute("SELECT * FROM links WHERE number = ?", (link,)).fetchone():
            connection.execute("DELETE FROM links WHERE number = ?", (link,))
            with suppress(sqlite3.IntegrityError):  # Another list may hold the same message.
                connection.execute("DELETE FROM messages WHERE number = ?", (row["message"],))
            link = row["previous"]


def save_request(
    connection: sqlite3.Connection,
    previous: Request | None,
    request: Request,
    reply: dict[str, Any],
) -> tuple[str, int | None]:
    """The JSON to store for a request, and the link of any messages that follow those in it."""
    sent = request.messages
    before = previous.messages if previous else ()
    pairs = enumerate(zip(before, sent, strict=False))
    shared = next((n for n, (old, new) in pairs if old != new), min(len(before), len(sent)))
    inline = sent[shared:]
    link = None
    if len(inline) > _MOST_INLINE:
        # The system prompt stays out of the list, since it may differ from one turn of a chat to
        # the next.
        shared = 0
        inline = sent[:1]
        link = save_list(connection, sent[1:])
    changed = {
        field.name: getattr(request, field.name)
        for field in fields(request)
        if not previous or getattr(previous, field.name) != getattr(request, field.name)
    }
    return dumps(
        {"shared": shared, "request": changed | {"messages": inline}, "reply": reply}
    ), link


def load_requests(connection: sqlite3.Connection, run_id: str) -> list[dict[str, Any]]:
    """Each of a run's requests exactly as the model was given it, with the raw reply."""
    rows = connection.execute(
        "SELECT wire, wire_link FROM records WHERE run = ? AND wire IS NOT NULL ORDER BY position",
        (run_id,),
    )
    loaded: list[dict[str, Any]] = []
    request: dict[str, Any] = {"messages": []}
    for row in rows:
        stored = json.loads(row["wire"])
        sent = request["messages"][: stored["shared"]] + stored["request"]["messages"]
        sent += load_list(connection, row["wire_link"])
        request = request | stored["request"] | {"messages": sent}
        loaded.append({"request": request, "reply": stored["reply"]})
    return loaded
