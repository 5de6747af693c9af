"""Long-term memories: short texts in the journal, each of which belongs to one owner."""

import time

from react_agent.store.storage import Connection, Storage

# An owner is a session's name, or one of these.
COMMON = ""  # runs with no session, and the command's chats
MCP_CALLERS = "served:mcp"  # the programs that call `react-agent mcp`
NOBODY = (
    "served:nobody"  # a server's caller who has no session, and so cannot be told from any other
)

_ADD = "INSERT INTO memories (session, text, saved) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
_RENEW = "UPDATE memories SET saved = ? WHERE session = ? AND text = ? AND saved < ?"
_LATEST = "SELECT text, saved FROM memories WHERE session = ? ORDER BY saved DESC, number DESC"


class Memories:
    def __init__(self, storage: Storage, owner: str) -> None:
        self._storage = storage
        self.owner = owner

    def add(self, text: str) -> None:
        with self._storage.transaction(write=True) as connection:
            add_memory(connection, self.owner, text, time.time())

    def latest(self) -> dict[str, float]:
        """Each text and when it was saved, newest first."""
        return {row["text"]: row["saved"] for row in self._storage.query(_LATEST, (self.owner,))}

    def delete(self) -> None:
        with self._storage.transaction(write=True) as connection:
            connection.execute("DELETE FROM memories WHERE session = ?", (self.owner,))


def add_memory(connection: Connection, owner: str, text: str, saved: float) -> None:
    """A text that is there already keeps the later of the two times."""
    connection.execute(_ADD, (owner, text, saved))
    connection.execute(_RENEW, (saved, owner, text, saved))


def served_owners(storage: Storage, name: str) -> list[str]:
    """The owners that are this name after the prefix of any server."""
    sql = (
        "SELECT DISTINCT session FROM memories "
        "WHERE substr(session, 25) = ? AND substr(session, 1, 7) = 'served:' ORDER BY session"
    )
    return [row["session"] for row in storage.query(sql, (name,))]
