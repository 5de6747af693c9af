"""Shows how a run ended: its answer on stdout, and all else on stderr."""

import sys
from collections import defaultdict
from gettext import gettext as _

from react_agent import errors
from react_agent.agent import Agent
from react_agent.cli import terminal
from react_agent.cli.changes import diff_for, show_diff
from react_agent.cli.limits import is_at_limit, options_to_go_on
from react_agent.cli.questions import ask_person, question_of, show_question
from react_agent.cli.steps import RunStream, StepDisplay
from react_agent.cli.store_option import store_flag
from react_agent.cli.terminal import as_json, print_note, print_result
from react_agent.cli.usage import describe_usage
from react_agent.run.records import Reason
from react_agent.run.result import Result, Status
from react_agent.support.language import localized
from react_agent.support.secrets import mask_addresses
from react_agent.support.source import Source
from react_agent.support.text import one_line
from react_agent.usage import Usage, usage_as_data

_LONGEST_RENDERED = 100_000  # characters


def show_run(
    agent: Agent,
    stream: RunStream,
    *,
    resumable: bool,
    json_output: bool,
    in_chat: bool = False,
) -> Result:
    """Drive a run to its end, and print it. If it is `resumable`, say how to go on with it."""
    steps = StepDisplay()
    try:
        result = _with_replies(agent, steps, steps.show_all(stream))
    except (errors.AgentError, KeyboardInterrupt) as error:
        if isinstance(error, errors.AgentError):
            _show_failure(error, json_output=json_output)
        if resumable and steps.run_id:
            words = steps.run_id + store_flag()
            print_note(_("To carry on later: react-agent resume {}").format(words), "dim")
        raise
    _show_usage(result.usage)
    _show_why_unanswered(agent, result)
    if in_chat:
        advice = _advice_in_chat(agent, result)
    elif resumable:
        advice = _command_to_go_on(agent, result)
    else:
        advice = _advice_off_record(agent, result)
    if advice:
        print_note(_("To go on: {}").format(advice), "yellow")
    if json_output:
        print_result(as_json(result.to_dict()))
    elif result.answer is not None:
        _show_answer(result.answer, is_prose=result.output is None)
        _show_sources(result.sources)
    return result


def show_error(error: errors.AgentError) -> None:
    """A service's own words may be in English, so its error gets a translated heading too."""
    kinds = (kind.__name__ for kind in type(error).__mro__)
    heading = next((_(kind) for kind in kinds if _(kind) != kind), "")
    message = heading + mask_addresses(localized(error))
    print_note(_("Error: {message}").format(message=message), "red")


def _with_replies(agent: Agent, steps: StepDisplay, result: Result) -> Result:
    """At a terminal, put each of the model's questions to the person, and go on with the reply."""
    while terminal.can_ask():
        question = question_of(result)
        reply = None if question is None else ask_person(question)
        if reply is None:
            break
        if reply:
            result = steps.show_all(agent.resume_stream(result, reply=reply))
        else:
            result = steps.show_all(agent.resume_stream(result, approve=False))
    return result


def _show_failure(error: errors.AgentError, *, json_output: bool) -> None:
    _show_usage(error.usage)
    if json_output:
        failure = {
            "status": Status.FAILED,
            "answer": None,
            "error": str(error),
            "usage": usage_as_data(error.usage),
            "run_id": error.run_id,
        }
        print_result(as_json(failure))


def _show_usage(usage: Usage) -> None:
    if usage.requests:
        print_note(describe_usage(usage), "dim")


def _show_why_unanswered(agent: Agent, result: Result) -> None:
    if result.reason:
        why = one_line(result.stopped_because or "", 400).rstrip(".。") or _explained(result.reason)
        print_note(_("Gave up ({}): {}.").format(result.reason, why), "red")
    if result.best_effort:
        notice = _("The model's best guess, which is not an answer: {}")
        print_note(notice.format(result.best_effort), "yellow")
    question = question_of(result)
    if question is not None:
        if not terminal.can_ask():  # A terminal has just shown it.
            show_question(question)
    elif result.pending:
        print_note(_("Needs approval: {}").format(terminal.describe_call(result.pending)), "yellow")
        if result.pending.reason:
            print_note(result.pending.reason)
        show_diff(diff_for(agent, result))


def _command_to_go_on(agent: Agent, result: Result) -> str | None:
    resume = f"react-agent resume {result.run_id}{store_flag()}"
    if result.status is Status.NEEDS_INPUT:
        return _("{} --reply TEXT").format(resume)
    if result.status is Status.NEEDS_APPROVAL:
        return _("{} --approve (or --refuse, --reason TEXT, --edit JSON)").format(resume)
    return f"{resume} {options_to_go_on(agent, result)}" if is_at_limit(result) else None


def _advice_off_record(agent: Agent, result: Result) -> str | None:
    if result.status is Status.NEEDS_INPUT:
        return _("run again, with your reply in the question")
    if result.status is Status.NEEDS_APPROVAL:
        return _("run again with {}").format("--yes")
    if is_at_limit(result):
        return _("run again with {}").format(options_to_go_on(agent, result))
    return None


def _advice_in_chat(agent: Agent, result: Result) -> str | None:
    if result.status is Status.NEEDS_INPUT:
        return _("your next message is the reply")
    if is_at_limit(result):
        return _('say "go on", and the next turn sees the work so far')
    return _advice_off_record(agent, result)


def _show_answer(answer: str, *, is_prose: bool) -> None:
    if is_prose and terminal.is_fancy(sys.stdout) and len(answer) < _LONGEST_RENDERED:
        from react_agent.cli.markdown import rendered

        print(rendered(terminal.printable(answer)), flush=True)
    else:
        print_result(answer)


def _show_sources(sources: list[Source]) -> None:
    """A line for each file or web page, with the places in it."""
    places: dict[str, list[str]] = defaultdict(list)
    for source in sources:
        place = _("page {}").format(source.page) if source.page else source.title
        places[str(source.file or source.url)].append(place)
    if places:
        print_note("\n" + _("Sources:"), "dim")
    for name, within in places.items():
        where = one_line("; ".join(place for place in dict.fromkeys(within) if place))
        print_note(f"  {one_line(name, 600)}" + (f" ({where})" if where else ""), "dim")


def _explained(reason: Reason) -> str:
    return {
        Reason.STEP_LIMIT: _("the step limit was reached"),
        Reason.TIME_LIMIT: _("the time limit was reached"),
        Reason.TOKEN_LIMIT: _("the token limit was reached"),
        Reason.UNREADABLE: _(
            "three replies were unreadable or did not fit; `react-agent doctor` tests the model"
        ),
        Reason.UNSUPPORTED: _("the answer did not follow from the tools' results"),
        Reason.REPEATING: _("the model kept repeating itself"),
        Reason.STOPPED: _("a hook stopped the run"),
    }[reason]
