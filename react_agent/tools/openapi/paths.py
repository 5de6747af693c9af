"""Fills in an operation's path, and refuses a value that would lead to another one."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from gettext import gettext as _
from glob import escape
from urllib.parse import unquote

from react_agent.errors import ToolError, UsageError
from react_agent.support.language import say

_VARIABLE = re.compile(
    r"""
    \{ [+*]? (?P<name> [^{}:*]+ ) \*?           # {id}, {+path} or {*path}
    (?: : (?: [^{}] | \{ [^{}]* \} )* )? \}     # Spring's {id:[0-9]{4}}
    """,
    re.VERBOSE,
)
_QUERY_TEMPLATE = re.compile(r"\{[?&][^{}]*\}")  # springfox's {?page,size}


class PathTemplate:
    def __init__(self, written: str) -> None:
        self.written = written
        simple = _VARIABLE.sub(r"{\g<name>}", _QUERY_TEMPLATE.sub("", written))
        # Some documents tell operations on one path apart by a fragment, or by a fixed query.
        path, _mark, self.query = simple.partition("#")[0].partition("?")
        self._path = path if path.startswith("/") else f"/{path}"
        self.names = list(dict.fromkeys(_VARIABLE.findall(self._path)))
        self._patterns = [_VARIABLE.sub("?*", escape(step)) for step in _steps(self._path)]
        self._fixed_length = len(_VARIABLE.sub("", self._path).rstrip("/"))

    def check(self) -> None:
        if re.search(r"[{}]", _VARIABLE.sub("", self._path) + self.query):
            raise UsageError(_("Its path has braces that mark no parameter."))

    def filled(self, values: Mapping[str, str], others: Iterable["PathTemplate"]) -> str:
        """`values` are escaped already. `others` are the service's paths for the same method."""

        def fill(template: str) -> str:
            return _VARIABLE.sub(lambda variable: values[variable["name"]], template)

        for step in self._path.split("/"):
            for name in _VARIABLE.findall(step):
                if not _steps(_decoded(values[name])) or _climbs(fill(step)):
                    raise ToolError(say('{} cannot be empty, or have "." or ".." as a part.', name))
        path = fill(self._path)
        # Many servers undo the escapes before they choose a route, even that of a slash.
        steps = _steps(_decoded(path))
        to_beat = self._fixed_length if self._matches(steps) else -1
        for other in others if self.names else ():
            if other._fixed_length > to_beat and other._matches(steps):
                raise ToolError(
                    say(
                        "With these values the path would be another operation's: {}", other.written
                    )
                )
        return path

    def _matches(self, steps: list[str]) -> bool:
        return len(steps) == len(self._patterns) and all(map(fnmatchcase, steps, self._patterns))


def _decoded(text: str) -> str:
    """As a server might read it behind a proxy, each of them undoing the escapes."""
    return unquote(unquote(unquote(text)))


def _steps(path: str) -> list[str]:
    """Its parts as the most lenient servers compare them, whatever their case or spacing."""
    return [step.strip().lower() for step in re.split(r"[/\\]", path) if step.strip()]


def _climbs(text: str) -> bool:
    """Tomcat takes `..;x` for `..` too."""
    return any(step.partition(";")[0] in (".", "..") for step in _steps(_decoded(text)))
