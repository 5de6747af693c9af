"""The pieces of a message that a lookup could be given."""

import re

from react_agent.support.search.terms import query_terms

_WORD = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9@._-]*[A-Za-z0-9])?|[^\W_]")  # or a Chinese character
_SPACED_CODE = re.compile(r"(?a)\b[A-Z][A-Z0-9-]+(?: [A-Z0-9-]{2,}\b){1,3}")  # KT19 RWD, INV 204
_PHRASE = re.compile(r"(?:[\w@ -]|\.(?=\w))+")
_LINKING = re.compile(r"['’]s\b|[的家]")  # Lucy's car, 老王家的狗
_NICKNAME = re.compile(
    r"^[老小阿](?=\w)|(?<=\w)(?:[姐哥总叔姨]|师傅|老师|先生|女士|医生|经理|老板|阿姨)$"
)
_NO_PART_OF_NAME = re.compile(
    "[了是在有还吗呢吧哪谁几这那个要给把帮查看请我你他她它]|多少|什么|[今明后昨前]天"
)
_PRONOUNS = ("it", "he", "she", "him", "her", "they", "them", "它", "他", "她", "他们")
_LONGEST_NAME = 4  # words, or Chinese characters
_MOST_DIGITS = 19


def keys_in(text: str) -> list[str | int]:
    """The words that have a digit, and codes in capitals that have a space in them."""
    words = [*_WORD.findall(text), *_SPACED_CODE.findall(text)]
    return [key for word in words for key in as_keys(word)]


def as_keys(word: str) -> list[str | int]:
    """The word if it has a digit, and its number if it has nothing else."""
    is_phrase = " " in word and not _SPACED_CODE.fullmatch(word)
    if is_phrase or not any(map(str.isdecimal, word)):
        return []
    return [word, int(word)] if word.isdecimal() and len(word) <= _MOST_DIGITS else [word]


def names_in(text: str) -> list[str]:
    """Each short run of words that could be a name."""
    runs = []
    for phrase in _PHRASE.findall(_LINKING.sub("\n", text)):
        words = list(_WORD.finditer(phrase))
        for index, first in enumerate(words):
            lasts = words[index : index + _LONGEST_NAME]
            runs += [phrase[first.start() : last.end()] for last in lasts]
    return list(filter(_could_be_name, runs))


def parts_of(name: str) -> list[str]:
    """What a name may be searched by if the whole of it is not found."""
    for pieces in (_LINKING.split(name), name.split()):
        if len(pieces) > 1:
            return list(filter(_could_be_name, map(str.strip, pieces)))
    shorter = [_NICKNAME.sub("", name), name.removesuffix("s")]
    if not name.isascii() and len(name) >= _LONGEST_NAME:  # Chinese has no spaces to cut it at.
        shorter += [each for each in names_in(name) if len(each) == 2]
    return [each for each in shorter if each not in ("", name)]


def is_roundabout(name: str) -> bool:
    """Whether it is a way of referring to someone that no record would have, as 老王家的狗 is."""
    return bool(_LINKING.search(name) or _NICKNAME.search(name))


def is_pronoun(word: str) -> bool:
    return word.casefold() in _PRONOUNS


def _could_be_name(words: str) -> bool:
    if not words.isascii():
        return len(words) > 1 and not _NO_PART_OF_NAME.search(words)
    each = words.split()
    return bool(each and query_terms(each[0]) and query_terms(each[-1]))
