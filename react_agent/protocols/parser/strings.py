"""Reads a quoted string as models write it: in any quotes, and with careless backslashes."""

import json
import re

from react_agent.protocols.parser.base import CutOff, Unreadable
from react_agent.protocols.parser.restoring import UNCLEAR_BACKSLASH, Doubtful

# The last two are Gemma's, and hold text with no escapes.
_LONG_QUOTES = ('"""', "'''", '<|"|>', "<escape>")
_ANY_LONG_QUOTE = "|".join(map(re.escape, _LONG_QUOTES))
_LONG_STRING = re.compile(rf"(?s)(?P<quote>{_ANY_LONG_QUOTE})(?P<body>.*?)(?P=quote)")
_ANY_DOUBLE = re.compile(r'(?s)\\.|["“”]')
# For each opening quote, those that may close it. An apostrophe inside a word never does.
# Escapes are matched too, so that an escaped quote is stepped over.
_CLOSERS = {
    '"': re.compile(r'(?s)\\.|"'),
    "'": re.compile(r"(?s)\\.|(?<![A-Za-z])'|'(?![A-Za-z])"),
    "‘": re.compile(r"(?s)\\.|(?<![A-Za-z])[‘’]|[‘’](?![A-Za-z])"),
    "“": _ANY_DOUBLE,
    "”": _ANY_DOUBLE,
    "「": re.compile(r"(?s)\\.|[「」]"),
    "＂": re.compile(r"(?s)\\.|＂"),
    "`": re.compile(r"(?s)\\.|`"),
}
QUOTES = (*_CLOSERS, *_LONG_QUOTES)
ANYWHERE = re.compile("")  # as `follows`, it lets the first closing quote end the string

# After a quote inside a string, signs that it is syntax after all, so that there are two readings.
_SYNTAX = re.compile(
    r"""
    \s*+ (?: : | ：\s*+["“\d]        # it ends a key: "city":
           | \+                      # "a" + "b"
           | [}｝] [ \r]*+ \n        # it ends the object
         )
  | [ \r]*+ \n \s*+ ["'“}]           # a comma is missing at the end of the line,
  | [ ]++ ["']                       # or between two strings: "a" "b"
    """,
    re.VERBOSE,
)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_ESCAPED |= {char: char for char in "\\/\"'`“”"}
# A whole Windows path, or else one escape.
_ESCAPE = re.compile(
    r"""
    (?P<path>
        (?<![A-Za-z0-9]) (?: [C-Z]: | \.{1,2}(?<!\S\.) )    # C:, . or ..
        (?: \\ (?! [ntr][^a-z] | u[0-9a-f]{4} )             # not plainly an escape, as \nThen is
            [\w$][\w$.-]*+ (?: [ ][A-Z(][\w()]*+ )*+        # \Program Files (x86)
        )++
    )
  | \\u (?P<code> [0-9a-fA-F]{4} )
  | \\ (?P<char> . )
    """,
    re.VERBOSE | re.DOTALL,
)
# Such as \\nas\reports, whose backslashes were not doubled.
_SHARED_FOLDER = re.compile(r"\\\\[\w.$-]++(?:\\[\w.$-]++)++")
_EXTENSION = re.compile(r"\.[a-z]{2,4}\Z")
_NEXT_WORD = re.compile(" [a-z]")
# A backslash that cannot be meant as an escape.
_NO_ESCAPE = re.compile(
    r"""
    \\ (?: [bf][a-z]                                  # no word has a form feed before it: \frac
         | r[a-z]\w{0,99}+ \.[a-z]                    # nor a file a carriage return: \report.txt
         | (?!u[0-9a-fA-F]{4}) [^ntbfr\\/"'`“”]       # JSON has no such escape: \d
       )
    """,
    re.VERBOSE,
)
# LaTeX commands that JSON would read as a line break or a tab, and some letters.
_LATEX = re.compile(
    r"""
    \\ (?: times | theta | tilde | tfrac | triangle | therefore | nabla | notin | neq
         | text\w{0,2}(?=\{)    # \textbf{
         | rho | right\w* | rangle
       )
    (?![a-z])
    """,
    re.VERBOSE,
)
# These are too often a real escape before a word to be sure, as in "go\to bed".
_SHORT_LATEX = re.compile(r"\\(?:to|top|tau|tanh?|n[eui]|not|neg|newline)(?![a-z])")
_MATHS = re.compile(r"\$[^$\\]*+\\[^$]*+\$")  # $x \to 0$


def read_string(
    text: str, at: int, follows: re.Pattern[str] = ANYWHERE, *, mixed_quotes: bool = False
) -> tuple[str, int]:
    """Read the string that opens at `at`. It ends at a quote that `follows` matches after.

    Other quotes are part of the string if they come in pairs. With `mixed_quotes`, ” can close ".
    """
    if text.startswith(_LONG_QUOTES, at):
        return _read_long_string(text, at)
    closers = _ANY_DOUBLE if mixed_quotes and text[at] == '"' else _CLOSERS[text[at]]
    in_inner_quotes = False
    for quote in closers.finditer(text, at + 1):
        if quote[0].startswith("\\"):
            continue
        end = quote.end()
        if not in_inner_quotes and follows.match(text, end):
            return unescape(text[at + 1 : quote.start()], end), end
        if _SYNTAX.match(text, end):
            raise Unreadable(end, 'a quote inside a string must be written \\"')
        in_inner_quotes = not in_inner_quotes
    raise CutOff(len(text), left_open=True)


def _read_long_string(text: str, at: int) -> tuple[str, int]:
    string = _LONG_STRING.match(text, at)
    if not string:
        raise CutOff(len(text), left_open=True)
    if string["quote"].startswith("<"):
        return string["body"], string.end()
    return unescape(string["body"], string.end()), string.end()


def unescape(body: str, end: int) -> str:
    """Undo JSON's escapes. The result is `Doubtful` if some may not be meant as escapes.

    `end` is where the string ends in the reply, for an error to name.
    """
    if "\\" not in body:
        return body
    try:
        as_json: str = json.loads(f'"{body}"', strict=False)
        as_json.encode()  # Half of a surrogate pair is no text.
    except ValueError:
        return _unescape_as_meant(body, end)
    try:
        as_meant = _unescape_as_meant(body, end)
    except Unreadable:
        return Doubtful(as_json, None)
    return as_json if as_meant == as_json else Doubtful(as_json, as_meant)


def _unescape_as_meant(body: str, end: int) -> str:
    """Undo the escapes, but keep each backslash that belongs to a path, LaTeX or a pattern."""
    # One backslash that should have been doubled shows that the others may not be escapes either.
    undoubled = body.replace("\\\\", "")
    is_careless = bool(
        _NO_ESCAPE.search(undoubled) or _LATEX.search(undoubled) or _SHARED_FOLDER.fullmatch(body)
    )
    backslashes = body.count("\\")

    def decode(escape: re.Match[str]) -> str:
        meant: str | None
        if escape["code"]:
            meant = chr(int(escape["code"], 16))
        elif escape["path"]:
            meant = escape["path"] if is_careless else _meant_by_path(escape, backslashes)
        else:
            meant = _meant_by_escape(escape, is_careless=is_careless)
        if meant is None:
            raise Unreadable(end, UNCLEAR_BACKSLASH)
        return meant

    text = _ESCAPE.sub(decode, body)
    try:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")  # joins surrogate pairs
    except UnicodeDecodeError:
        raise Unreadable(end, "a \\u escape is half of a surrogate pair") from None


def _meant_by_path(found: re.Match[str], backslashes: int) -> str | None:
    """What looks like a path, in a string with so many backslashes. None if it is unclear."""
    path = found["path"]
    if _NO_ESCAPE.search(path) or "\\r" in path:
        return path
    is_prose = _NEXT_WORD.match(found.string, found.end()) and "." not in path
    has_escapes_elsewhere = path.count("\\") < backslashes
    if path.startswith(".") or has_escapes_elsewhere or is_prose:  # git add .\ngit commit
        return path.replace("\\n", "\n").replace("\\t", "\t")
    if ("\\n" in path and "\\t" in path) or _EXTENSION.search(path):
        return path
    return None


def _meant_by_escape(escape: re.Match[str], *, is_careless: bool) -> str | None:
    """What a backslash and the character after it stand for. None if it is unclear."""
    body = escape.string
    at, end = escape.span()
    char = escape["char"]
    is_latex = _LATEX.match(body, at) or _SHORT_LATEX.match(body, at)
    if not is_careless:
        is_in_maths = is_latex and _MATHS.search(body, max(at - 40, 0), at + 40)
        return None if is_in_maths else _ESCAPED[char]
    if is_latex or char in "bf" or _NO_ESCAPE.match(body, at):
        return escape[0]
    may_start_word = char in "ntr" and body[end : end + 1].islower()
    return None if char == "\\" or may_start_word else _ESCAPED[char]
