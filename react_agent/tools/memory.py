"""The `remember` and `recall` tools."""

import time

from react_agent.errors import ToolError
from react_agent.store.database import default_path
from react_agent.store.memory import Memories
from react_agent.support.text import estimate_tokens, well_formed
from react_agent.toolkit.context import ToolContext
from react_agent.tools.builtin import builtin

_LONGEST = 2000  # characters
_MOST_RECALLED = 10


def _memories(context: ToolContext) -> Memories:
    return Memories(context._store or default_path(), context._memory)


@builtin(idempotent=True)
def remember(text: str, *, context: ToolContext) -> str:
    """Save a fact in long-term memory.

    Args:
        text: The fact, as a whole sentence.
    """
    text = well_formed(text).strip()
    if not 0 < len(text) <= _LONGEST:
        raise ToolError(f"Give one fact of 1 to {_LONGEST} characters.")
    _memories(context).add(text)
    return "Remembered."


@builtin(read_only=True)
def recall(query: str = "", *, context: ToolContext) -> str:
    """Search long-term memory.

    Args:
        query: Keywords.
    """
    lines: list[str] = []
    for memory in _memories(context).search(query[:_LONGEST])[:_MOST_RECALLED]:
        line = f"- {memory.text} (saved {time.strftime('%Y-%m-%d', time.localtime(memory.saved))})"
        if lines and estimate_tokens("\n".join([*lines, line])) > context._room:
            break
        lines.append(line)
    return "\n".join(lines) or "No memory matches. Try other words, or no query for the latest."
