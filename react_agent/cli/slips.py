"""Recognises a command's name that was mistyped."""

import re
from functools import cache

_SPELLED_OUT = {"evaluate": "eval", "configure": "config", "configuration": "config"}
_LONG_NAME = 6  # letters. From this length on, a name is known in spite of two slips.
_TOO_MANY = 3  # slips. Counting stops here.


def is_slip_for(word: str, name: str) -> bool:
    """Whether a word is the name mistyped, cut short or spelled out: bacth, conf, evaluate."""
    word = word.lower()
    if not re.fullmatch(r"[a-z0-9-]{2,}", word):
        return False
    is_cut_short = len(word) >= 4 and name.startswith(word)
    if is_cut_short or _SPELLED_OUT.get(word) == name:
        return True
    if word[0] != name[0]:
        # Many real words differ from a name only in their first letter: what, task, match.
        # So that letter may only be dropped, or swapped with the second.
        return len(word) >= 3 and word in (name[1:], _with_first_two_swapped(name))
    allowed = 2 if len(name) >= _LONG_NAME and len(word) >= 5 else 1
    return _count_slips(word, name) <= allowed


@cache
def _count_slips(word: str, name: str) -> int:
    """How many letters were added, dropped, changed or swapped with the next."""
    if abs(len(word) - len(name)) >= _TOO_MANY:
        return _TOO_MANY
    if not (word and name):
        return len(word + name)
    if word[0] == name[0]:
        return _count_slips(word[1:], name[1:])
    repairs = [(word[1:], name), (word, name[1:]), (word[1:], name[1:])]
    if len(name) > 1 and word.startswith(name[1] + name[0]):
        repairs.append((word[2:], name[2:]))
    return min(_TOO_MANY, 1 + min(_count_slips(*repair) for repair in repairs))


def _with_first_two_swapped(name: str) -> str:
    return name[1] + name[0] + name[2:]
