"""Long-term memories: short texts in the journal, each of which belongs to one owner."""

import time

from react_agent.store.database import Database

# An owner is a session's name, or one of these.
COMMON = ""  # runs with no session, and the command's chats
MCP_CALLERS = "served:mcp"  # the programs that call `react-agent mcp`
NOBODY = (
    "served:nobody"  # a server's caller who has no session, and so cannot be told from any other
)

_ADD = (
    "INSERT INTO memories (text, saved, session) VALUES (?, ?, ?) "
    "ON CONFLICT (session, text) DO UPDATE SET saved = excluded.saved"
)
_LATEST = "SELECT text, saved FROM memories WHERE session = ? ORDER BY saved DESC, number DESC"


class Memories:
    def __init__(self, database: Database, owner: str) -> None:
        self._database = database
        self.owner = owner

    def add(self, text: str) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute(_ADD, (text, time.time(), self.owner))

    def latest(self) -> dict[str, float]:
        """Each text and when it was saved, newest first."""
        with self._database.transaction() as connection:
            return dict(connection.execute(_LATEST, (self.owner,)))

    def delete(self) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute("DELETE FROM memories WHERE session = ?", (self.owner,))
