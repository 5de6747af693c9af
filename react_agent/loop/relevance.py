"""Which tools a text is about, judged by the words that they share. It costs no request."""

import re
from collections import Counter
from collections.abc import Iterable

from react_agent.toolkit.schema import Schema, properties_of
from react_agent.toolkit.tool import Tool

_COMMON = re.compile(
    "an?|the|of|to|in|on|at|for|from|by|with|and|or|is|are|was|were|be|been|do|does|did|has|have|had|its?|this"
    "|that|what|which|whom?|whose|when|where|how|many|much|me|my|your?|we|there|if|than|as|like|can|would|will"
    "|get|give|tell|return|find|look|up"
)
_CHANGES = re.compile(
    r"(add|append|apply|approve|book|buy|call|cancel|change|charge|clear|close|create|delete|deploy|drop|edit"
    r"|email|execute|insert|install|kill|launch|lock|make|move|notify|open|order|pay|place|play|post|publish"
    r"|put|record|refund|register|remember|remove|rename|reserve|reset|restart|run|save|schedule|sell|send"
    r"|set|start|stop|store|submit|switch|transfer|turn|unlock|update|upload|write)s?\b"
    r"|.{0,6}(写|发|删|改|订|预约|购|付|转账|创建|添加|保存|执行|运行|设置|取消|提交|打开|关闭|记住)",
    re.IGNORECASE,
)
# Everyday words that ask for the same thing.
_SYNONYMS = (
    ("price", "cost", "fee", "fare", "charge", "pay", "worth", "value"),
    ("weight", "heavy", "weigh"),
    ("distance", "far"),
    ("depth", "deep"),
    ("height", "tall", "high"),
    ("author", "wrote", "writer"),
    ("weather", "rain", "raining", "sunny", "forecast", "temperature"),
)
_ALIKE = {word: group[0] for group in _SYNONYMS for word in group}
_MOST = 3


def words(text: str) -> set[str]:
    """Rough stems of English words, and each pair of neighbouring Chinese characters."""
    text = re.sub(r"([a-z])([A-Z])", r"\1 \2", text[:4000]).lower()
    plain = (word.rstrip("s") for word in re.findall("[a-z]{2,}", text) if not _COMMON.fullmatch(word))
    english = {_ALIKE.get(word, word)[:5] for word in plain}
    return english | set(re.findall("(?=([\u4e00-\u9fff]{2}))", text))


class Index:
    def __init__(self, schemas: Iterable[Schema]) -> None:
        self._titles: dict[str, set[str]] = {}
        self.words: dict[str, set[str]] = {}
        for schema in schemas:
            name, arguments = schema["name"], " ".join(properties_of(schema["parameters"]))
            self._titles[name] = words(name)
            self.words[name] = words(f"{name} {schema['description']} {arguments}")
        self._counts = Counter(word for each in self.words.values() for word in each)

    def best(self, wanted: set[str], among: Iterable[str] | None = None, *, least: float = 0) -> list[str]:
        """The few that fit best. A word counts for more in a name, and for less if many tools have it."""
        scores = {
            name: sum((1 + (word in self._titles[name])) / self._counts[word] for word in sorted(shared))
            for name in (self.words if among is None else among)
            if (shared := wanted & self.words[name])
        }
        least = max(least, max(scores.values(), default=0) / 3)
        fitting = [name for name in scores if scores[name] >= least]
        return sorted(fitting, key=lambda name: -scores[name])[:_MOST]

    def asks_for(self, wanted: set[str], name: str) -> bool:
        """Whether a text has all the words of a tool's name, or one of them and another of its words."""
        title = self._titles[name]
        return bool(title & wanted) and (title <= wanted or len(self.words[name] & wanted) > 1)


def only_reads(tool: Tool) -> bool:
    """A guess from its first words, good enough to choose which tools a model may be pushed to try."""
    return not tool.needs_approval and not _CHANGES.match(tool.description or tool.name.replace("_", " "))
