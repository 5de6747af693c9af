"""The loop as the pure generator that it is: from a run's records to what it wants next."""

import pytest

from react_agent import Limits, Reason, Usage, tool
from react_agent.errors import ContextError, UsageError
from react_agent.loop.loop import Loop
from react_agent.loop.policy import Policy
from react_agent.loop.requests import Approve, Ask, Execute, Screen, SideBySide
from react_agent.loop.transcript import Transcript
from react_agent.prompts import load_prompts
from react_agent.protocols.react import React
from react_agent.run.history import History
from react_agent.run.reading import Call, Problem, Reading
from react_agent.run.records import (
    AnswerRefused,
    Approval,
    CallStarted,
    Compacted,
    Discarded,
    Ended,
    Observed,
    Paused,
    Replied,
    Screened,
    StepsLeft,
    WrappingUp,
)
from react_agent.run.state import State
from react_agent.toolkit.toolbox import Toolbox

TOOLS = Toolbox(
    tool(lambda key: key, name=name, **flags)
    for name, flags in {
        "look": {"read_only": True},
        "write": {},
        "pay": {"needs_approval": True},
        "quote": {"return_direct": True},
    }.items()
)


def replied(*names, key="a", seconds=0, tokens=0, **reading):
    calls = tuple(Call(name, {"key": f"{key}{n}"}) for n, name in enumerate(names))
    return Replied(Reading(calls=calls, **reading), Usage(prompt_tokens=tokens), seconds)


def ran(name, key="a", text="found"):
    return [replied(name, key=key), CallStarted(0), Observed("ok", text, position=0)]


def loop_after(records, **options):
    protocol = React(load_prompts(None)["en"], TOOLS, small=False, takes_grammar=False)
    transcript = Transcript(protocol, "Well?", history=History(), policy=Policy())
    limits = Limits(steps=4, seconds=60, tokens=1000)
    return Loop(
        state=State(records),
        protocol=protocol,
        transcript=transcript,
        limits=limits,
        policy=Policy(),
        **options,
    )


UNREADABLE = replied(problem=Problem("no_decision"))
THREE_STEPS = [*ran("look", "a"), *ran("look", "b"), *ran("look", "c")]
AT_THE_LIMIT = [*THREE_STEPS, *ran("look", "d")]
LOOPING = [*ran("look"), *ran("look"), replied("look")]

# Each row is a run so far, and either the record that comes next or the kind of request.
NEXT = {
    "a new run": ([], Ask),
    "an answer": ([replied(answer="Yes.")], Ended("Yes.")),
    "a call": ([replied("write")], CallStarted(0)),
    "a result": (ran("write"), Ask),
    "a direct result": (ran("quote"), Ended("found")),
    "a withheld direct result": ([replied("quote"), Observed("ok", withheld=True)], Ask),
    "two lookups": ([replied("look", "look")], SideBySide),
    "a lookup and a change": ([replied("look", "write")], CallStarted(0)),
    "a lookup that was cut short": ([replied("look"), CallStarted(0)], CallStarted(0)),
    "a change that was cut short": (
        [replied("write"), CallStarted(0)],
        Observed("interrupted", position=0),
    ),
    "a call that needs approval": ([replied("pay")], Approve),
    "an approved call": ([replied("pay"), Approval(True, 0)], CallStarted(0)),
    "a refused call": (
        [replied("pay"), Approval(False, 0, "No.")],
        Observed("refused", "No.", position=0),
    ),
    "a refused answer": ([replied(answer="Yes."), AnswerRefused("No.")], Ask),
    "three refused answers": (
        [replied(answer="Yes."), AnswerRefused("")] * 3,
        Ended(reason=Reason.UNREADABLE),
    ),
    "two unreadable replies": ([UNREADABLE] * 2, Ask),
    "three unreadable replies": ([UNREADABLE] * 3, WrappingUp(Reason.UNREADABLE)),
    "one step left": (THREE_STEPS, StepsLeft(1, are_few=True)),
    "one step left, and told so": ([*THREE_STEPS, StepsLeft(1, are_few=True)], Ask),
    "no step left": (AT_THE_LIMIT, WrappingUp(Reason.STEP_LIMIT)),
    "a closing guess": (
        [*AT_THE_LIMIT, WrappingUp(Reason.STEP_LIMIT), replied(answer="Maybe.")],
        Ended(reason=Reason.STEP_LIMIT, best_effort="Maybe."),
    ),
    "a third repeat": (LOOPING, Observed("repeated", position=0)),
    "a repeat that was not run": (
        [*LOOPING, Observed("repeated", position=0)],
        WrappingUp(Reason.REPEATING),
    ),
    "no time for a call": ([replied("write", seconds=60)], Ended(reason=Reason.TIME_LIMIT)),
    "no time for a request": ([Discarded("time", Usage(), 60)], Ended(reason=Reason.TIME_LIMIT)),
    "no tokens": (
        [replied(problem=Problem("too_long"), tokens=1000)],
        Ended(reason=Reason.TOKEN_LIMIT),
    ),
}
NEXT_WITH_HOOKS = {
    "a call": ([replied("pay")], Screen),
    "a screened call": ([replied("pay"), Screened(0)], Approve),
    "an approved call": ([replied("pay"), Screened(0), Approval(True, 0)], CallStarted(0)),
    "an edited call": ([replied("pay"), Screened(0), Approval(True, 0, args={"key": "b"})], Screen),
}


def is_as_expected(step, expected):
    return isinstance(step, expected) if isinstance(expected, type) else step == expected


@pytest.mark.parametrize(("records", "expected"), NEXT.values(), ids=NEXT)
def test_what_comes_next(records, expected):
    assert is_as_expected(next(loop_after(records).run()), expected)


@pytest.mark.parametrize(("records", "expected"), NEXT_WITH_HOOKS.values(), ids=NEXT_WITH_HOOKS)
def test_what_comes_next_when_hooks_see_calls(records, expected):
    assert is_as_expected(next(loop_after(records, screens_calls=True).run()), expected)


def test_a_run_that_has_ended_wants_nothing():
    assert list(loop_after([Ended("Yes.")]).run()) == []


def test_a_call_is_recorded_as_started_before_it_runs():
    steps = loop_after([replied("write")]).run()
    assert next(steps) == CallStarted(0)
    assert isinstance(next(steps), Execute)
    assert steps.send(Observed("ok", "done")) == Observed("ok", "done", position=0)


def test_with_nobody_to_approve_the_run_pauses():
    steps = loop_after([replied("pay")]).run()
    call = next(steps).open_call.call
    assert steps.send(None) == Paused(call, 0)


def test_a_request_only_adds_to_the_one_before_it():
    later = [*THREE_STEPS, StepsLeft(1, are_few=True)]
    first, second = (next(loop_after(records).run()).request for records in (ran("look"), later))
    assert second.messages[: len(first.messages)] == first.messages


def test_a_stop_word_that_cut_a_reply_is_not_sent_again():
    cut = [Discarded("stop_word", Usage(), 0)]
    assert [bool(next(loop_after(records).run()).request.stop) for records in ([], cut)] == [
        True,
        False,
    ]


def test_an_overflow_shortens_the_prompt_if_anything_can_go():
    records = [*ran("look", "a", "word " * 3000), *ran("look", "b"), StepsLeft(2, are_few=True)]
    steps = loop_after(records).run()
    next(steps)
    assert isinstance(steps.throw(ContextError("Too long.")), Compacted)
    steps = loop_after([]).run()
    next(steps)
    with pytest.raises(ContextError):
        steps.throw(ContextError("Too long."))


def test_a_missing_tool_is_named():
    with pytest.raises(UsageError, match="needs the tool fly"):
        next(loop_after([replied("fly")]).run())
