"""Ranks tools for a query, as documents are ranked: by words, and by meaning if it can."""

import logging
import re
import sqlite3
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from react_agent.drivers.tool_search.meaning import Meanings
from react_agent.errors import AgentError
from react_agent.prompts import LANGUAGES
from react_agent.support.language import translated
from react_agent.support.search.ranking import ranked
from react_agent.support.search.words import WordTable, searched_terms
from react_agent.support.text import well_formed
from react_agent.toolkit.schema import choices_of, flatten, properties_of
from react_agent.toolkit.tool import Tool, is_built_in, parameters_in

_PURPOSES = WordTable("purposes")
_DETAILS = WordTable("details")
_WEIGHT_OF_DETAILS = 0.5  # beside that of a tool's name and description
_CANDIDATES = 100
_LONGEST_TEXT = 2000  # characters, of a description or of the parameters
_AT_EACH_END = 300  # characters of a long query
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")  # getHTTPStatus
_log = logging.getLogger("react_agent")


class Found(NamedTuple):
    tools: list[Tool]  # the best first
    is_by_meaning: bool  # Every tool was compared by its meaning too.


class _Texts(NamedTuple):
    """What a tool is searched by."""

    name: str
    purpose: str  # its name in words, and its description
    details: str  # its parameters


class ToolIndex(NamedTuple):
    tools: Sequence[Tool]
    texts: "_TextIndex"

    def search(self, query: str, seconds: float) -> Found:
        """It waits at most `seconds` for meanings to be indexed."""
        if len(query) > 2 * _AT_EACH_END:  # What is wanted stands before a pasted text, or after.
            query = f"{query[-_AT_EACH_END:]} {query[:_AT_EACH_END]}"
        numbers, is_by_meaning = self.texts.search(well_formed(query), seconds)
        return Found([self.tools[number] for number in numbers], is_by_meaning)


def index_of(tools: Sequence[Tool]) -> ToolIndex:
    """Tools that read the same share an index, even if each run makes them anew."""
    with _building:
        return ToolIndex(tools, _shared_index(tuple(map(_texts_of, tools))))


class _TextIndex:
    def __init__(self, texts: Sequence[_Texts]) -> None:
        self._lock = threading.Lock()
        self._connection = sqlite3.connect(":memory:", check_same_thread=False)
        for table in (_PURPOSES, _DETAILS):
            self._connection.execute(table.definition)
        _PURPOSES.add(self._connection, enumerate(each.purpose for each in texts))
        _DETAILS.add(
            self._connection, enumerate(f"{each.purpose} {each.details}" for each in texts)
        )
        self._numbers = {each.name: number for number, each in enumerate(texts)}
        self._meanings = Meanings([each.purpose for each in texts])

    def search(self, query: str, seconds: float) -> tuple[list[int], bool]:
        by_words = self._by_words(query)
        try:
            # With no word to go by, even a part of the meanings is worth the wait.
            by_meaning = self._meanings.similarities(query, seconds, must_wait=not by_words)
        except AgentError as error:
            _log.warning("Tools were searched by their words only. %s", error)
            by_meaning = {}
        words = [each.rstrip(".-") for each in re.findall(r"[\w.-]+", query, re.ASCII)]
        names = [query] if query in self._numbers else filter(self._is_name, words)
        named = [self._numbers[name] for name in names]
        best = dict.fromkeys([*named, *ranked(by_words, by_meaning, _CANDIDATES)])
        return list(best), len(by_meaning) == len(self._numbers)

    def _is_name(self, word: str) -> bool:
        """A name that is one ordinary word, such as `search`, may stand in a question by chance."""
        return word in self._numbers and not (word.isalpha() and word[1:].islower())

    def _by_words(self, query: str) -> dict[int, float]:
        terms = searched_terms(_in_words(query))
        with self._lock:
            purposes = _PURPOSES.scores(self._connection, terms)
            details = _DETAILS.scores(self._connection, terms)
        return {
            number: _WEIGHT_OF_DETAILS * score + (1 - _WEIGHT_OF_DETAILS) * purposes.get(number, 0)
            for number, score in details.items()
        }


_shared_index = lru_cache(maxsize=8)(_TextIndex)
_building = threading.Lock()
_TEXTS = WeakKeyDictionary[Tool, _Texts]()


def _texts_of(tool: Tool) -> _Texts:
    if tool not in _TEXTS:
        description = tool.description[:_LONGEST_TEXT]
        if is_built_in(tool):
            description = " ".join(translated(tool.description, each) for each in LANGUAGES)
        purpose = well_formed(f"{_in_words(tool.name)}: {description}")
        details = well_formed(_in_words(_parameters_of(tool)[:_LONGEST_TEXT]))
        _TEXTS[tool] = _Texts(tool.name, purpose, details)
    return _TEXTS[tool]


def _parameters_of(tool: Tool) -> str:
    """Only the top level, since a nested type may lead on to every other one of its service."""
    root = parameters_in(tool)
    words = []
    for name, part in properties_of(flatten(root, root)).items():
        schema = flatten(part, root)
        words += [name, schema.get("description") or "", *choices_of(schema)]
    return " ".join(map(str, words))


def _in_words(text: str) -> str:
    return _HUMP.sub(" ", text).replace("_", " ")
