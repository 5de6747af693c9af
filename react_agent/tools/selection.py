"""Chooses among the tools of MCP servers and OpenAPI services, by patterns for their names."""

import logging
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from gettext import gettext as _
from typing import Annotated

from react_agent.errors import UsageError
from react_agent.support.checking import Wanted, check

Patterns = Annotated[str | Sequence[str], Wanted('a list of patterns, such as ["order*"]')]

_NAMES_SHOWN = 5
_log = logging.getLogger("react_agent")


class Selection:
    """Ask `allows` about every tool, and then call `report_unmatched`."""

    def __init__(self, include: Patterns | None = None, exclude: Patterns | None = None) -> None:
        check("include", include, Patterns | None)
        check("exclude", exclude, Patterns | None)
        self._include = None if include is None else _listed(include)
        self._exclude = _listed(exclude or ())
        self._matched: set[str] = set()
        self._names: list[str] = []
        self._has_allowed = False

    def allows(self, name: str, *, spellings: Sequence[str], qualified: str) -> bool:
        """`spellings` are the tool's other names, and `qualified` has the service's name too.

        That one must be given whole, or `order*` would take every tool of a service called orders.
        """

        def matching(patterns: Iterable[str]) -> set[str]:
            return {
                pattern
                for pattern in patterns
                if pattern == qualified
                or any(fnmatchcase(each, pattern) for each in (name, *spellings))
            }

        including = matching(self._include or ())
        excluding = matching(self._exclude)
        self._matched |= including | excluding
        self._names.append(name)
        is_allowed = (self._include is None or bool(including)) and not excluding
        self._has_allowed |= is_allowed
        return is_allowed

    def report_unmatched(self) -> None:
        """A pattern that matched nothing gets a warning, or an error if that leaves no tool."""
        included = self._include or []
        for pattern in dict.fromkeys([*included, *self._exclude]):
            if pattern in self._matched:
                continue
            message = _("No MCP or OpenAPI tool matches {!r}.").format(pattern)
            if self._names:
                nearest = get_close_matches(pattern, self._names, n=_NAMES_SHOWN, cutoff=0)
                message += _(" The nearest names are: {}.").format(", ".join(nearest))
            if pattern in included and self._names and not self._has_allowed:
                raise UsageError(message)
            _log.warning("%s", message)


def _listed(patterns: Patterns) -> list[str]:
    return [patterns] if isinstance(patterns, str) else list(patterns)
