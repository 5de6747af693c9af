"""The Chinese for our own words, from the gettext catalogue. The prompts are templates instead.

There are three ways to word a message, by who reads it:

- `say` is for the model. It uses the language of the run that called the tool.
- `_`, which is gettext's, is for text that is only ever printed. It uses the command's locale.
- `phrase` is for an error or a log line, which may also be stored or sent as JSON. It is English
  there, and the command passes it through `localized` just before printing it.
"""

import gettext
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial, reduce
from pathlib import Path

DOMAIN = "react-agent"
LOCALES = Path(__file__).parents[1] / "locale"

_spoken: ContextVar[str | None] = ContextVar("language", default=None)


class _Phrase(str):
    """English text that remembers its wording and its values, so that it can be translated."""

    words: str
    values: tuple[object, ...]

    def __str__(self) -> str:
        return self  # So `str(error)` is still a phrase.

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str.__str__(self),)  # A copy or a pickle is plain text.


def phrase(words: str, *values: object) -> str:
    """The English words with a value in place of each {}. A value may be a phrase or an error."""
    if isinstance(words, _Phrase) and not values:
        return words
    made = _Phrase(words.format(*values) if values else words)
    made.words = words
    made.values = tuple(
        phrase(str(each)) if isinstance(each, Exception) else each for each in values
    )
    return made


def sentences(*parts: str) -> str:
    """One phrase made of those parts that are not empty. Chinese puts no space between them."""
    return reduce(partial(phrase, to_say("{} {}")), map(phrase, filter(None, parts)))


def clauses(parts: Iterable[str]) -> str:
    """One phrase made of one or more parts, with semicolons between them."""
    return reduce(partial(phrase, to_say("{}; {}")), map(phrase, parts))


def either(names: Iterable[str]) -> str:
    """One or more names as a phrase: "A or B"."""
    return reduce(partial(phrase, to_say("{} or {}")), names)


def system_reason(error: OSError) -> str:
    """The operating system's words for a failure, such as "Permission denied", as a phrase."""
    return phrase(error.strerror or str(error))


def localized(message: object) -> str:
    """A phrase, an error or a fixed message, in the language of the command's locale.

    Only the command turns the catalogue on, so in any other program this gives the English.
    """
    text = str(message)
    if not isinstance(text, _Phrase):
        return text and gettext.gettext(text)
    words = localized(text.words)
    values = [localized(each) if isinstance(each, _Phrase) else each for each in text.values]
    return words.format(*values) if values else words


def locale_language() -> str:
    """The language that `_` and `localized` give: "en" or "zh"."""
    is_on = gettext.textdomain() == DOMAIN
    return "zh" if is_on and gettext.find(DOMAIN, LOCALES) else "en"


def translated(text: str, language: str) -> str:
    return text and _catalogue(language).gettext(text)


def spoken() -> str:
    """The language of `say`, for another process or for the key of a cache."""
    return _spoken.get() or "en"


def say(words: str, *values: object) -> str:
    """The words in the language that is being spoken, with a value in place of each {}."""
    if _spoken.get() is None:  # Outside a run the reader is a person.
        return phrase(words, *values)
    words = translated(words, spoken())
    return words.format(*values) if values else words


def to_say(words: str) -> str:
    """Marks a constant that is translated later, so that a test can look for its Chinese."""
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
