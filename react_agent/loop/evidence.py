"""What a run has found out so far, and whether an answer follows from it."""

import itertools
import re
from collections.abc import Sequence
from decimal import Decimal

from react_agent.run.state import Turn
from react_agent.support.figures import numbers_in, rounds_to

_NAME = re.compile(
    r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]+)*"
)  # capitalised, though it starts no sentence
_CODE = re.compile(r"\b[A-Za-z]+-?\d+\b", re.ASCII)  # such as B4, whose digits are no quantity
_YEAR = re.compile(r"\b(?:in|of|since) (?:19|20)\d\d\b", re.IGNORECASE)
# What an answer may add in putting a result into words.
_DATE_WORD = re.compile(
    r"\b(?:\w+day|January|February|March|April|May|June|July|August|September|October|November|December)s?\b"
)
_LAYOUT = re.compile(r"^ *\d+[.)] |\b\d\d?(?=(?::\d\d)* ?[ap]\.?m\b)", re.IGNORECASE | re.MULTILINE)
_SEEN = 50_000  # characters of a result; the model is never shown more


class Evidence:
    def __init__(self, question: str, background: str, turns: Sequence[Turn]) -> None:
        pairs = (pair for turn in turns for pair in zip(turn.reading.calls, turn.results, strict=False))
        made = [(call, result) for call, result in pairs if not call.problem]
        self.calls = [call for call, _ in made]
        self.errors = [call.tool for call, result in made if result.outcome == "error"]
        self.results = [(call.tool, result.text[:_SEEN]) for call, result in made if result.outcome == "ok"]
        self.error = made[-1][1].text[:_SEEN] if made and made[-1][1].outcome == "error" else None
        self.latest_outcome = made[-1][1].outcome if made else None
        self._question = question
        self._arguments = " ".join(str(call.args) for call in self.calls)
        self._observed = "\n".join(result.text[:_SEEN] for _, result in made)
        self._sources = "\n".join([question, background, self._observed])

    @property
    def is_particular(self) -> bool:
        """Whether the question has a name or a number."""
        return bool(_NAME.search(self._question) or re.search(r"\d", self._question))

    @property
    def has_a_number(self) -> bool:
        """Whether the latest result has one."""
        return bool(self.results and _quantities(self.results[-1][1]))

    @property
    def has_unused_numbers(self) -> bool:
        """Whether the question has a number that no call or result has touched."""
        return bool(
            _quantities(_YEAR.sub("", self._question)) - _quantities(f"{self._arguments} {self._observed}")
        )

    @property
    def unused_names(self) -> list[str]:
        """The question's names that nothing has touched, if the latest call was about another."""
        names = _names(self._question)
        touched, latest = f"{self._arguments} {self._observed}".lower(), str(self.calls[-1].args).lower()
        if not any(name.lower() in latest for name in names):
            return []
        return [name for name in names if name.split()[0].lower() not in touched]

    def subjects(self) -> list[str]:
        """What a lookup might be about: the question's names and the latest result, or else its words."""
        names = _names(self._question) + (self.phrases() if self.results else [])
        return names or re.findall(r"[A-Za-z]{3,}|\d+", self._question[:400])

    def corrections(self) -> list[str] | None:
        """Other values for the call that just failed. None if the error gives no clue either way."""
        given = [value for value in self.calls[-1].args.values() if isinstance(value, str)]
        error, question = (self.error or "")[:400], self._question.lower()
        tried = {str(value).lower() for call in self.calls for value in call.args.values()}
        offered = _names(error.replace(": ", ", ")) + re.findall(r"(?<![\w-])\d{3,}\b", error)
        known = " ".join([question, *(text.lower() for _, text in self.results)])
        if any(value.lower() not in known for value in given):  # misspelt, or made up
            offered += _names(self._question)
        is_echo = any(value.lower() in error.lower() for value in given)
        if not is_echo and not offered:
            offered = [word for value in given if value.lower() in question for word in value.split()]
        if fresh := [value for value in offered if value.lower() not in tried]:
            return fresh + [value for value in given if len(given) > 1 and value.lower() in known]
        return [] if is_echo and error.isascii() and len(error) < 60 else None

    def phrases(self) -> list[str]:
        """The words and short runs of words in the latest result, if it is short, that no call has used."""
        text, found = self.results[-1][1], []
        for clause in re.split(r'[,;:"{}\[\]\n，。；：、]|\. |\.$', text if len(text) < 400 else ""):
            glue = "" if re.search("[\u4e00-\u9fff]", clause) else " "
            parts = clause.split() if glue else list(clause.strip())
            found += [glue.join(parts[at : at + size]) for at in range(len(parts)) for size in (1, 2, 3, 4)]
        used = {str(value) for call in self.calls for value in call.args.values()}
        return [phrase for phrase in dict.fromkeys(found) if phrase not in used]

    def sums(self) -> list[str]:
        """The ways to combine two of the numbers in the question and the latest results."""
        text = " ".join([self._question, *(text for _, text in self.results[-2:])])
        numbers = sorted(_quantities(text))
        pairs = itertools.permutations(numbers, 2) if len(numbers) <= 6 else ()
        if self.compares:
            return [f"{first} - {second}" for first, second in pairs if first > second]
        return [f"{first} {sign} {second}" for first, second in pairs for sign in "+-*/"]

    @property
    def compares(self) -> bool:
        """Whether the question asks for the difference between the last two lookups."""
        twice = len({tool for tool, _ in self.results[-2:]}) == 1 < len(self.results)
        return (
            twice
            and bool(re.search(r"\bthan\b|difference", self._question))
            and "times" not in self._question
        )

    def invents_a_name(self, answer: str) -> bool:
        sources = self._sources.lower()
        return any(name[:5].lower() not in sources for name in _NAME.findall(_DATE_WORD.sub("", answer)))

    def needs_arithmetic(self, answer: str) -> bool:
        """Whether an answer has a number from nowhere, or only one of two that were looked up together."""
        known, stated = _quantities(self._sources), _quantities(_LAYOUT.sub("", answer[:_SEEN]))
        if any(not any(rounds_to(each, number) for each in known) for number in stated - known):
            return True
        match self.results[-2:]:
            case [(tool, first), (same, second)] if (
                tool == same and _quantities(first) and _quantities(second)
            ):
                return bool(stated & _quantities(first)) != bool(stated & _quantities(second))
        return False


def _names(text: str) -> list[str]:
    return _NAME.findall(text) + _CODE.findall(text)


def _quantities(text: str) -> set[Decimal]:
    return {abs(number) for number in numbers_in(_CODE.sub("", text))}
