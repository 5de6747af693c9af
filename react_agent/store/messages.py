"""Lists of chat messages, stored so that a long conversation takes linear space.

Each message is stored once. A list is a chain of links, each of which points to a message and to the link
before it. Lists that begin alike share those links, so a list is known by the number of its last link.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable
from typing import Any

from react_agent.store.codec import dumps

Message = dict[str, Any]


def save(connection: sqlite3.Connection, messages: Iterable[Message]) -> int | None:
    """Store a list, and return its last link. An empty list has none."""
    link = None
    for text in map(dumps, messages):
        digest = hashlib.sha256(text.encode()).digest()[:16]
        message = (
            _number(connection.execute("SELECT number FROM messages WHERE digest = ?", (digest,)))
            or connection.execute("INSERT INTO messages VALUES (NULL, ?, ?)", (digest, text)).lastrowid
        )
        pair = (link, message)
        link = (
            _number(connection.execute("SELECT number FROM links WHERE previous IS ? AND message = ?", pair))
            or connection.execute("INSERT INTO links VALUES (NULL, ?, ?)", pair).lastrowid
        )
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
    """Delete as much of a list as nothing else uses, which the foreign keys tell."""
    while row := connection.execute("SELECT * FROM links WHERE number = ?", (link,)).fetchone():
        if not _delete_unless_used(connection, "links", row["number"]):
            return
        _delete_unless_used(connection, "messages", row["message"])
        link = row["previous"]


def _delete_unless_used(connection: sqlite3.Connection, table: str, number: int) -> bool:
    try:
        connection.execute(f"DELETE FROM {table} WHERE number = ?", (number,))
    except sqlite3.IntegrityError:
        return False
    return True


def _number(found: sqlite3.Cursor) -> int | None:
    return next((row["number"] for row in found), None)
