"""Shows a run's steps on stderr as they happen."""

import contextlib
import sys
from collections import Counter, defaultdict
from collections.abc import Generator
from gettext import gettext as _
from typing import TYPE_CHECKING, NamedTuple

from react_agent import events
from react_agent.cli import terminal
from react_agent.cli.terminal import as_json, print_note
from react_agent.run.result import Result
from react_agent.support.text import one_line

if TYPE_CHECKING:
    import rich.status

_LONGEST_DRAFT = 600  # characters of the answer so far that are shown beside the spinner

# A run is known by the ids of the calls that it is nested in. The top one has none.
_RunPath = tuple[str, ...]


class Line(NamedTuple):
    text: str
    colour: str | None = None


def line_for(event: events.Event, label: str = "") -> Line | None:
    """The line that shows an event, if it has one. `label` names the call that a result is of."""
    match event:
        case events.Thought(text):
            return Line(_("Thought: {}").format(one_line(text, 400)), "dim")
        case events.Progress(text):
            return Line(one_line(text, 400))
        case events.ToolCall(tool, args):
            return Line(_("Action: {} {}").format(tool, one_line(as_json(args))), "cyan")
        case events.ToolResult():
            return _result_line(event, label)
        case events.Retry(reason, seconds):
            when = _(" in {:.1f} s").format(seconds) if seconds else ""
            return Line(_("Asking again{}: {}").format(when, one_line(_(reason))), "yellow")
        case events.Fallback(model, failed, reason):
            notice = _("Falling back from {} to {}: {}")
            return Line(notice.format(failed, model, one_line(reason)), "yellow")
    return None


def _result_line(result: events.ToolResult, label: str) -> Line:
    heading = _("Observation:")
    if label:
        heading += f" [{label}]"
    text = one_line(result.observation)
    if result.outcome == "ok":
        return Line(f"{heading} {text}", "green")
    explanations = {
        "timeout": _("no result in time; it may still finish"),
        "interrupted": _("interrupted; its outcome is unknown"),
        "repeated": _("not run again"),
    }
    outcome = explanations.get(result.outcome) or _(result.outcome)
    return Line(f"{heading} ({outcome}) {text}".rstrip(), "yellow")


class StepDisplay:
    def __init__(self) -> None:
        self.run_id: str | None = None
        self._spinner: rich.status.Status | None = None
        self._draft = ""
        # Each run's calls, by id, since it last had none running.
        self._calls: dict[_RunPath, dict[str, events.ToolCall]] = defaultdict(dict)
        self._running: Counter[_RunPath] = Counter()

    def show_all(self, stream: Generator[events.Event, None, Result]) -> Result:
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
            case _:
                self._show_line(event, within, indent)

    def _show_line(self, event: events.Event, within: _RunPath, indent: str) -> None:
        line = line_for(event, self._track(event, within))
        if line is None:
            return
        self._erase_spinner()
        print_note(indent + line.text, line.colour)
        # A spinner would overwrite what a tool prints, and the question about approval.
        if not self._running[within]:
            self._show_spinner()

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
