"""Why a file cannot be read, for the reasons that hold a value.

Runs in any language share the search index, so it stores each reason as English text. A fixed
sentence is simply looked up in the catalogue. These have to be taken apart first.
"""

import re
from string import Formatter

from react_agent.support.language import say, to_say

DAMAGED = to_say("It is damaged, or is not a {} file ({!s:.100}).")
GARBLED = to_say("Its text is garbled. {}")
NO_READER = to_say("Its reader cannot be loaded ({!s:.200}).")
OTHER_FORMAT = to_say("{} files are not read. Save it as PDF, .docx, .pptx or .xlsx.")
PICTURE = to_say("It is a picture. {}")
SCANNED = to_say("It has no text, so it is probably scanned. {}")
TOO_LONG = to_say("Only its first {:,} characters are searched.")
TOO_MUCH_MARKUP = to_say(
    "It is too large: its markup is over the limit of {:,} bytes. Split it, or save it as PDF."
)
_ALL = (DAMAGED, GARBLED, NO_READER, OTHER_FORMAT, PICTURE, SCANNED, TOO_LONG, TOO_MUCH_MARKUP)


def say_again(problem: str) -> str:
    """A reason that was stored in English, as `say` words it now."""
    for words in _ALL:
        values = _values_in(problem, words)
        if values is not None:
            return say(words, *values)
    return say(problem)


def _values_in(text: str, words: str) -> list[int | str] | None:
    """The values that were put into the words to make the text, or None if it is another text."""
    pattern = ""
    for literal, field, spec, _conversion in Formatter().parse(words):
        pattern += re.escape(literal)
        if field is not None:
            pattern += r"(?P<count>\d[\d,]*)" if spec == "," else "(.*?)"
    found = re.fullmatch(pattern, text, re.DOTALL)
    if not found:
        return None
    if found.lastgroup == "count":
        return [int(found["count"].replace(",", ""))]
    return [say(value) for value in found.groups()]
