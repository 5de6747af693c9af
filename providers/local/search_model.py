"""Which embedding model searches by meaning. None is downloaded unless the user chose that."""

import os
import threading
from functools import lru_cache
from gettext import gettext as _
from importlib.util import find_spec
from pathlib import Path

from react_agent.errors import UsageError, install_advice
from react_agent.providers.local.console import agrees
from react_agent.providers.local.embedder import Embedder
from react_agent.providers.local.locate import locate, stored
from react_agent.providers.local.purpose import PACKAGES, Purpose
from react_agent.support.home import home

VARIABLE = "REACT_AGENT_SEARCH_MODEL"
DEFAULT = "ibm-granite/granite-embedding-311m-multilingual-r2"
_DEFAULT_SIZE = "660 MB"  # It is stated here so that no hub is contacted before the user agrees.

_opening = threading.Lock()


def search_embedder(*, ask: bool = False) -> Embedder | None:
    """The model that the user named, fetched if need be, or else the default if it is on disk."""
    name = os.environ.get(VARIABLE, "")
    if name == "none":
        return None
    if not _has_extra():
        if name:
            raise UsageError(install_advice("local", VARIABLE))
        return None
    if name:
        repository = DEFAULT if name == "default" else name
        path: Path | None = locate(repository, ask=ask, purpose=Purpose.EMBEDDING)
    else:
        path = stored(DEFAULT)
    if path is None:
        return None
    with _opening:
        return _shared_embedder(path, path.stat().st_mtime_ns)


def is_undecided() -> bool:
    """Whether the default model could be used, and the user has neither taken nor declined it."""
    if os.environ.get(VARIABLE) or not _has_extra():
        return False
    return not stored(DEFAULT) and not _declined().exists()


def offer_default() -> None:
    """Ask the person at the terminal. A refusal is remembered."""
    question = _("Download the model {} ({}), to search by meaning as well as by words?")
    if agrees(question.format(DEFAULT, _DEFAULT_SIZE)):
        locate(DEFAULT, ask=False, purpose=Purpose.EMBEDDING)
    else:
        _declined().parent.mkdir(parents=True, exist_ok=True)
        _declined().touch()


def _declined() -> Path:
    return home() / "models" / "no-search-model"


def _has_extra() -> bool:
    return all(map(find_spec, PACKAGES))


@lru_cache(maxsize=1)
def _shared_embedder(path: Path, _modified: int) -> Embedder:
    """One engine serves every search of the program."""
    return Embedder(path)
