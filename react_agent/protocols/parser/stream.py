"""What a stream needs beyond reading whole texts: when to read what has come, and what is safe to show."""

import re
from collections.abc import Iterator

from react_agent.protocols.parser.labels import AT_LINE_START, WORDS, fold, label_of
from react_agent.protocols.parser.leaks import leaked_tool
from react_agent.protocols.parser.markup import MARKUP
from react_agent.protocols.parser.names import Names
from react_agent.protocols.parser.placeholders import may_become_placeholder

_LONGEST_LABEL = 80

_PAUSE = re.compile(r"[:：\n>】\]▷]")
_WORD = re.compile(r"[^\W_]")
_MARKS = " \t\r\n:：*_`#>】]▷✿|｜\"'“”{[(（0123456789"
_CUES = (
    *(word.rpartition("_")[2] for word, (kind, _) in WORDS.items() if kind != "input"),
    *("call", "begin", "start", "assistant", "model", "message", "endoftext", "id", "inst"),
)

_TAG_START = re.compile(r"[<\[◁✿\]【]")
_TAG_SO_FAR = re.compile(
    r"""(?:\]<[\]\w\[>]{0,12}+)?(?:<\|\w++\|>[\w<|]{0,24}+"""
    r"""|[<\[\]【◁✿](?![\d ][^|])[\w|｜▁:：="' ./<~!-]{0,60}+)?\Z"""
)
# An end that may yet prove to be white space, a closing fence, a rule or the stop word.
_UNSURE_END = re.compile(r"(?<![\s`~-])[\s`~-]*+(?:O[bservation]{0,10}+[:：]?\s*+)?\Z")
_FENCE = re.compile("```|~~~")
_NOT_LETTERS = re.compile(r"(?i)step|步骤|[\W\d_]")
_WORDS = tuple(map(fold, WORDS))
_PREFIXES = frozenset(
    word[:length] for word in (*_WORDS, "step", "步骤") for length in range(len(word) + 1)
)


class Cues:
    """Finds the places at which reading the text so far may decide something: the first letter after a label.

    They depend only on the text, never on how it is chunked.
    """

    def __init__(self) -> None:
        self._recent = ""
        self._paused = True

    def find(self, chunk: str) -> Iterator[int]:
        """The places in this chunk, as the number of its characters that come before each."""
        window, offset = self._recent + chunk, len(self._recent)
        self._recent = window[-_LONGEST_LABEL:]
        at = offset
        while found := (_WORD if self._paused else _PAUSE).search(window, at):
            at = found.end()
            self._paused = not self._paused
            if not self._paused:
                before = window[max(at - _LONGEST_LABEL, 0) : at - 1].rstrip(_MARKS).lower()
                if before.endswith(_CUES) or (not before and at < _LONGEST_LABEL):
                    yield at - offset


class Shown:
    """Passes on an answer as it arrives. From a label or a tag that may end it, the rest is held back."""

    def __init__(self, names: Names, *, labelled: bool, fenced: bool) -> None:
        self._names, self._labelled, self._fenced = names, labelled, fenced
        self._held = ""
        self._line_start = True  # whether what is held starts a line
        self._stopped = self.any = False

    def feed(self, chunk: str) -> str:
        if self._stopped:
            return ""
        text = self._held + chunk
        safe = self._before_tags(text)
        if self._labelled:
            safe = self._before_labels(text[:safe])
        if self._fenced and (fence := _FENCE.search(text)):
            safe, self._stopped = min(safe, fence.start()), True
        if unsure := _UNSURE_END.search(text, 0, safe):
            safe = unsure.start()
        if not self.any and may_become_placeholder(text[:safe]):
            safe = 0
        self._held = text[safe:]
        self._stopped |= len(self._held) > 4 * _LONGEST_LABEL
        if safe:
            self.any, self._line_start = True, False
        return text[:safe]

    def _before_tags(self, text: str) -> int:
        if not _TAG_START.search(text):
            return len(text)
        if tag := MARKUP.search(text):
            self._stopped = True
        elif leaked_tool(text, self._names):
            tag, self._stopped = _TAG_START.search(text), True
        else:
            tag = _TAG_SO_FAR.search(text, max(len(text) - 80, 0))
        return tag.start() if tag else len(text)

    def _before_labels(self, text: str) -> int:
        first = 0 if self._line_start else text.find("\n") + 1
        if not (first or self._line_start):
            return len(text)
        for found in AT_LINE_START.finditer(text, first):
            label = label_of(found)
            if label.strong or label.kind in ("question", "action"):
                self._stopped = True
                return label.start
        last = text.rfind("\n") + 1
        if len(text) - last < _LONGEST_LABEL:
            head = _NOT_LETTERS.sub("", text[last:].replace("（", "(").partition("(")[0]).lower()
            if head in _PREFIXES or head[:-1] in _WORDS:
                return last
        return len(text)
