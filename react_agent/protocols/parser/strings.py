"""Finds where a quoted string ends, and undoes its escapes."""

import re

from react_agent.protocols.parser.decision import CutOff, Unreadable

_LONG_QUOTES = ('"""', "'''", '<|"|>')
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
_ESCAPE = re.compile(r"(?s)\\(?:u([0-9a-fA-F]{4})|(.))")
_SIMPLE = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"} | {char: char for char in "\\/\"'`“”"}
_PATH_SHAPE = re.compile(r"(?:[C-Fc-f]:|\.{1,2})\\[\w$](?:[^\n: ]| (?!\\))*+")
_WORD_OR_ESCAPE = re.compile(r"[ntr][a-z]")


def read_string(
    text: str, at: int, follows: re.Pattern[str], *, mixed_quotes: bool = False
) -> tuple[str, int]:
    """Read the string that opens at `at`. It ends at a quote that `follows` matches after.

    Other quotes are part of the string if they come in pairs. With `mixed_quotes`, ” can close ".
    """
    if text.startswith(_LONG_QUOTES, at):
        return _read_long(text, at)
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


def _read_long(text: str, at: int) -> tuple[str, int]:
    quote = next(quote for quote in _LONG_QUOTES if text.startswith(quote, at))
    end = text.find(quote, at + len(quote))
    if end < 0:
        raise CutOff(len(text), left_open=True)
    return unescape(text[at + len(quote) : end], end), end + len(quote)


def unescape(body: str, end: int) -> str:
    """Undo JSON's escapes. Backslashes that the model plainly did not mean as escapes are kept."""
    if "\\" not in body:
        return body
    if _is_unescaped_path(body):
        return body.replace("\\\\", "\\")
    careless = any(escape[2] and escape[2] not in _SIMPLE for escape in _ESCAPE.finditer(body))

    def decode(escape: re.Match[str]) -> str:
        if escape[1]:
            return chr(int(escape[1], 16))
        # Beside \d or \sqrt, \b and \frac are not escapes, and \times or \new may or may not be.
        if careless and _WORD_OR_ESCAPE.match(body, escape.start(2)):
            raise Unreadable(end, "a backslash inside a string must be written \\\\")
        return escape[0] if careless and escape[2] in "bf" else _SIMPLE.get(escape[2], escape[0])

    try:
        return _ESCAPE.sub(decode, body).encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise Unreadable(end, "a \\u escape is half of a surrogate pair") from None


def _is_unescaped_path(body: str) -> bool:
    """Whether a string is a Windows path that makes no sense as JSON. \\n and \\t alone always make sense."""
    if not _PATH_SHAPE.fullmatch(body):
        return False
    names = [
        body[escape.start(2) : escape.end() + 2]
        for escape in _ESCAPE.finditer(body)
        if escape[2] and escape[2].isalnum()
    ]
    has_invalid_escape = any(name[0] not in _SIMPLE for name in names)
    # No text has a backspace, a form feed or a lone carriage return straight before a word.
    has_control = any(name[0] in "bfr" for name in names) and all(
        name.isalpha() and name.islower() for name in names
    )
    return has_invalid_escape or has_control
