"""How to reach one MCP server, and how to speak of it without showing its secrets."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from react_agent.support.secrets import hide, mask

SCRIPTS = (".py", ".js", ".mjs", ".ts", ".sh")

# Flags of the usual launchers. What follows any other flag could be a password.
_HARMLESS_FLAGS = frozenset(
    {
        "-y",
        "--yes",
        "-m",
        "-i",
        "-q",
        "--rm",
        "--from",
        "--with",
        "--directory",
        "--stdio",
        "--transport",
    }
)
_SUSPECT = re.compile(
    r"[^\w\s./\\:@~+-]"  # NAME=value, a query, JSON
    r"|:.*@|//[^/]*@"  # a user or a password
    r"|(?i:key|token|secret|pass|pwd|auth|bearer|credential|\b[sprh][kf][-_])"
    r"|[A-Za-z]{21}|(?=[A-Za-z]*\d)[A-Za-z\d]{6}|(?:[a-z]+[A-Z]+){3}"  # random-looking
)
_SHORTEST_SECRET = 4


@dataclass(frozen=True, repr=False, kw_only=True)
class McpServer:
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
        return f'The MCP server "{label}"'

    def hide(self, text: str) -> str:
        """The text of an error, without the server's own secrets or anything else that looks secret."""
        url = urlsplit(self.url)
        private = [
            *self.env.values(),
            *self.headers.values(),
            *self.variables,
            *self._private_words(),
        ]
        private += [url.username or "", url.password or "", *url.query.split("&")]
        private += filter(_SUSPECT.search, url.path.split("/"))
        forms = {
            form for value in private for form in _forms(value) if len(form) >= _SHORTEST_SECRET
        }
        return mask(hide(text, forms))

    def _private_words(self) -> list[str]:
        """From the first suspect word on, any argument but a file's name may be the secret."""
        program, *args = self.command or [""]
        words = [*program.split()[1:], *args]  # The program may hold the whole command line.
        for index, word in enumerate(words):
            if _is_suspect(word):
                return [
                    each for each in words[index:] if not (_exists(each) or each.endswith(SCRIPTS))
                ]
        return []


def _forms(value: str) -> set[str]:
    """A server may quote a value whole, or only the key in "Bearer KEY", "key=KEY" or "user:KEY@host"."""
    parts = [value, value.partition("=")[2], *value.split()[1:], *re.findall(r":([^:@/]+)@", value)]
    return {*parts, *map(unquote, parts)}


def _is_suspect(word: str) -> bool:
    if word.startswith("-"):
        return word not in _HARMLESS_FLAGS
    return bool(_SUSPECT.search(word)) and not _exists(word)


def _exists(word: str) -> bool:
    return os.path.exists(word) or bool(shutil.which(word))  # noqa: PTH110 - pathlib's raises for a long word
