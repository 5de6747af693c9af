"""Lists of messages, stored so that a chat takes linear space.

Each message is stored once. A list is a chain of links, each of which points to a message and to
the link before it. Lists that begin alike share those links, so a list is known by its last link.
A link's digest stands for the whole list that ends there, and is the same in every journal.
"""

import base64
import hashlib
import json
from collections.abc import Iterable, Sequence

from react_agent.run.codec import dumps
from react_agent.run.history import Message
from react_agent.store.storage import Connection, Row, first, places_for

_AT_ONCE = 100  # digests in one query

_ADD_MESSAGE = "INSERT INTO messages (digest, text) VALUES (?, ?) ON CONFLICT DO NOTHING"
_ADD_LINK = """
    INSERT INTO links (digest, previous, message) VALUES (
        ?,
        (SELECT number FROM links WHERE digest = ?),
        (SELECT number FROM messages WHERE digest = ?)
    ) ON CONFLICT DO NOTHING
"""
# A link only ever points to an older one, and testing that stops a damaged file from looping.
_CHAIN = """
    WITH RECURSIVE chain AS (
        SELECT *, 1 AS depth FROM links WHERE number = ?
        UNION ALL
        SELECT links.*, depth + 1 FROM chain JOIN links ON links.number = chain.previous
        WHERE links.number < chain.number AND depth < ?
    )
    SELECT digest, previous, (SELECT text FROM messages WHERE number = message) AS text
    FROM chain ORDER BY depth
"""
_UNUSED_LINK = """
    SELECT * FROM links AS link WHERE number = ?
    AND NOT EXISTS (SELECT 1 FROM links WHERE previous = link.number)
    AND NOT EXISTS (SELECT 1 FROM runs WHERE history_link = link.number)
    AND NOT EXISTS (SELECT 1 FROM records WHERE wire_link = link.number)
"""
_DELETE_UNUSED_MESSAGE = """
    DELETE FROM messages WHERE number = ?
    AND NOT EXISTS (SELECT 1 FROM links WHERE message = messages.number)
"""


def save_list(connection: Connection, messages: Iterable[Message], after: str = "") -> int | None:
    """Store a list, and return its last link. An empty list has none.

    It goes on from the list whose digest is `after`, if that is given. That one must be stored.
    """
    texts = list(map(dumps, messages))
    chain = [after, *digests_of(texts, after)]
    if not chain[-1]:
        return None
    known = _count_stored(connection, chain[1:])
    new = [(_digest_of(text), text) for text in texts[known:]]
    # Writers that add the same messages must add them in the same order, or they could deadlock.
    for message in sorted(set(new)):
        connection.execute(_ADD_MESSAGE, message)
    for position, (digest, _) in enumerate(new, known):
        connection.execute(_ADD_LINK, (chain[position + 1], chain[position], digest))
    [last] = connection.execute("SELECT number FROM links WHERE digest = ?", (chain[-1],))
    return int(last["number"])


def is_stored(connection: Connection, digest: str) -> bool:
    return _count_stored(connection, [digest]) == 1


def load_list(connection: Connection, link: int | None) -> list[Message]:
    """The list that ends at a link. A broken chain raises `ValueError`."""
    rows = last_links(connection, link, 2**31 - 1)
    return [json.loads(row["text"]) for row in reversed(rows)]


def last_links(connection: Connection, link: int | None, most: int) -> list[Row]:
    """The end of a list, last link first. Each has its `digest`, `previous` and `text`."""
    if link is None:
        return []
    rows = list(connection.execute(_CHAIN, (link, most)))
    is_whole = len(rows) == most or (rows and rows[-1]["previous"] is None)
    if not is_whole or any(row["text"] is None for row in rows):
        raise ValueError("a message is missing")
    return rows


def release_list(connection: Connection, link: int | None) -> None:
    """Delete as much of a list as nothing else uses. No other writer may be at work."""
    while link is not None:
        unused = first(connection, _UNUSED_LINK, link)
        if not unused:  # If a link is in use, so are all those before it.
            return
        connection.execute("DELETE FROM links WHERE number = ?", (link,))
        connection.execute(_DELETE_UNUSED_MESSAGE, (unused["message"],))
        link = unused["previous"]


def digests_of(texts: Iterable[str], after: str = "") -> list[str]:
    """The digest of each link of a list, given its messages as JSON."""
    digests = []
    for text in texts:
        after = link_digest(after, _digest_of(text))
        digests.append(after)
    return digests


def link_digest(previous: str, message: bytes) -> str:
    return base64.b64encode(hashlib.sha256(previous.encode() + message).digest()[:12]).decode()


def _digest_of(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]


def _count_stored(connection: Connection, digests: Sequence[str]) -> int:
    """How many of a list's links are stored. They are always its first, and mostly nearly all."""
    for start in reversed(range(0, len(digests), _AT_ONCE)):
        some = digests[start : start + _AT_ONCE]
        sql = f"SELECT count(*) AS found FROM links WHERE digest IN {places_for(some)}"
        [row] = connection.execute(sql, some)
        if row["found"]:
            return start + int(row["found"])
    return 0
