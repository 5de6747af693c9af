"""How to reach one MCP server, and how to speak of it without showing its secrets."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass, field
from itertools import dropwhile
from urllib.parse import unquote, urlsplit

from react_agent.support.language import say
from react_agent.support.secrets import hide, mask

SCRIPTS = (".py", ".js", ".mjs", ".ts", ".sh")

# Flags of the usual launchers. What follows any other flag could be a password.
_HARMLESS_FLAGS = {
    *("-y", "--yes", "-m", "-i", "-q", "--rm"),
    *("--from", "--with", "--directory", "--stdio", "--transport"),
}
# A word that could hold a secret.
_SUSPECT = re.compile(
    r"""
      [^\w\s./\\:@~+-]                            # NAME=value, a query, JSON
    | :.*@ | //[^/]*@                             # user:password@host, //user@host
    | (?i: key | token | secret | pass | pwd | auth | bearer | credential )
    | (?i: \b [sprh][kf] [-_] )                   # sk-..., hf_...
    | [A-Za-z]{21}                                # random-looking: longer than a word,
    | (?= [A-Za-z]* \d ) [A-Za-z\d]{6}            # a1b2c3,
    | (?: [a-z]+ [A-Z]+ ){3}                      # or aBcDeF
    """,
    re.VERBOSE,
)
_SHORTEST_SECRET = 4


@dataclass(frozen=True, repr=False, kw_only=True)
class McpServer:
    """A command to start, or else a URL. It has no repr, which would show its secrets."""

    name: str = ""  # its key in the file, if it came from one
    command: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    cwd: str | None = None
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    sse: bool = False
    variables: tuple[str, ...] = ()  # the values that were put in place of ${VARIABLE}
    variable_names: tuple[str, ...] = ()

    @property
    def may_hold_secret(self) -> bool:
        words = self.command or [self.url]
        return bool(self.env or self.headers or self.variables) or any(map(_is_suspect, words))

    @property
    def title(self) -> str:
        """The words by which messages name this server."""
        if self.name or not self.may_hold_secret:
            label = self.name or self.url or shlex.join(self.command)
        elif self.command:
            private = self._private_words()
            label = " ".join("***" if word in private else self.hide(word) for word in self.command)
        else:
            label = urlsplit(self.url).netloc.rpartition("@")[2]
        return say('The MCP server "{}"', label)

    def hide(self, text: str) -> str:
        """An error's text, without the server's own secrets or anything else that looks secret."""
        url = urlsplit(self.url)
        private = [
            *self.env.values(),
            *self.headers.values(),
            *self.variables,
            *self._private_words(),
            url.username or "",
            url.password or "",
            *url.query.split("&"),
            *filter(_SUSPECT.search, url.path.split("/")),
        ]
        forms = {form for value in private for form in _forms(value)}
        return mask(hide(text, [form for form in forms if len(form) >= _SHORTEST_SECRET]))

    def _private_words(self) -> list[str]:
        """From the first suspect word on, any argument but a file's name may be the secret."""
        program, *args = self.command or [""]
        words = [*program.split()[1:], *args]  # The program may hold the whole command line.
        from_first_suspect = dropwhile(lambda word: not _is_suspect(word), words)
        return [
            word for word in from_first_suspect if not (_exists(word) or word.endswith(SCRIPTS))
        ]


def _forms(value: str) -> set[str]:
    """A server may quote a value whole, or only the key in it."""
    parts = [
        value,
        value.partition("=")[2],  # key=KEY
        *value.split()[1:],  # Bearer KEY
        *re.findall(r":([^:@/]+)@", value),  # user:KEY@host
    ]
    return {*parts, *map(unquote, parts)}


def _is_suspect(word: str) -> bool:
    if word.startswith("-"):
        return word not in _HARMLESS_FLAGS
    return bool(_SUSPECT.search(word)) and not _exists(word)


def _exists(word: str) -> bool:
    return os.path.exists(word) or bool(shutil.which(word))  # noqa: PTH110 - pathlib's raises for a long word
