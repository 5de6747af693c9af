"""Shows a run: its steps on stderr as they happen, and then how it ended."""

import contextlib
import sys
from collections import Counter, defaultdict
from collections.abc import Generator
from typing import TYPE_CHECKING

from react_agent import events
from react_agent.cli import terminal
from react_agent.cli.terminal import as_json, one_line, print_note, print_result
from react_agent.errors import AgentError
from react_agent.run.records import Reason
from react_agent.run.result import Result, Status

if TYPE_CHECKING:
    import rich.status

_OUTCOMES = {
    "timeout": "no result in time; it may still finish",
    "interrupted": "interrupted; its outcome is unknown",
    "refused": "refused",
    "repeated": "not run again",
}
_REASONS = {
    Reason.STEP_LIMIT: "the step limit was reached; --max-steps raises it",
    Reason.TIME_LIMIT: "the time limit was reached; --max-seconds raises it",
    Reason.TOKEN_LIMIT: "the token limit was reached; --token-budget raises it",
    Reason.UNREADABLE: "three replies were unreadable or did not fit; `react-agent doctor` tests the model",
    Reason.UNSUPPORTED: "the answer did not follow from the tools' results",
    Reason.REPEATING: "the model kept repeating itself",
}


def show_run(stream: Generator[events.Event, None, Result], *, resumable: bool, json_output: bool) -> Result:
    """Drive a run to its end, and print it. If it is `resumable`, the user is told how to go on with it."""
    display = _StepDisplay()
    try:
        result = display.show_all(stream)
    except (AgentError, KeyboardInterrupt) as error:
        if resumable and display.run_id:
            print_note(f"To carry on later: react-agent resume {display.run_id}", "dim")
        if json_output and isinstance(error, AgentError):
            failure = {"status": Status.FAILED, "answer": None, "error": str(error), "run_id": error.run_id}
            print_result(as_json(failure))
        raise
    if result.reason:
        print_note(f"Gave up ({result.reason}): {_REASONS[result.reason]}.", "red")
    if result.best_effort:
        print_note(f"The model's best guess, which is not an answer: {result.best_effort}", "yellow")
    if result.pending:
        resume = f"react-agent resume {result.run_id} --approve (or --refuse, --reason TEXT, --edit JSON)"
        print_note(f"Needs approval: {terminal.describe_call(result.pending)}", "yellow")
        print_note(f"To go on: {resume if resumable else 'run again with --yes'}", "yellow")
    if result.usage.cached_tokens:
        print_note(terminal.describe_usage(result.usage), "dim")
    if json_output:
        print_result(as_json(result.to_dict()))
    elif result.answer is not None:
        print_result(result.answer)
    return result


class _StepDisplay:
    def __init__(self) -> None:
        self.run_id: str | None = None
        self._spinner: rich.status.Status | None = None
        self._draft = ""
        # For each run, by the ids of the calls above it: the calls since it last had none running.
        self._calls: dict[tuple[str, ...], dict[str, events.ToolCall]] = defaultdict(dict)
        self._running: Counter[tuple[str, ...]] = Counter()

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

    def _show(self, event: events.Event, within: tuple[str, ...] = (), indent: str = "") -> None:
        match event:
            case events.Started(run_id):
                self.run_id = run_id
                self._show_spinner()
            case events.Nested(tool, inner):
                self._show(
                    inner, (*within, event.id), f"{indent}  [{self._label(within, event.id) or tool}] "
                )
            case events.AnswerText(text) if not indent:
                self._show_spinner((self._draft + text)[-600:])
            case events.AnswerWithdrawn():
                self._show_spinner()
            case _ if step := _text_and_colour(event, self._track(event, within)):
                self._erase_spinner()
                print_note(indent + step[0], step[1])
                # A spinner would overwrite what a tool prints, and the question about approval.
                if not self._running[within]:
                    self._show_spinner()

    def _track(self, event: events.Event, within: tuple[str, ...]) -> str:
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

    def _label(self, within: tuple[str, ...], call_id: str) -> str:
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
            self._spinner = Console(stderr=True).status("", spinner_style="none", refresh_per_second=8)
            self._spinner.start()
        self._spinner.update(Text(terminal.printable(draft), style="dim"))

    def _erase_spinner(self) -> None:
        if self._spinner:
            self._spinner.stop()
            self._spinner = None


def _text_and_colour(event: events.Event, label: str) -> tuple[str, str | None] | None:
    heading = f"Observation: [{label}]" if label else "Observation:"
    match event:
        case events.Thought(text):
            return f"Thought: {one_line(text, 400)}", "dim"
        case events.Progress(text):
            return one_line(text, 400), None
        case events.ToolCall(tool, args):
            return f"Action: {tool} {one_line(as_json(args))}", "cyan"
        case events.ToolResult(_, observation, "ok"):
            return f"{heading} {one_line(observation)}", "green"
        case events.ToolResult(_, observation, outcome):
            note = _OUTCOMES.get(outcome, outcome)
            return f"{heading} ({note}) {one_line(observation)}".rstrip(), "yellow"
        case events.Retry(reason, seconds):
            when = f" in {seconds:.1f} s" if seconds else ""
            return f"Asking again{when}: {one_line(reason)}", "yellow"
        case events.Fallback(model, failed, reason):
            return f"Falling back from {failed} to {model}: {one_line(reason)}", "yellow"
    return None
