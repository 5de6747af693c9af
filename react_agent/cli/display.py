"""A run's steps on stderr, as they happen."""

import contextlib
import sys
from collections.abc import Generator
from typing import TYPE_CHECKING

from react_agent import events
from react_agent.cli.terminal import as_json, is_fancy, one_line, print_note, printable, stdout_to_stderr
from react_agent.run.result import Result

if TYPE_CHECKING:
    from rich.live import Live

_NOT_RUN = {
    "timeout": "no result in time; it may still finish",
    "interrupted": "interrupted; its outcome is unknown",
    "refused": "refused",
    "repeated": "not run again",
}


class Display:
    def __init__(self) -> None:
        self.run_id: str | None = None
        self._live: Live | None = None
        self._draft = ""

    def follow(self, stream: Generator[events.Event, None, Result]) -> Result:
        with stdout_to_stderr(), contextlib.closing(stream):
            try:
                for event in stream:
                    if isinstance(event, events.Finished):
                        return event.result
                    self._show(event)
            finally:
                self._clear()
        raise AssertionError("a stream ends with its result")

    def _show(self, event: events.Event, indent: str = "") -> None:
        match event:
            case events.Started(run_id):
                self.run_id = run_id
                self._wait()
            case events.Nested(tool, inner):
                self._show(inner, f"{indent}  [{tool}] ")
            case events.AnswerText(text) if not indent:
                self._wait((self._draft + text)[-600:])
            case events.AnswerWithdrawn():
                self._wait()
            case _ if line := _line(event):
                self._clear()
                print_note(indent + line[0], line[1])
                # While a tool runs, the terminal is left to it and to the question about approval.
                if not isinstance(event, events.ToolCall):
                    self._wait()

    def _wait(self, draft: str = "") -> None:
        """Show a spinner and the answer so far. Both are erased: only a whole answer is printed for good."""
        self._draft = draft
        if not is_fancy(sys.stderr):
            return
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        if not self._live:
            self._live = Live(console=Console(stderr=True), transient=True, refresh_per_second=8)
            self._live.start()
        spinner = Spinner("dots", Text(printable(draft), style="dim"))
        spinner.start_time = 0  # so that each new one turns in step with the last
        self._live.update(spinner)

    def _clear(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None


def _line(event: events.Event) -> tuple[str, str | None] | None:
    match event:
        case events.Thought(text):
            return f"Thought: {one_line(text, 400)}", "dim"
        case events.Progress(text):
            return one_line(text, 400), None
        case events.ToolCall(tool, args):
            return f"Action: {tool} {one_line(as_json(args))}", "cyan"
        case events.ToolResult(_, observation, "ok"):
            return f"Observation: {one_line(observation)}", "green"
        case events.ToolResult(_, observation, outcome):
            return (
                f"Observation: ({_NOT_RUN.get(outcome, outcome)}) {one_line(observation)}".rstrip(),
                "yellow",
            )
        case events.Retry(reason, seconds):
            when = f" in {seconds:.1f} s" if seconds else ""
            return f"Asking again{when}: {one_line(reason)}", "yellow"
    return None
