"""Runs one program on pydantic-monty, which pauses it at each call of a tool."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pydantic_monty as monty

from react_agent.errors import ToolError, UsageError
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.observation import as_text
from react_agent.toolkit.results import CallResult, ProgramAccess, ProgramCall
from react_agent.toolkit.schema import BadArguments
from react_agent.tools.program.source import RESULTS, Code
from react_agent.tools.program.values import arguments_for, data_in, python_name, value_of
from react_agent.tools.program.worker import MOST_OUTPUT, Worker

MOST_CALLS = 1000
_MOST_MEMORY = 512 * 2**20  # bytes
_MOST_NAMED = 40  # tools, in an error. Of more, only those with a similar name are.
_MOST_PAUSES = 10 * MOST_CALLS  # It pauses for a bad call or an unknown name too.
_FAILURES = {"refused": PermissionError, "timeout": TimeoutError}
_FILE = "<python-input-1>"  # Monty's name for the program, which follows the prelude
# A special method cannot pause, so the results that the program may read are given beforehand.
_PRELUDE = f"""
import asyncio, json

class Results:
    def __len__(self):
        return _count
    def __iter__(self):
        raise TypeError(_faults[0])
    def __getitem__(self, number):
        number = number + _count + 1 if number < 0 else number
        if number not in _values:
            raise LookupError(_faults.get(number, _faults[0]))
        return _values[number]

{RESULTS} = Results()
"""

Paused = monty.FunctionSnapshot | monty.NameLookupSnapshot | monty.FutureSnapshot


class Program:
    def __init__(self, text: str, context: ToolContext) -> None:
        access = access_of(context)
        if access.program is None:
            raise UsageError("Only a run can run a program. Give run_python to an agent.")
        self._text = text
        self._code = Code(text)
        self._seconds = context.seconds
        self._access: ProgramAccess = access.program
        self._results: Sequence[CallResult] = access.results
        self._say = partial(access.render, "program")
        names = self._access.tools.names
        exact = {name: tool for name, tool in names.items() if name == python_name(name)}
        self._tools = {python_name(name): tool for name, tool in names.items()} | exact
        self._awaited = self._code.awaited_calls()

        self._worker = Worker()
        self._deferred: dict[int, ProgramCall] = {}  # calls that run once they are awaited
        self._calls = 0
        self._changes: Counter[str] = Counter()  # those that it has made, by their tools

    def run(self) -> str:
        """What it printed and its last value, or a `ToolError` that names the line."""
        try:
            value = self._run_to_end()
        except (monty.MontyError, ToolError) as error:
            raise ToolError(self._failure(error)) from None
        printed = self._worker.printed
        return printed.removesuffix("\n") if value is None else printed + as_text(value)

    def _run_to_end(self) -> Any:
        limits: monty.ResourceLimits = {
            # It ends a little early, so that the model hears why.
            "max_feed_duration_secs": self._seconds * 0.9,
            "max_memory": _MOST_MEMORY,
            "max_suspensions": _MOST_PAUSES,
        }
        policy: monty.OSPolicy = {
            "datetime": self._access.now,
            "random_start": {"seed": self._access.seed},
            "sleep": "zero",
        }
        with (
            monty.Monty(min_processes=1, max_processes=1) as pool,
            pool.checkout(limits=limits, os_policy=policy) as session,
            self._worker.running_as(session.worker_pid),
        ):
            session.feed_run(_PRELUDE, inputs=self._earlier_results())
            functions = {name: _function(name) for name in self._tools.keys() & self._code.names}
            self._access.abandoned.add_done_callback(lambda _: self._worker.stop())
            step = session.feed_start(
                self._text, inputs=functions, print_callback=self._worker.collect
            )
            while not self._worker.has_printed_too_much:
                if not isinstance(step, monty.MontyComplete):
                    step = self._go_on(step)
                elif self._deferred:
                    names = sorted({call.tool for call in self._deferred.values()})
                    raise ToolError(self._say(what="not_awaited", names=names))
                else:
                    return step.output
        raise ToolError(self._say(what="too_much_output", count=MOST_OUTPUT))

    def _earlier_results(self) -> dict[str, Any]:
        count = len(self._results)
        values = {}
        faults = {0: self._say(what="no_result", count=count)}
        for number in self._code.results_read(count):
            result = self._results[number - 1]
            if result.outcome != "ok" or result.omitted or result.withheld:
                faults[number] = self._fault_of(result, f"{RESULTS}[{number}]")
            else:
                values[number] = data_in(result.text)
        return {"_count": count, "_values": values, "_faults": faults}

    def _go_on(self, step: Paused) -> Paused | monty.MontyComplete:
        if isinstance(step, monty.NameLookupSnapshot):
            return step.resume()  # It is a NameError.
        if isinstance(step, monty.FutureSnapshot):
            ids = sorted(step.pending_call_ids)
            outcomes = self._make([self._deferred.pop(call_id) for call_id in ids])
            return step.resume(dict(zip(ids, outcomes, strict=True)))
        if step.is_os_function:
            return step.resume_not_handled()
        name = str(step.function_name)
        tool = self._tools.get(name)
        if not tool:
            tools = self._access.tools
            is_short = len(tools) <= _MOST_NAMED
            names = [each.name for each in tools] if is_short else tools.similar_to(name)
            known = list(map(python_name, names))
            return step.resume(
                {"exception": NameError(self._say(what="name", name=name, known=known))}
            )
        try:
            call = ProgramCall(tool.name, arguments_for(tool, step.args, step.kwargs))
        except BadArguments as error:
            return step.resume({"exception": TypeError(f"{name}: {error}")})
        self._calls += 1
        if self._calls > MOST_CALLS:
            raise ToolError(self._say(what="too_many_calls", count=MOST_CALLS))
        if (step.position.start, step.position.end) in self._awaited:
            self._deferred[step.call_id] = call
            return step.resume({"future": ...})
        [outcome] = self._make([call])
        return step.resume(outcome)

    def _make(self, calls: Sequence[ProgramCall]) -> list[Any]:
        """Have the run make these calls, and give each one's value or exception."""
        outcomes: list[dict[str, Any]] = []
        made = list(zip(calls, self._access.call(calls).result(), strict=True))
        done = (call.tool for call, result in made if result.outcome == "ok")
        self._changes.update(name for name in done if not self._access.tools.only_reads(name))
        for call, result in made:
            if result.omitted:  # No `except` may hide this, since an earlier try saw all of it.
                raise ToolError(self._fault_of(result, call.tool))
            if result.outcome == "ok" and not result.withheld:
                outcomes.append({"return_value": value_of(result)})
            else:
                failure = _FAILURES.get(result.outcome, RuntimeError)
                outcomes.append({"exception": failure(self._fault_of(result, call.tool))})
        return outcomes

    def _fault_of(self, result: CallResult, name: str) -> str:
        what = result.outcome
        if result.omitted or result.withheld:
            what = "fragment" if result.omitted else "withheld"
        return self._say(what=what, name=name, text=result.text)

    def _failure(self, error: monty.MontyError | ToolError) -> str:
        line = None
        message = str(error)
        if self._worker.has_printed_too_much:
            message = self._say(what="too_much_output", count=MOST_OUTPUT)
        elif isinstance(error, monty.MontySyntaxError | monty.MontyRuntimeError):
            lines = [frame.line for frame in error.traceback() if frame.filename == _FILE]
            line = lines[-1] if lines else None
            message = error.display("type-msg")
        return self._say(
            what="failed",
            line=line,
            message=message,
            is_in_callback="cannot suspend" in message,
            printed=self._worker.printed.removesuffix("\n"),
            changes=self._changes,
        )


def _function(name: str) -> Callable[[], None]:
    """Monty takes only its name, and pauses where the program calls it."""

    def stand_in() -> None: ...

    stand_in.__name__ = name
    return stand_in
