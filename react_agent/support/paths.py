"""Paths that users give."""

import os
import re
from pathlib import Path

from react_agent.errors import UsageError

# Such as postgresql://app@db/agent. `Path` has already made one slash of the two. A drive has one letter.
_ADDRESS = re.compile(r"\s*[A-Za-z][\w+.:-]+?:[/\\]")
_CONNECTION_STRING = re.compile(r"(?i)(?:^|[\s;])(?:password|pwd)\s*=")  # host=db password=secret


def checked_path(name: str, path: str | os.PathLike[str]) -> Path:
    """The path, unless it is an address. The error shows none of that, since it may hold a password."""
    text = os.fspath(path)
    if _ADDRESS.match(text) or _CONNECTION_STRING.search(text):
        raise UsageError(
            f"{name} must be a path on this machine, and not an address. Give a file or a folder."
        )
    return Path(text)
