"""Which signs in an answer are Markdown.

A sign is markup only where it cannot belong to a figure, a path or a formula.
server/page/signs.js has the same rule for the page.
"""

import re

# Chinese has no spaces, so each of its characters is the edge of a word.
_CHINESE = r"[\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef“”‘’…—]"
_CHINESE_STOP = "[，。、；：！？（）“”]"
_OPERAND = rf"(?:(?!{_CHINESE})\w)"
_TEXT = r"(?:`[^`\n]*`|(?!\s(?P=mark))[^`\n]){1,2000}?"  # Code is passed over whole.

# Two stars are bold unless one pair could be a power, a mask or a wildcard.
_BOLD = re.compile(
    rf"""
    (?: (?<!{_OPERAND}|[)\]}}]) | (?=..{_CHINESE}) )                 # not 2**10, but OA**系统**
    (?<![*\\]) (?P<mark>\*\*) (?![\s*/\\)\]}},;:，。、；：！？）])   # not 138****56, **/a or 张**，
    (?P<text>{_TEXT})
    (?<![\s*/\\(\[{{（]) \*\* (?!\*)                                 # not a/** or f(**b)
    (?: (?!{_OPERAND}) | (?<=(?![，、])(?:{_CHINESE}|:)..) )         # not 3**4, but **系统**V2
    """,
    re.VERBOSE,
)
_TWO_POWERS = re.compile(r"(?<=\w)\*\*\d[^*]*\*\*\d")  # 长**2+宽**2

# The other marks are common as signs, so they count only round whole words.
_ROUND_WORDS = re.compile(
    rf"""
    (?: (?<!\S) | (?<={_CHINESE_STOP}) | (?<=(?<!\S)[("]) )  # not a*b or 长*宽
    (?P<mark>\*\*\*|\*|~~) (?=[^\W_]|["“《])                 # not *.txt or 3 * 4
    (?P<text>{_TEXT})
    (?<=[^\W_]|[.!?:)"”》。！？：）]) (?P=mark)              # not a/* or test_*
    (?=[.,;:!?)"]*(?:\s|$)|{_CHINESE_STOP})                  # not *2024*.log
    """,
    re.VERBOSE,
)

# Unicode keeps this character for a program's own use. A sign after it does not start its line.
SHIELD = "\ufdd0"

_PARAGRAPH = re.compile(r"(?m)^.*\S.*(?:\n.*\S.*)*")
_FORMULA = re.compile(
    r"""
    ^[ \t]* (?: \$\$ [^$]+ \$\$                # $$ x^2 $$
              | \\\[ (?:(?!\\\[).)+? \\\]      # \[ x^2 \]
            )
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_LEADING_SIGN = re.compile(r"(?m)^[ \t]*(?=[-+*>=_\d])(?!---+[ \t]*$)")
_SIGN_IN_TEXT = re.compile(
    r"""
    ^[ \t]* (?: (?:[-*>]|\d+[.)]) [ ]+ )*?                   # after any real markers:
    (?= >\S | >[ ]+[-+$¥￥]?\d                               # >=5 or > 100
      | [-+*] [ ]+ [-+*/=] [ ]                               # * * * * * backup.sh
      | (?: \d+[.)] | [*_=+][*_=+ ]* | --? ) [ \t]* $        # 42. or ****** alone
    )
    """,
    re.VERBOSE | re.MULTILINE,
)


def emphasis_at(text: str, start: int, end: int) -> re.Match[str] | None:
    """The emphasis that begins at `start`, if any does: its `mark`, and the `text` inside."""
    if _TWO_POWERS.match(text, start, end):
        return None
    return _BOLD.match(text, start, end) or _ROUND_WORDS.match(text, start, end)


def shielded(text: str) -> str:
    """Shield each sign that would wrongly start a list, a quotation, a rule or a heading."""
    text = _FORMULA.sub(_as_written, text)
    text = _PARAGRAPH.sub(_as_written_unless_prose, text)
    return _SIGN_IN_TEXT.sub(rf"\g<0>{SHIELD}", text)


def _as_written(lines: re.Match[str]) -> str:
    return _LEADING_SIGN.sub(rf"\g<0>{SHIELD}", lines[0])


def _as_written_unless_prose(paragraph: re.Match[str]) -> str:
    has_letters = any(char.isalpha() for char in paragraph[0])
    return paragraph[0] if has_letters else _as_written(paragraph)
