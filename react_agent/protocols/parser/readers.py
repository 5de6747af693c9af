"""The readers: a pure reading of the whole text, repeated at a few places as the text streams in."""

import re
from abc import abstractmethod

from react_agent.protocols.parser.answers import read_prose
from react_agent.protocols.parser.decision import Parsed
from react_agent.protocols.parser.labels import find_labels
from react_agent.protocols.parser.leaks import is_placeholder, leaked_tool
from react_agent.protocols.parser.names import Names
from react_agent.protocols.parser.react import Reply
from react_agent.protocols.parser.reasoning import WithoutReasoning, decide_without_reasoning
from react_agent.protocols.parser.stream import Cues, Shown
from react_agent.run.reading import Call, Problem, Reader, Reading
from react_agent.toolkit.toolbox import Toolbox

# Readings before the end may cover this many characters, plus twice the reply so far. That keeps time linear.
_ALLOWANCE = 50_000
_JUST_BEGUN = re.compile(r"(?:(?:Thought: .*\n)?(?:Thought|Action): )?.")  # nothing can be decided yet
_SECOND_PLAN = re.compile(r"""["'“]action["'”]\s*+[:：]\W*+\w""")


class _StreamReader(Reader):
    _labelled = False

    def __init__(self, tools: Toolbox | None = None, *, thinks: bool = False) -> None:
        self._names = Names(tools or Toolbox())
        self._thinks = thinks
        self._chunks: list[str] = []
        self._length = self._spent = 0
        self._cues = Cues()
        self._shown: Shown | None = None

    @abstractmethod
    def _decide(self, text: str) -> Parsed:
        """Read a whole text that has no reasoning."""

    def feed(self, text: str) -> str:
        if self.ran_on:
            return ""
        shown, taken = "", 0
        for cue in self._cues.find(text):
            if self._spent <= _ALLOWANCE + self._length + cue - taken:
                shown += self._take(text[taken:cue]) + self._look()
                taken = cue
                if self.ran_on:
                    return shown
        return shown + self._take(text[taken:])

    def finish(self) -> Reading:
        text, decision, *_ = self._read()
        outcome = decision.outcome
        if isinstance(outcome, str) and is_placeholder(outcome):
            outcome = Problem("no_decision")
        elif isinstance(outcome, str) and (tool := leaked_tool(outcome, self._names)):
            outcome = Problem("no_decision", tool, outcome if outcome[0] in "{[" else "")
        self.thought, self.left_open = decision.thought, decision.left_open and not self.ran_on
        return Reading(
            calls=(outcome, *decision.later) if isinstance(outcome, Call) else (),
            answer=outcome if isinstance(outcome, str) else None,
            problem=outcome if isinstance(outcome, Problem) else None,
            thought=decision.thought,
            progress=decision.progress,
            said=text[: decision.end].strip(),
        )

    def _take(self, text: str) -> str:
        self._chunks.append(text)
        self._length += len(text)
        return self._shown.feed(text) if self._shown else ""

    def _read(self) -> WithoutReasoning:
        self._chunks = ["".join(self._chunks)]
        cleaned = decide_without_reasoning(self._chunks[0], self._decide, self._labelled)
        self.saw_reasoning = cleaned.saw_reasoning
        return cleaned

    def _look(self) -> str:
        """Read the text so far: hang up if it has run on, or start to show its answer."""
        self._spent += self._length
        if self._labelled and _JUST_BEGUN.fullmatch("".join(self._chunks)):
            return ""
        text, decision, _, reasoned = self._read()
        if self._thinks and not reasoned:
            return ""
        self.ran_on = decision.ran_on
        if self.ran_on or decision.shown_from is None or (self._shown and self._shown.any):
            return ""
        self.thought = decision.thought
        self._shown = Shown(self._names, labelled=self._labelled, fenced=decision.fenced)
        return self._shown.feed(text[decision.shown_from :])


class ReactReader(_StreamReader):
    """Reads Thought / Action / Action Input / Final Answer. With `thinks`, reasoning is expected first."""

    _labelled = True

    def _decide(self, text: str) -> Parsed:
        return Reply(text, self._names, find_labels(text)).decide()


class FunctionsReader(ReactReader):
    """Reads the text of a reply under native function calling, where servers do let call markup through."""

    def _decide(self, text: str) -> Parsed:
        # The prompt never asked for labels, so they are ordinary text unless the reply is plainly a step.
        reply = Reply(text, self._names, find_labels(text))
        return (reply if reply.is_in_format() else Reply(text, self._names, [])).decide()


class PlanReader(_StreamReader):
    """Reads the `json` protocol. Its answer comes only with `finish`."""

    def _decide(self, text: str) -> Parsed:
        decision = Reply(text, self._names, []).decide()
        decision.ran_on |= bool(_SECOND_PLAN.search(text, decision.end))
        return Parsed(Problem("no_decision"), 0, len(text), prose=True) if decision.prose else decision


class PlainReader(_StreamReader):
    """Takes the whole reply as the answer, less reasoning and chat tokens."""

    def _decide(self, text: str) -> Parsed:
        return read_prose(text, 0, self._names)
