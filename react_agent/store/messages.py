"""Lists of chat messages, stored so that a long conversation takes linear space.

Each message is stored once. A list is a chain of links, each of which points to a message and to the link
before it. Lists that begin alike share those links, so a list is known by the number of its last link.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable
from contextlib import suppress

from react_agent.run.history import Message
from react_agent.store.codec import dumps


def save(connection: sqlite3.Connection, messages: Iterable[Message]) -> int | None:
    """Store a list, and return its last link. An empty list has none."""
    link = None
    for text in map(dumps, messages):
        digest = hashlib.sha256(text.encode()).digest()[:16]
        connection.execute("INSERT OR IGNORE INTO messages VALUES (NULL, ?, ?)", (digest, text))
        (message,) = connection.execute("SELECT number FROM messages WHERE digest = ?", (digest,)).fetchone()
        pair = (link, message)
        known = connection.execute("SELECT * FROM links WHERE previous IS ? AND message = ?", pair).fetchone()
        if known:
            link = known["number"]
        else:
            link = connection.execute("INSERT INTO links VALUES (NULL, ?, ?)", pair).lastrowid
    return link


def load(connection: sqlite3.Connection, link: int | None) -> list[Message]:
    """The list that ends at a link. A broken chain raises `ValueError`."""
    messages = []
    while link is not None:
        # A link only ever points to an older one, so the last test stops a damaged file from looping.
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


def release(connection: sqlite3.Connection, link: int | None) -> None:
    """Delete as much of a list as nothing else uses. The foreign keys refuse to delete what is in use."""
    with suppress(sqlite3.IntegrityError):  # If a link is in use, so are all those before it.
        while row := connection.execute("SELECT * FROM links WHERE number = ?", (link,)).fetchone():
            connection.execute("DELETE FROM links WHERE number = ?", (link,))
            with suppress(sqlite3.IntegrityError):  # Another list may hold the same message.
                connection.execute("DELETE FROM messages WHERE number = ?", (row["message"],))
            link = row["previous"]
