"""Shows a run: its steps on stderr as they happen, and then how it ended."""

import contextlib
import sys
from collections import Counter, defaultdict
from collections.abc import Generator
from gettext import gettext as _
from typing import TYPE_CHECKING

from react_agent import errors, events
from react_agent.cli import terminal
from react_agent.cli.terminal import as_json, print_note, print_result
from react_agent.run.records import Reason
from react_agent.run.result import Result, Status
from react_agent.support.secrets import mask_addresses
from react_agent.support.source import Source
from react_agent.support.text import one_line

if TYPE_CHECKING:
    import rich.status

_LONGEST_RENDERED = 100_000  # characters


def show_run(
    stream: Generator[events.Event, None, Result], *, resumable: bool, json_output: bool
) -> Result:
    """Drive a run to its end, and print it. If it is `resumable`, the user is told how to go on with it."""
    display = _StepDisplay()
    try:
        result = display.show_all(stream)
    except (errors.AgentError, KeyboardInterrupt) as error:
        if resumable and display.run_id:
            print_note(_("To carry on later: react-agent resume {}").format(display.run_id), "dim")
        if json_output and isinstance(error, errors.AgentError):
            failure = {
                "status": Status.FAILED,
                "answer": None,
                "error": str(error),
                "run_id": error.run_id,
            }
            print_result(as_json(failure))
        raise
    if result.reason:
        print_note(_("Gave up ({}): {}.").format(result.reason, _explained(result.reason)), "red")
    if guess := result.best_effort:
        print_note(_("The model's best guess, which is not an answer: {}").format(guess), "yellow")
    if result.pending:
        resume = f"react-agent resume {result.run_id} --approve (or --refuse, --reason TEXT, --edit JSON)"
        print_note(_("Needs approval: {}").format(terminal.describe_call(result.pending)), "yellow")
        print_note(
            _("To go on: {}").format(resume if resumable else _("run again with --yes")), "yellow"
        )
    if result.usage.cached_tokens:
        print_note(terminal.describe_usage(result.usage), "dim")
    if json_output:
        print_result(as_json(result.to_dict()))
    elif result.answer is not None:
        _show_answer(result.answer, result.sources, is_prose=result.output is None)
    return result


def show_error(error: errors.AgentError) -> None:
    """An error's own words stay as --json gives them. A catalogue may put a heading of its kind first."""
    kinds = (kind.__name__ for kind in type(error).__mro__)
    heading = next((_(kind) for kind in kinds if _(kind) != kind), "")
    print_note(_("Error: {message}").format(message=heading + mask_addresses(str(error))), "red")


def _show_answer(answer: str, sources: list[Source], *, is_prose: bool) -> None:
    if is_prose and terminal.is_fancy(sys.stdout) and len(answer) < _LONGEST_RENDERED:
        from react_agent.cli.markdown import rendered

        print(rendered(terminal.printable(answer)), flush=True)
    else:
        print_result(answer)
    places: dict[str, list[str]] = defaultdict(list)
    for each in sources:
        places[str(each.file or each.url)].append(
            _("page {}").format(each.page) if each.page else each.title
        )
    if places:
        print_note("\n" + _("Sources:"), "dim")
    for name, within in places.items():
        where = one_line("; ".join(filter(None, dict.fromkeys(within))))
        print_note(f"  {one_line(name, 600)}" + (where and f" ({where})"), "dim")


def _explained(reason: Reason) -> str:
    return {
        Reason.STEP_LIMIT: _("the step limit was reached; --max-steps raises it"),
        Reason.TIME_LIMIT: _("the time limit was reached; --max-seconds raises it"),
        Reason.TOKEN_LIMIT: _("the token limit was reached; --token-budget raises it"),
        Reason.UNREADABLE: _(
            "three replies were unreadable or did not fit; `react-agent doctor` tests the model"
        ),
        Reason.UNSUPPORTED: _("the answer did not follow from the tools' results"),
        Reason.REPEATING: _("the model kept repeating itself"),
    }[reason]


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
                    inner,
                    (*within, event.id),
                    f"{indent}  [{self._label(within, event.id) or tool}] ",
                )
            case events.AnswerText(text) if not indent:
                self._show_spinner((self._draft + text)[-600:])
            case events.AnswerWithdrawn():
                self._show_spinner()
            case _ if step := text_and_colour(event, self._track(event, within)):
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
            self._spinner = Console(stderr=True).status(
                "", spinner_style="none", refresh_per_second=8
            )
            self._spinner.start()
        self._spinner.update(Text(terminal.printable(draft), style="dim"))

    def _erase_spinner(self) -> None:
        if self._spinner:
            self._spinner.stop()
            self._spinner = None


def text_and_colour(event: events.Event, label: str = "") -> tuple[str, str | None] | None:
    heading = _("Observation:") + (label and f" [{label}]")
    match event:
        case events.Thought(text):
            return _("Thought: {}").format(one_line(text, 400)), "dim"
        case events.Progress(text):
            return one_line(text, 400), None
        case events.ToolCall(tool, args):
            return _("Action: {} {}").format(tool, one_line(as_json(args))), "cyan"
        case events.ToolResult(observation=observation, outcome="ok"):
            return f"{heading} {one_line(observation)}", "green"
        case events.ToolResult(observation=observation, outcome=outcome):
            note = {
                "timeout": _("no result in time; it may still finish"),
                "interrupted": _("interrupted; its outcome is unknown"),
                "repeated": _("not run again"),
            }.get(outcome) or _(outcome)
            return f"{heading} ({note}) {one_line(observation)}".rstrip(), "yellow"
        case events.Retry(reason, seconds):
            when = _(" in {:.1f} s").format(seconds) if seconds else ""
            return _("Asking again{}: {}").format(when, one_line(_(reason))), "yellow"
        case events.Fallback(model, failed, reason):
            return _("Falling back from {} to {}: {}").format(
                failed, model, one_line(reason)
            ), "yellow"
    return None
