"""Where react-agent keeps its data, and what may name a place on disk."""

import os
import re
from pathlib import Path

from react_agent.errors import UsageError
from react_agent.support.language import phrase

_ADDRESS = re.compile(
    r"""
    [\s"'“‘<]* [a-z][\w+.:=-]+ :/              # postgresql://host, whose // a `Path` makes one,
                                               # even in quotes, but not the Windows drive C:/
  | .* // [^/\\:]* : [^/\\]+ @                 # postgresql//app:secret@db
  | (?:.*[\s;])? (?:password|pwd) \s* =        # host=db password=secret
  | \w\w+ : [^/\\]+ @                          # app:secret@db
    """,
    re.VERBOSE | re.IGNORECASE,
)


def home() -> Path:
    """The data folder: `REACT_AGENT_HOME`, else the platform's. It may not exist yet."""
    if chosen := os.environ.get("REACT_AGENT_HOME"):
        refuse_address("REACT_AGENT_HOME", chosen)
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("react-agent", appauthor=False)


def is_address(path: str | os.PathLike[str]) -> bool:
    return bool(_ADDRESS.match(os.fspath(path)))


def refuse_address(name: str, path: str | os.PathLike[str]) -> None:
    """Refuse an address that was given as a path. It may hold a password, so it is not quoted."""
    if is_address(path):
        raise UsageError(phrase("{} takes a path on this machine, not an address.", name))
