"""The `stored` field of an exported run: its history and its requests, with nothing repeated.

A list of messages is written as `messages`, which follow the list whose digest is `after`.
`lines.py` reads it back.
"""

import json
from typing import Any

from react_agent.run.records import Run
from react_agent.store import lists, traffic
from react_agent.store.journal import Journal
from react_agent.store.listing import ListedRun
from react_agent.store.storage import Connection, first

FORMAT = 1  # Raise it whenever an older release would import a line wrongly.

# A run is short if it has no more than these.
_FEW_TURNS = 20
_FEW_REQUESTS = 20
_FEW_MESSAGES = 40  # in one list


class Packer:
    """A long list goes on from one that this packer has written before. A short one is whole."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._written: set[str] = set()  # the digests of links

    def pack(self, listed: ListedRun, run: Run, turn: int) -> tuple[dict[str, Any], bool]:
        """The field, and whether the run is short."""
        with self._journal.storage.transaction() as connection, self._journal.decoding():
            head = first(connection, "SELECT history_link FROM runs WHERE id = ?", run.id)
            history: dict[str, Any] = {"after": "", "messages": run.history}
            if head and head["history_link"]:
                history = self._list(connection, head["history_link"])
            requests = [
                json.loads(row["wire"])
                | {"record": row["position"], "then": self._list(connection, row["wire_link"])}
                for row in traffic.stored_requests(connection, run.id)
                if row["position"] < len(run.records)  # It may have gone on since it was loaded.
            ]
        parts = [history, *(request["then"] for request in requests)]
        has_long_list = any(
            part["after"] or len(part["messages"]) > _FEW_MESSAGES for part in parts
        )
        is_short = turn <= _FEW_TURNS and len(requests) <= _FEW_REQUESTS and not has_long_list
        stored: dict[str, Any] = {"format": FORMAT, "started": listed.started, "turn": turn}
        if listed.error_kind:
            stored["error_kind"] = listed.error_kind
        return stored | {"history": history, "requests": requests}, is_short

    def _list(self, connection: Connection, link: int | None) -> dict[str, Any]:
        rows = lists.last_links(connection, link, _FEW_MESSAGES)
        is_long = bool(rows and rows[-1]["previous"])
        while is_long and rows[-1]["previous"] and rows[-1]["digest"] not in self._written:
            rows += lists.last_links(connection, rows[-1]["previous"], _FEW_MESSAGES)
        after = ""
        texts = []
        for row in rows:
            if is_long and row["digest"] in self._written:
                after = row["digest"]
                break
            self._written.add(row["digest"])
            texts.append(row["text"])
        return {"after": after, "messages": [json.loads(text) for text in reversed(texts)]}


def all_memories(journal: Journal) -> list[dict[str, Any]]:
    sql = "SELECT session AS owner, text, saved FROM memories ORDER BY number"
    return [dict(row) for row in journal.storage.query(sql)]
