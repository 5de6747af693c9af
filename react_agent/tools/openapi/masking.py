"""Takes the user's keys out of whatever a service or an error says."""

import base64
import html
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress

from react_agent.support.secrets import is_secret_name

_SHORTEST_KEY = 4
# Any value of this length may be a key. A shorter one, such as a tenant's 1, is ordinary data too.
_SHORTEST_UNNAMED_KEY = 8
_NEVER_SECRET = re.compile(
    r"""
      ^ (?: accept | content- )                                 # Accept-Language, Content-Type
    | ^ (?: host | connection | user-agent | origin | referer ) $
    | (?: version | language | locale | timezone | format ) $   # X-GitHub-Api-Version
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SWITCHES = {"true", "false", "null", "none"}  # as in X-Auth-Enabled: true
# An escape may end in a letter or a digit, and a word can still begin after it.
_WORD_START = r"""(?x:
      (?<! [0-9A-Za-z] )
    | (?<= %[0-9A-Fa-f]{2} ) | (?<= %25[0-9A-Fa-f]{2} )   # %3D, or twice over: %253D
    | (?<= \\[nrt] ) | (?<= \\u[0-9A-Fa-f]{4} )           # \n or \u003d
)"""
_JSON_VALUE = re.compile(
    r"""
      " (?: [^"\\] | \\. )*+ "?     # "a text"
    | (?P<number> [-+.\deE*]++ )    # 12.5, or *** where one was masked
    """,
    re.VERBOSE,
)


class Mask:
    def __init__(self, given: Iterable[tuple[str, str]], *, key_names: Container[str]) -> None:
        """`given` has the names and values of the user's headers, cookies and query parameters.

        `key_names` are those, in lower case, that the document declares to be keys.
        """
        secrets = set()
        for name, value in given:
            if name.lower() in key_names or is_secret_name(name):
                shortest = _SHORTEST_KEY
            elif _NEVER_SECRET.search(name):
                continue
            else:
                shortest = _SHORTEST_UNNAMED_KEY
            parts = {part for part in _parts(value) if len(part) >= shortest}
            secrets |= {part for part in parts if part.lower() not in _SWITCHES}
        self._patterns = [_pattern(each) for each in sorted(secrets, key=len, reverse=True)]

    def hide(self, text: str) -> str:
        for pattern in self._patterns:
            text = re.sub(pattern, "***", text)
        return text

    def hide_in_json(self, text: str) -> str:
        """A number that is masked becomes a text, so that a program can still read the JSON."""
        hidden = self.hide(text)
        if hidden == text or not text.lstrip().startswith(("{", "[")):
            return hidden
        return _JSON_VALUE.sub(_quoted_if_masked, hidden)


def _quoted_if_masked(value: re.Match[str]) -> str:
    return f'"{value[0]}"' if "***" in (value["number"] or "") else value[0]


def _parts(value: str) -> Iterator[str]:
    """A service may quote a value whole, or only the key in it."""
    yield value
    prefix, _, token = value.partition(" ")
    yield token
    if prefix.lower() == "basic":
        with suppress(ValueError):
            user, _, password = base64.b64decode(token).decode().partition(":")
            yield password or user  # Some services take the key as the user's name.


def _pattern(secret: str) -> str:
    pattern = "".join(map(_spellings, secret))
    if len(secret) < _SHORTEST_UNNAMED_KEY:  # It must not take letters out of words.
        return rf"{_WORD_START}{pattern}(?![0-9A-Za-z])"
    if secret.isdigit():  # Nor may it take digits out of a longer number.
        return rf"(?:(?<!\d)|{_WORD_START}){pattern}(?!\d)"
    return pattern


def _spellings(character: str) -> str:
    """A pattern for one character, as it is or as an address, JSON or HTML would escape it."""
    if character.isascii() and character.isalnum():
        return character
    code = ord(character)
    encoded = character.encode(errors="replace")
    spellings = [
        "".join(f"%(?:25)?{byte:02x}" for byte in encoded),  # %2F, or twice over: %252F
        rf"\\+u{code:04x}",
        rf"&#0*{code};|&#x0*{code:x};",
        re.escape(html.escape(character)),
        rf"\\{{0,3}}{re.escape(character)}",  # / or \/
        re.escape(encoded.decode("latin-1")),  # as most servers read a header
    ]
    if character in " +":  # A form spells a space as a plus.
        spellings.append("[ +]")
    return f"(?i:{'|'.join(spellings)})"
