"""The readers, one for each protocol, that turn a streamed reply into one decision.

A reading is a pure function of the whole text. The readers add what a stream needs: which answer
text is safe to show, and when to hang up. For that they repeat the reading at a few places as the
text comes in. They take reasoning out first, so that a draft is never read as the decision.
"""

import re

from react_agent.protocols.parser.arguments import Signature
from react_agent.protocols.parser.base import Parsed, Unreadable, skip
from react_agent.protocols.parser.inputs import read_input
from react_agent.protocols.parser.labels import find_labels
from react_agent.protocols.parser.leaks import leaked_tool
from react_agent.protocols.parser.markup import TURN_HEAD, Code
from react_agent.protocols.parser.names import Names
from react_agent.protocols.parser.placeholders import is_placeholder
from react_agent.protocols.parser.prose import read_prose
from react_agent.protocols.parser.react import DecisionFinder
from react_agent.protocols.parser.reasoning import (
    REASONING_CLOSE,
    REASONING_OPEN,
    first_reasoning_tag,
)
from react_agent.protocols.parser.restoring import NOTHING_COPIED, Restorer
from react_agent.protocols.parser.stream import Cues, Shown
from react_agent.run.reading import Call, Problem, Reader, Reading
from react_agent.toolkit.patterns import sharing_time_limit
from react_agent.toolkit.toolbox import Toolbox

# Readings before the end may cover this many characters, plus twice the reply so far. That keeps
# the time linear.
_ALLOWANCE = 50_000
# Each block of reasoning costs one more reading of the reply, so their number is bounded.
_MOST_BLOCKS = 8

# The first letter of a usual step, such as "Thought: I", from which nothing can be decided yet.
_JUST_BEGUN = re.compile(r"(?:(?:Thought: .*\n)?(?:Thought|Action): )?.")
_SECOND_PLAN = re.compile(r"""["'“]action["'”]\s*+[:：]\W*+\w""")  # "action": {"n
# A step in a Markdown quotation: "> Thought:".
_QUOTED_STEP = re.compile(r"> ?\**(?:Thought|Action|Final Answer|思考|行动|最终答案)\**[:：]")
_QUOTATION_MARK = re.compile(r"(?m)^> ?")
# Hunyuan and ERNIE wrap what follows their reasoning.
_WRAPPER = re.compile(r"\s*+<(?:answer|response)>")


class PlainReader(Reader):
    """Takes the whole reply as the answer, less reasoning and chat tokens.

    The other readers add a format. With `thinks`, reasoning is expected first.
    """

    _labelled = False  # the format has labels such as "Thought:"

    def __init__(
        self,
        tools: Toolbox | None = None,
        *,
        thinks: bool = False,
        restorer: Restorer = NOTHING_COPIED,
    ) -> None:
        self._names = Names(tools or Toolbox(), restorer)
        self._restored = restorer.text
        self._thinks = thinks
        self._reasoned = False  # a block of reasoning has closed
        self._chunks: list[str] = []
        self._length = 0  # of all the chunks
        self._spent = 0  # the characters that all readings so far have covered
        self._cues = Cues()
        self._shown: Shown | None = None  # set once an answer has begun

    def _decide(self, text: str) -> Parsed:
        """Read a whole text that has no reasoning."""
        return read_prose(text, 0, self._names)

    def feed(self, text: str) -> str:
        if self.ran_on:
            return ""
        shown = ""
        taken = 0
        for cue in self._cues.find(text):
            length_at_cue = self._length + cue - taken
            if self._spent > _ALLOWANCE + length_at_cue:
                continue
            shown += self._take(text[taken:cue])
            shown += self._look()
            taken = cue
            if self.ran_on:
                return self._restored(shown)
        return self._restored(shown + self._take(text[taken:]))

    def finish(self) -> Reading:
        text, decision = self._read()
        outcome = decision.outcome
        if isinstance(outcome, str):
            outcome = self._problem_with(outcome) or outcome
        self.thought = self._restored(decision.thought)
        self.left_open = decision.left_open and not self.ran_on
        return Reading(
            calls=(outcome, *decision.later) if isinstance(outcome, Call) else (),
            answer=self._restored(outcome) if isinstance(outcome, str) else None,
            problem=outcome if isinstance(outcome, Problem) else None,
            thought=self.thought,
            progress=self._restored(decision.progress),
            has_dropped_calls=decision.has_dropped_calls,
            said=self._restored(text[: decision.end].strip()),
        )

    def cut_answer(self) -> str:
        answer = super().cut_answer()
        # A model whose template opens the reasoning has written no tag until that ends.
        is_reasoning = self._thinks and not self.saw_reasoning
        return "" if is_reasoning else answer

    def _problem_with(self, answer: str) -> Problem | None:
        """What only looks like an answer may be a placeholder, or a call in unknown markup."""
        if is_placeholder(answer):
            return Problem("no_decision")
        tool = leaked_tool(answer, self._names)
        if not tool:
            return None
        # JSON is kept, since it may yet turn out to fit the run's output type.
        withheld = self._restored(answer) if answer.startswith(("{", "[")) else ""
        return Problem("no_decision", tool, withheld)

    def _take(self, text: str) -> str:
        """Add to the reply, and return what has become safe to show."""
        self._chunks.append(text)
        self._length += len(text)
        return self._shown.feed(text) if self._shown else ""

    def _read(self) -> tuple[str, Parsed]:
        """The text less its reasoning, and its decision.

        A tag within the decision's values is only text, so the decision is read first. If there is
        a tag outside it, that reasoning is taken out and the rest is read again.
        """
        text = "".join(self._chunks)
        self._chunks = [text]
        self.saw_reasoning = False
        self._reasoned = False
        in_doubt = False
        for _ in range(_MOST_BLOCKS):
            text = self._unwrapped(text)
            tag = REASONING_OPEN.match(text)
            if not tag:
                with sharing_time_limit():
                    decision = self._decide(text)
                tag = first_reasoning_tag(text, decision)
                if not tag:
                    if in_doubt:
                        decision.ran_on = False
                        decision.shown_from = None
                    return text, decision
                # If the fence that the tag stands in is closed later, the tag was only text.
                in_doubt |= bool(Code(text).around(tag.start()))
            self.saw_reasoning = True
            if not REASONING_OPEN.match(tag[0]):  # a lone closing tag: all before it is reasoning
                text = text[tag.end() :]
            elif close := REASONING_CLOSE.search(text, tag.end()):
                text = text[: tag.start()] + text[close.end() :]
            else:
                return self._before_open_block(text[: tag.start()])
            self._reasoned = True
        return "", Parsed(Problem("no_decision"), 0, 0)

    def _unwrapped(self, text: str) -> str:
        """The text without what a chat template or a Markdown quotation has put round it."""
        if self._reasoned:
            text = text[skip(_WRAPPER, text, 0) :]
        text = text[skip(TURN_HEAD, text, 0) :]
        if self._labelled and _QUOTED_STEP.match(text):
            return _QUOTATION_MARK.sub("", text)
        return text

    def _before_open_block(self, text: str) -> tuple[str, Parsed]:
        """Read the text before reasoning that never closes. Words with no label are no answer."""
        decision = self._decide(text)
        if decision.prose and decision.start == 0:
            return text, Parsed(Problem("cut_off"), 0, len(text), left_open=True)
        decision.shown_from = None
        decision.left_open |= isinstance(decision.outcome, Problem)
        return text, decision

    def _look(self) -> str:
        """Read the text so far: hang up if it has run on, or start to show its answer."""
        self._spent += self._length
        if self._labelled and _JUST_BEGUN.fullmatch("".join(self._chunks)):
            return ""
        text, decision = self._read()
        if self._thinks and not self._reasoned:
            return ""
        self.ran_on = decision.ran_on
        if self.ran_on or decision.shown_from is None or (self._shown and self._shown.has_begun):
            return ""
        self.thought = self._restored(decision.thought)
        self._shown = Shown(self._names, labelled=self._labelled, fenced=decision.fenced)
        return self._shown.feed(text[decision.shown_from :])


class ReactReader(PlainReader):
    """Reads Thought / Action / Action Input / Final Answer."""

    _labelled = True

    def _decide(self, text: str) -> Parsed:
        return DecisionFinder(text, self._names, find_labels(text)).decide()


class FunctionsReader(ReactReader):
    """Reads a reply's text under native function calling, since servers let call markup through."""

    def _decide(self, text: str) -> Parsed:
        finder = DecisionFinder(text, self._names, find_labels(text))
        # The prompt never asked for labels, so they are text unless the reply is plainly a step.
        if not finder.is_in_format():
            finder = DecisionFinder(text, self._names, labels=[])
        return finder.decide()


class PlanReader(PlainReader):
    """Reads the `json` protocol. Its answer comes only with `finish`."""

    def _decide(self, text: str) -> Parsed:
        decision = DecisionFinder(text, self._names, labels=[]).decide()
        if decision.prose:
            return Parsed(Problem("no_decision"), 0, len(text), prose=True)
        decision.ran_on |= bool(_SECOND_PLAN.search(text, decision.end))
        return decision


def read_call(
    tools: Toolbox, name: str, arguments: str, restorer: Restorer = NOTHING_COPIED
) -> Call | Problem:
    """Read a native tool call from its name and its raw argument text."""
    tool = Names(tools).find(name)
    if not tool:
        return Problem("unknown_tool", name)
    signature = Signature(tool, restorer)
    try:
        return signature.bind(read_input(arguments, 0, signature))
    except Unreadable as error:
        return error.problem(tool.name)
