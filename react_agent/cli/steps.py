"""Shows a run's steps on stderr as they happen."""

import contextlib
import sys
from collections import Counter, defaultdict
from collections.abc import Generator
from gettext import gettext as _
from typing import TYPE_CHECKING, NamedTuple

from react_agent import events
from react_agent.cli import terminal
from react_agent.cli.call_text import code_lines, code_of, plan_lines, plan_of
from react_agent.cli.terminal import as_json, print_note
from react_agent.run.result import Result
from react_agent.support.language import localized
from react_agent.support.text import one_line

if TYPE_CHECKING:
    import rich.status

_LONGEST_DRAFT = 600  # characters of the answer so far that are shown beside the spinner

RunStream = Generator[events.Event, None, Result]

# A run is known by the ids of the calls that it is nested in. The top one has none.
_RunPath = tuple[str, ...]


class Line(NamedTuple):
    text: str  # A program or a plan takes several lines of the screen.
    colour: str | None = None


def line_for(event: events.Event, label: str = "") -> Line | None:
    """The line that shows an event, if it has one. `label` names the call that a result is of."""
    match event:
        case events.Thought(text):
            return Line(_("Thought: {}").format(one_line(text, 400)), "dim")
        case events.Progress(text):
            return Line(one_line(text, 400))
        case events.ToolCall():
            return _call_line(event)
        case events.ToolResult():
            return _result_line(event, label)
        case events.Retry(reason, seconds):
            when = _(" in {:.1f} s").format(seconds) if seconds else ""
            return Line(_("Asking again{}: {}").format(when, one_line(localized(reason))), "yellow")
        case events.Fallback(model, failed, reason):
            notice = _("Falling back from {} to {}: {}")
            return Line(notice.format(failed, model, one_line(localized(reason))), "yellow")
        case events.Shortened():
            return _shortened_line(event)
    return None


def _call_line(call: events.ToolCall) -> Line:
    code = code_of(call.tool, call.args)
    if code is None:
        return Line(_("Action: {} {}").format(call.tool, one_line(as_json(call.args))), "cyan")
    heading = _("Action: {} {}").format(call.tool, "").rstrip()
    return Line("\n".join([heading, *code_lines(code)]), "cyan")


def _shortened_line(event: events.Shortened) -> Line | None:
    counts = {
        _("results shown in part: {}"): len(event.results),
        _("long arguments cut: {}"): event.writes,
        _("steps left out: {}"): event.steps,
        _("earlier turns left out: {}"): event.turns,
    }
    parts = ", ".join(words.format(count) for words, count in counts.items() if count)
    return Line(_("The prompt was shortened ({}).").format(parts), "dim") if parts else None


def _result_line(result: events.ToolResult, label: str) -> Line:
    heading = _("Observation: {}").format(f"[{label}] " if label else "")
    text = one_line(result.observation)
    if result.outcome == "ok":
        return Line(heading + text, "green")
    explanations = {
        "timeout": _("no result in time; it may still finish"),
        "interrupted": _("interrupted; its outcome is unknown"),
        "repeated": _("not run again"),
    }
    outcome = explanations.get(result.outcome) or _(result.outcome)
    return Line(heading + _("({}) {}").format(outcome, text).rstrip(), "yellow")


class StepDisplay:
    """One of these shows a whole run, even if the run stops for a reply and is resumed."""

    def __init__(self) -> None:
        self.run_id: str | None = None
        self._spinner: rich.status.Status | None = None
        self._draft = ""
        # Each run's calls, by id, since it last had none running.
        self._calls: dict[_RunPath, dict[str, events.ToolCall]] = defaultdict(dict)
        self._running: Counter[_RunPath] = Counter()

    def show_all(self, stream: RunStream) -> Result:
        with terminal.stdout_to_stderr(), contextlib.closing(stream):
            try:
                for event in stream:
                    if isinstance(event, events.Finished):
                        return event.result
                    self._show(event)
            finally:
                self._erase_spinner()
        raise AssertionError("a stream ends with its result")

    def _show(self, event: events.Event, within: _RunPath = (), indent: str = "") -> None:
        match event:
            case events.Started(run_id):
                self.run_id = run_id
                self._show_spinner()
            case events.Nested(tool, inner):
                label = self._label(within, event.id) or tool
                self._show(inner, (*within, event.id), f"{indent}  [{label}] ")
            case events.AnswerText(text) if not indent:
                self._show_spinner((self._draft + text)[-_LONGEST_DRAFT:])
            case events.AnswerWithdrawn():
                self._show_spinner()
            case events.ToolCall() if self._is_shown_as_running(event, within):
                self._erase_spinner()
            case _:
                self._show_line(event, within, indent)

    def _show_line(self, event: events.Event, within: _RunPath, indent: str) -> None:
        label = self._track(event, within)
        line = self._plan_line(event, within) or line_for(event, label)
        if line is None:
            return
        self._erase_spinner()
        for text in line.text.split("\n"):
            print_note(indent + text, line.colour)
        # A spinner would overwrite what a tool prints, and the question about approval.
        if not self._running[within]:
            self._show_spinner()

    def _is_shown_as_running(self, call: events.ToolCall, within: _RunPath) -> bool:
        """A resumed run tells again of the calls that were open when it stopped."""
        return bool(call.id and self._running[within] and call.id in self._calls[within])

    def _plan_line(self, event: events.Event, within: _RunPath) -> Line | None:
        """The plan is shown as a to-do list once it is accepted, in place of its arguments."""
        match event:
            case events.ToolCall(tool, args) if plan_of(tool, args):
                return Line(_("Action: {} {}").format(tool, "").rstrip(), "cyan")
            case events.ToolResult(outcome="ok") if event.id in self._calls[within]:
                call = self._calls[within][event.id]
                steps = plan_of(call.tool, call.args)
                return Line("\n".join([_("Plan:"), *plan_lines(steps)])) if steps else None
        return None

    def _track(self, event: events.Event, within: _RunPath) -> str:
        """Note which calls are running, and return a result's label."""
        if isinstance(event, events.ToolCall):
            if not self._running[within]:
                self._calls[within].clear()
            self._calls[within][event.id] = event
            self._running[within] += 1
        elif isinstance(event, events.ToolResult):
            self._running[within] -= 1
            return self._label(within, event.id)
        return ""

    def _label(self, within: _RunPath, call_id: str) -> str:
        """Name a call if others ran beside it."""
        calls = self._calls[within]
        return one_line(terminal.describe_call(calls[call_id]), 80) if len(calls) > 1 else ""

    def _show_spinner(self, draft: str = "") -> None:
        """Show a spinner and the answer so far. Both are erased later, so no half answer stays."""
        self._draft = draft
        if not terminal.is_fancy(sys.stderr):
            return
        from rich.console import Console
        from rich.text import Text

        if not self._spinner:
            console = Console(stderr=True)
            self._spinner = console.status("", spinner_style="none", refresh_per_second=8)
            self._spinner.start()
        self._spinner.update(Text(terminal.printable(draft), style="dim"))

    def _erase_spinner(self) -> None:
        if self._spinner:
            self._spinner.stop()
            self._spinner = None
