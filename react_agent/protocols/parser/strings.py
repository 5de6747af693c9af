"""Reads a quoted string as models write it: in any quotes, and with careless backslashes."""

import json
import re

from react_agent.protocols.parser.base import CutOff, Unreadable
from react_agent.protocols.parser.restoring import UNCLEAR_BACKSLASH, Doubtful

_LONG_QUOTES = (
    '"""',
    "'''",
    '<|"|>',
    "<escape>",
)  # Gemma's, the last two, hold text with no escapes
_LONG = re.compile(rf"(?s)({'|'.join(map(re.escape, _LONG_QUOTES))})(.*?)\1")
_DOUBLE = re.compile(r'(?s)\\.|["“”]')
# For each opening quote, the marks that may close it. An apostrophe inside a word is never one.
_MARKS = {
    '"': re.compile(r'(?s)\\.|"'),
    "'": re.compile(r"(?s)\\.|(?<![A-Za-z])'|'(?![A-Za-z])"),
    "‘": re.compile(r"(?s)\\.|(?<![A-Za-z])[‘’]|[‘’](?![A-Za-z])"),
    "“": _DOUBLE,
    "”": _DOUBLE,
    "「": re.compile(r"(?s)\\.|[「」]"),
    "＂": re.compile(r"(?s)\\.|＂"),
    "`": re.compile(r"(?s)\\.|`"),
}
QUOTES = (*_MARKS, *_LONG_QUOTES)

# After a quote inside a string, signs that it is syntax after all, so that there are two readings.
_SYNTAX = re.compile(r"""\s*+(?::|：\s*+["“\d]|\+|[}｝][ \r]*+\n)|[ \r]*+\n\s*+["'“}]| ++["']""")
_SIMPLE = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"} | {
    char: char for char in "\\/\"'`“”"
}
_ESCAPE = re.compile(
    r"(?s)(?P<path>(?<![A-Za-z0-9])(?:[C-Z]:|\.{1,2}(?<!\S\.))"
    r"(?:\\(?![ntr][^a-z]|u[0-9a-f]{4})[\w$][\w$.-]*+(?: [A-Z(][\w()]*+)*+)++)"
    r"|\\u(?P<code>[0-9a-fA-F]{4})|\\(?P<char>.)"
)
# Such as \\nas\reports, whose backslashes were not doubled.
_SHARED_FOLDER = re.compile(r"\\\\[\w.$-]++(?:\\[\w.$-]++)++")
# No text has these, nor a backspace or a form feed before a word, nor a carriage return before a file's name.
_NO_ESCAPE = re.compile(
    r"""\\(?:[bf][a-z]|r[a-z]\w{0,99}+\.[a-z]|(?!u[0-9a-fA-F]{4})[^ntbfr\\/"'`“”])"""
)
# LaTeX that is also a line break or a tab before some letters. The short ones are that too often to be sure.
_LATEX = re.compile(
    r"\\(?:times|theta|tilde|tfrac|triangle|therefore|nabla|notin|neq|text\w{0,2}(?=\{)|rho|right\w*|rangle)(?![a-z])"
)
_SHORT_LATEX = re.compile(r"\\(?:to|top|tau|tanh?|n[eui]|not|neg|newline)(?![a-z])")
_MATHS = re.compile(r"\$[^$\\]*+\\[^$]*+\$")
# What must follow a quote for it to end a string, in each place that a string can stand.
ANYWHERE = re.compile("")


def read_string(
    text: str, at: int, follows: re.Pattern[str] = ANYWHERE, *, mixed_quotes: bool = False
) -> tuple[str, int]:
    """Read the string that opens at `at`. It ends at a quote that `follows` matches after.

    Other quotes are part of the string if they come in pairs. With `mixed_quotes`, ” can close ".
    """
    if text.startswith(_LONG_QUOTES, at):
        if not (long := _LONG.match(text, at)):
            raise CutOff(len(text), left_open=True)
        return long[2] if text[at] == "<" else unescape(long[2], long.end()), long.end()
    marks = _DOUBLE if mixed_quotes and text[at] == '"' else _MARKS[text[at]]
    paired = True
    for mark in marks.finditer(text, at + 1):
        if mark[0][0] == "\\":
            continue
        if paired and follows.match(text, mark.end()):
            return unescape(text[at + 1 : mark.start()], mark.end()), mark.end()
        if _SYNTAX.match(text, mark.end()):
            raise Unreadable(mark.end(), 'a quote inside a string must be written \\"')
        paired = not paired
    raise CutOff(len(text), left_open=True)


def unescape(body: str, end: int) -> str:
    """Undo JSON's escapes. The result is `Doubtful` if some of them may not be meant as escapes."""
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
    """Undo the escapes, but keep the backslashes that plainly belong to a path, LaTeX or a pattern."""
    single = body.replace("\\\\", "")
    backslashes = body.count("\\")
    careless = bool(
        _NO_ESCAPE.search(single) or _LATEX.search(single) or _SHARED_FOLDER.fullmatch(body)
    )
    unclear = Unreadable(end, UNCLEAR_BACKSLASH)

    def decode(escape: re.Match[str]) -> str:
        if code := escape["code"]:
            return chr(int(code, 16))
        if path := escape["path"]:
            if _NO_ESCAPE.search(path) or careless or "\\r" in path:
                return path
            is_prose = re.match(" [a-z]", body[escape.end() : escape.end() + 2]) and "." not in path
            if (
                path[0] == "." or path.count("\\") < backslashes or is_prose
            ):  # as in "git add .\ngit commit"
                return path.replace("\\n", "\n").replace("\\t", "\t")
            if ("\\n" in path and "\\t" in path) or re.search(r"\.[a-z]{2,4}\Z", path):
                return path
            raise unclear
        at, char = escape.start(), escape["char"]
        is_command = _LATEX.match(body, at) or _SHORT_LATEX.match(body, at)
        if not careless:
            if is_command and _MATHS.search(body, max(at - 40, 0), at + 40):
                raise unclear
            return _SIMPLE[char]
        if is_command or char in "bf" or _NO_ESCAPE.match(body, at):
            return escape[0]
        if char == "\\" or (char in "ntr" and body[at + 2 : at + 3].islower()):
            raise unclear
        return _SIMPLE[char]

    try:
        return _ESCAPE.sub(decode, body).encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise Unreadable(end, "a \\u escape is half of a surrogate pair") from None
