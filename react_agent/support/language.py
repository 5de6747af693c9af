"""The Chinese for our own words, from the gettext catalogue. The prompts are templates instead.

A tool words what it tells the model with `say`, which uses the language of the run that called it.
"""

import gettext
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path

DOMAIN = "react-agent"
LOCALES = Path(__file__).parents[1] / "locale"

_spoken = ContextVar("language", default="en")


def translated(text: str, language: str) -> str:
    return text and _catalogue(language).gettext(text)


def spoken() -> str:
    """The language of `say`, for another process or for the key of a cache."""
    return _spoken.get()


def say(words: str, *values: object) -> str:
    """The words in the language that is being spoken, with a value in place of each {}."""
    words = translated(words, spoken())
    return words.format(*values) if values else words


def to_say(words: str) -> str:
    """Marks a constant that is given to `say` later, so that a test can look for its Chinese."""
    return words


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """Set the language of `say` in this block, and in the tasks and `in_thread` calls it starts."""
    token = _spoken.set(language)
    try:
        yield
    finally:
        with suppress(ValueError):  # An abandoned coroutine is closed outside its own context.
            _spoken.reset(token)


@cache
def _catalogue(language: str) -> gettext.NullTranslations:
    return gettext.translation(DOMAIN, LOCALES, [language], fallback=True)
