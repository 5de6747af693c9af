"""Reading what `--mcp` and `mcp_tools` are given: a command, a URL, an `mcpServers` file, or its data.

The values may be secrets, so no message quotes one.
"""

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from react_agent.errors import UsageError
from react_agent.support.files import read_text
from react_agent.support.secrets import hide, mask
from react_agent.support.text import is_web_address

McpSource = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Mapping[str, Any]

_SHAPE = '{"mcpServers": {"NAME": {"command": "python", "args": ["server.py"]}}}'
_STRING = r'("(?:[^"\\\n]|\\.)*")'
_IGNORED = re.compile(_STRING + r"|(?://|```)[^\n]*|/\*(?s:.*?)\*/|[^\S\n ]|[\u200b\ufeff]")
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")
_VARIABLE = re.compile(r"\$\{(?:env:)?([^{}]*?)(?::-([^{}]*))?\}")
_URL = re.compile(r"[A-Za-z][\w+.-]+://")
_TRANSPORTS = ("", "stdio", "sse", "http", "streamablehttp")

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


def servers_in(source: McpSource, environ: Mapping[str, str] = os.environ) -> list[McpServer]:
    """`environ` has the values of the ${VARIABLE}s."""
    if isinstance(source, Mapping):
        return _read_servers(source, "The MCP settings", environ)
    if isinstance(source, list | tuple) and all(
        isinstance(word, str | os.PathLike) for word in source
    ):
        return [_from_command([os.fspath(word) for word in source])]
    if not isinstance(source, str | os.PathLike):
        raise UsageError(
            "An MCP source is a command (a string or a list of strings), a URL, the path of an mcpServers "
            f"file or that file's data, not this {type(source).__name__}."
        )
    text = os.fspath(source).strip()
    if text.startswith("{"):
        return servers_in(_parse(text, "The MCP settings"), environ)
    if _URL.match(text):
        return [_at_url(text)]
    if path := _file_at(text):
        return _read_servers(_parse(read_text(path), str(path)), str(path), environ)
    return [_from_command(_split_command(text))]


def anchored(source: str) -> str:
    """The source, with a file named so that it is found from any folder."""
    path = _file_at(source.strip())
    return os.fspath(path.absolute()) if path else source.strip()


def may_be_recorded(source: str) -> bool:
    """Whether the text of a source cannot hold a secret. A file's secrets stay in the file."""
    return bool(_file_at(source)) or not (
        source.startswith("{") or servers_in(source)[0].may_hold_secret
    )


def _file_at(text: str) -> Path | None:
    """The settings file that the text names, if it names one rather than a program."""
    path = Path(os.path.expanduser(text))  # noqa: PTH111 - pathlib's raises for an unknown user
    is_json = path.suffix.lower() in (".json", ".jsonc")
    if os.path.isfile(path):  # noqa: PTH113 - pathlib's raises for a long command
        return path if is_json or not (os.access(path, os.X_OK) or path.suffix in SCRIPTS) else None
    return path if is_json and len(text.split()) == 1 and not _URL.match(text) else None


def _from_command(words: list[str]) -> McpServer:
    """As in a shell, NAME=value before the program sets a variable."""
    env = {}
    while words and re.match(r"[A-Za-z_]\w*=", words[0]):
        name, _, value = words.pop(0).partition("=")
        env[name] = value
    if not words or not words[0]:
        raise UsageError(
            'The MCP command is empty. Give one such as "python server.py", a URL or a file.'
        )
    return McpServer(command=tuple(words), env=env)


def _parse(text: str, origin: str) -> Any:
    """Parse JSON. Comments, code fences and trailing commas become spaces, so errors keep their place."""
    for pattern in (_IGNORED, _TRAILING_COMMA):
        text = pattern.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise UsageError(f"{origin}, {place}: not valid JSON. {_fault(error)}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{origin}: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = {}
    for key, value in pairs:
        if (key := key.strip()) in data:
            raise UsageError(f'"{key}" is given twice. Rename or remove one.')
        data[key] = value
    return data


def _fault(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return f"It is empty, and should look like {_SHAPE}."
    if re.match("[“”‘’'，：｛｝]", error.doc[error.pos :]):
        return f'Replace {error.doc[error.pos]} with plain punctuation: " , : {{ }}'
    if "escape" in error.msg:
        return "Write each backslash twice, or use / in paths."
    return f"{error.msg.removesuffix(' at')}."


def _read_servers(data: object, origin: str, environ: Mapping[str, str]) -> list[McpServer]:
    """The servers that are not disabled."""
    if isinstance(data, Mapping) and isinstance(
        data.get("mcp"), Mapping
    ):  # VS Code's settings.json
        data = data["mcp"]
    entries = data.get("mcpServers", data.get("servers")) if isinstance(data, Mapping) else None
    if not isinstance(entries, Mapping):
        raise UsageError(f'{origin}: there is no "mcpServers" object. The shape is {_SHAPE}.')
    servers = []
    for name, settings in entries.items():
        try:
            if (entry := _ServerSettings(settings, environ)).is_enabled():
                server = replace(entry.server(), name=str(name), variables=tuple(entry.variables))
                servers.append(replace(server, variable_names=tuple(entry.variable_names)))
        except UsageError as error:
            raise UsageError(f'{origin}, server "{name}": {error}') from None
    return servers


def _at_url(url: str, transport: str = "") -> McpServer:
    if not is_web_address(url):
        raise UsageError(
            "The MCP server's URL must look like https://HOST[:PORT]/PATH, or the same with http."
        )
    is_sse = transport == "sse" if transport else urlsplit(url).path.rstrip("/").endswith("/sse")
    return McpServer(url=url, sse=is_sse)


def _split_command(text: str) -> list[str]:
    if shutil.which(text):  # a program with a space in its path
        return [text]
    try:
        words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise UsageError(f"Cannot read the MCP command: {error}. Check its quotes.") from None
    return [os.path.expanduser(word) for word in words]  # noqa: PTH111 - most words are not paths


class _ServerSettings:
    """The settings of one server. Those that only other programs know are passed over."""

    def __init__(self, settings: object, environ: Mapping[str, str]) -> None:
        if not isinstance(settings, Mapping):
            raise UsageError(f"its settings must be an object, as in {_SHAPE}.")
        self._settings = settings
        self._environ = environ
        self.variables: list[str] = []
        self.variable_names: list[str] = []

    def is_enabled(self) -> bool:
        disabled = self._text("disabled").lower()
        if disabled not in ("", "true", "false"):
            raise UsageError('"disabled" must be true or false.')
        return disabled != "true"

    def server(self) -> McpServer:
        command, url = self._text("command"), self._text("url", "serverUrl", "httpUrl", "baseUrl")
        transport = re.sub("[-_ ]", "", self._text("type", "transport").lower())
        if transport not in _TRANSPORTS:
            raise UsageError('"type" must be stdio, http or sse.')
        if bool(command) == bool(url):
            raise UsageError('give either a "command" or a "url".')
        if url:
            return replace(_at_url(url, transport), headers=self._headers())
        args = self._settings.get("args") or []
        if not isinstance(args, list | tuple):
            raise UsageError('"args" must be a list, as in ["server.py", "--stdio"].')
        program = [os.path.expanduser(command)] if args else _split_command(command)  # noqa: PTH111
        return McpServer(
            command=(*program, *(self._expand(each, "args") for each in args)),
            env=self._table("env"),
            cwd=os.path.expanduser(self._text("cwd")) or None,  # noqa: PTH111
        )

    def _headers(self) -> dict[str, str]:
        headers = self._table("headers")
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable()):
                raise UsageError(
                    f"the header {name} must be one line of ASCII. Check what was pasted there."
                )
        return headers

    def _table(self, key: str) -> dict[str, str]:
        table = self._settings.get(key) or {}
        if not isinstance(table, Mapping):
            raise UsageError(f'"{key}" must be an object, as in {{"NAME": "value"}}.')
        return {
            name: self._expand(value, name) for name, value in table.items() if value is not None
        }

    def _text(self, *keys: str) -> str:
        key = next((key for key in keys if self._settings.get(key) is not None), None)
        return self._expand(self._settings[key], key) if key else ""

    def _expand(self, value: object, key: str) -> str:
        if isinstance(value, int | float):
            return json.dumps(value)
        if not isinstance(value, str | os.PathLike):
            raise UsageError(f'"{key}" must hold text, not a {type(value).__name__}.')
        return _VARIABLE.sub(self._variable, os.fspath(value)).strip()

    def _variable(self, found: re.Match[str]) -> str:
        name, default = found[1].strip(), found[2]
        if folder := {"workspaceFolder": Path.cwd, "userHome": Path.home}.get(name):
            return str(folder())
        if name.startswith("input:"):
            raise UsageError(
                f"only an editor can ask for ${{{name}}}. Use ${{VARIABLE}}, and set that."
            )
        value = self._environ.get(name) if default is None else self._environ.get(name) or default
        if value is None:
            raise UsageError(
                f"the variable {name} is not set. Set it, or write ${{{name}:-default}}."
            )
        self.variables.append(value)
        self.variable_names.append(name)
        return value
