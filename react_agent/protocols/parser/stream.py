"""What only a stream needs: when to read what has come, and which of it is safe to show."""

import re
from collections.abc import Iterator

from react_agent.protocols.parser.labels import AT_LINE_START, WORDS, fold, label_of
from react_agent.protocols.parser.leaks import leaked_tool
from react_agent.protocols.parser.markup import MARKUP
from react_agent.protocols.parser.names import Names
from react_agent.protocols.parser.placeholders import may_become_placeholder

_LONGEST_LABEL = 80  # or tag, in characters
_MOST_HELD = 4 * _LONGEST_LABEL  # with more than this held back, the rest waits for the reply's end

_LABEL_END = re.compile(r"[:：\n>】\]▷]")  # or the end of a tag
_LETTER = re.compile(r"[^\W_]")
# What may stand between a label's word and the first letter of its value.
_AFTER_WORD = " \t\r\n:：*_`#>】]▷✿|｜\"'“”{[(（0123456789"
# The last word of each label, and of tokens such as <tool_call> and <|im_start|>.
_CUE_WORDS = (
    *(word.rpartition("_")[2] for word, (kind, _) in WORDS.items() if kind != "input"),
    *("call", "begin", "start", "assistant", "model", "message", "endoftext", "id", "inst"),
)

_TAG_START = re.compile(r"[<\[◁✿\]【]")
# An end that more text could make into a tag or a token.
_TAG_SO_FAR = re.compile(
    r"""
    (?: \]< [\]\w\[>]{0,12}+ )?                 # ]<]mini
    (?: <\|\w++\|> [\w<|]{0,24}+                # <|open|>thi
      | [<\[\]【◁✿] (?![\d ][^|])               # not "[1]" or "< 5"
        [\w|｜▁:：="' ./<~!-]{0,60}+            # <invoke name="sea
    )?
    \Z
    """,
    re.VERBOSE,
)
# An end that may yet prove to be no part of the answer.
_UNSURE_END = re.compile(
    r"""
    (?<![\s`~-]) [\s`~-]*+                      # white space, a closing fence or a rule
    (?: O[bservation]{0,10}+ [:：]? \s*+ )?     # the stop word: Obser
    \Z
    """,
    re.VERBOSE,
)
_FENCE = re.compile("```|~~~")
_ROUND_WORD = re.compile(r"(?i)step|步骤|[\W\d_]")  # all but "Action" in "Step 1: **Action"
_LABEL_WORDS = tuple(map(fold, WORDS))
_LABEL_PREFIXES = frozenset(
    word[:length] for word in (*_LABEL_WORDS, "step", "步骤") for length in range(len(word) + 1)
)


class Cues:
    """Finds the places at which reading the text so far may decide something.

    A cue is the first letter of the reply, or the first after a label or a token. Cues depend only
    on the text, never on how it is chunked.
    """

    def __init__(self) -> None:
        self._recent = ""  # the end of the earlier chunks
        self._wants_letter = True  # if not, it is looking for the end of a label

    def find(self, chunk: str) -> Iterator[int]:
        """The places in this chunk, as the number of its characters that come before each."""
        offset = len(self._recent)
        window = self._recent + chunk
        self._recent = window[-_LONGEST_LABEL:]
        at = offset
        while found := (_LETTER if self._wants_letter else _LABEL_END).search(window, at):
            at = found.end()
            is_letter = self._wants_letter
            self._wants_letter = not is_letter
            if is_letter and _is_cue(window, at):
                yield at - offset


def _is_cue(text: str, after_letter: int) -> bool:
    before = text[max(after_letter - _LONGEST_LABEL, 0) : after_letter - 1].rstrip(_AFTER_WORD)
    is_first_letter = not before and after_letter < _LONGEST_LABEL
    return is_first_letter or before.lower().endswith(_CUE_WORDS)


class Shown:
    """Passes on an answer as it arrives, as far as the first label or tag that may end it."""

    def __init__(self, names: Names, *, labelled: bool, fenced: bool) -> None:
        self.has_begun = False  # some text has been passed on
        self._names = names
        self._labelled = labelled
        self._fenced = fenced
        self._held = ""  # waits for more text to show what it is
        self._stopped = False  # all the rest waits for the reply's end

    def feed(self, chunk: str) -> str:
        if self._stopped:
            return ""
        text = self._held + chunk
        safe = self._before_tags(text)
        if self._labelled:
            safe = self._before_labels(text[:safe])
        if self._fenced and (fence := _FENCE.search(text)):
            safe = min(safe, fence.start())
            self._stopped = True
        if unsure := _UNSURE_END.search(text, 0, safe):
            safe = unsure.start()
        if not self.has_begun and may_become_placeholder(text[:safe]):
            safe = 0
        self._held = text[safe:]
        self._stopped |= len(self._held) > _MOST_HELD
        self.has_begun |= safe > 0
        return text[:safe]

    def _before_tags(self, text: str) -> int:
        """How many characters come before any tag, whole or begun."""
        first_bracket = _TAG_START.search(text)
        if not first_bracket:
            return len(text)
        if tag := MARKUP.search(text):
            self._stopped = True
            return tag.start()
        if leaked_tool(text, self._names):
            self._stopped = True
            return first_bracket.start()
        half = _TAG_SO_FAR.search(text, max(len(text) - _LONGEST_LABEL, 0))
        return half.start() if half else len(text)

    def _before_labels(self, text: str) -> int:
        """How many characters come before any label, whole or begun."""
        # A line break is held with what follows it, so later text starts in the middle of a line.
        if self.has_begun and "\n" not in text:
            return len(text)
        first_line_start = text.index("\n") + 1 if self.has_begun else 0
        for found in AT_LINE_START.finditer(text, first_line_start):
            label = label_of(found)
            if label.strong or label.kind in ("question", "action"):
                self._stopped = True
                return label.start
        last_line_start = text.rfind("\n") + 1
        return last_line_start if _may_become_label(text[last_line_start:]) else len(text)


def _may_become_label(line: str) -> bool:
    if len(line) >= _LONGEST_LABEL:
        return False
    before_remark = line.replace("（", "(").partition("(")[0]
    word = _ROUND_WORD.sub("", before_remark).lower()
    # One more character may follow a label's word, as in 最终答案是.
    return word in _LABEL_PREFIXES or word[:-1] in _LABEL_WORDS
