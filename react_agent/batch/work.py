"""Answering the rows that are left, several at a time."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Iterator

from react_agent.batch.outcome import Answer, Answerer, Outcome, Summary
from react_agent.batch.output import Output
from react_agent.batch.progress import Entry, Progress
from react_agent.errors import AgentError, AuthError, ContentFilterError, ContextError, QuotaError, UsageError
from react_agent.run.history import checked_question
from react_agent.run.result import Status
from react_agent.support.threads import off_loop

_MAX_FAILURES, _MAX_REFUSALS = 50, 3  # in a row
_log = logging.getLogger("react_agent")


class Work:
    def __init__(self, progress: Progress, output: Output, report: Callable[[Summary], object]) -> None:
        self._progress = progress
        self._output = output
        self._report = report
        self._summary = progress.ended()
        self._failures = self._refusals = 0
        self._has_worked = False

    async def run(self, answerer: Answerer, concurrency: int) -> Summary:
        self._report(self._summary)
        left = self._summary.rows - self._summary.done
        if not left:
            return self._summary
        entries = self._progress.left()
        other_places = [place for place in self._progress.fact("places") if place != answerer.place]
        async with answerer.connect(other_places) as answer:
            count = min(concurrency, answerer.slots or concurrency, left)
            takers = [asyncio.create_task(self._take(entries, answer)) for _ in range(count)]
            tasks = [*takers, asyncio.create_task(self._refresh_output())]
            try:
                await asyncio.gather(*takers)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
        return self._summary

    async def _take(self, entries: Iterator[Entry], answer: Answer) -> None:
        for entry in entries:
            try:
                question = checked_question(entry.question)
            except UsageError as error:
                await self._keep(entry, Outcome(status="skipped", reason=str(error)), earlier=False)
                continue
            outcome, earlier = await answer(entry.run_id, question)
            await self._keep(entry, outcome, earlier=earlier)
            if outcome.in_doubt and outcome.status != Status.NEEDS_APPROVAL:
                _log.warning(f"Run {entry.run_id} had a tool call cut short. Check whether it took effect.")
            if outcome.status == Status.FAILED:
                self._consider_stopping(entry, outcome.exception())
            else:
                self._has_worked, self._refusals, self._failures = True, 0, 0

    async def _keep(self, entry: Entry, outcome: Outcome, *, earlier: bool) -> None:
        await off_loop(self._progress.save, entry, outcome)
        self._summary = self._summary._with(outcome, earlier=earlier)
        self._report(self._summary)

    def _consider_stopping(self, entry: Entry, failure: AgentError) -> None:
        """Raise it, if every other row would fail too."""
        if isinstance(failure, AuthError):
            # A key that has just worked may not be at fault: a firewall refuses some questions with 403.
            self._refusals += 1
        if isinstance(failure, QuotaError) or self._refusals >= (_MAX_REFUSALS if self._has_worked else 1):
            raise failure
        # Rows that have failed before are likely to again, and say nothing about the service.
        if not entry.outcome and not isinstance(failure, ContentFilterError | ContextError):
            self._failures += 1
            if self._failures >= _MAX_FAILURES and self._summary.done < self._summary.rows:
                raise type(failure)(f"{_MAX_FAILURES} rows in a row failed, so the batch stopped: {failure}")

    async def _refresh_output(self) -> None:
        """However long the file grows, this takes a twentieth of the time at most."""
        pause, written = 1.0, self._summary
        while True:
            await asyncio.sleep(pause)
            if written is not self._summary:
                start, written = time.monotonic(), self._summary
                with contextlib.suppress(AgentError):  # the last write reports it, if it lasts
                    await off_loop(self._output.write, self._progress)
                pause = max(1, 20 * (time.monotonic() - start))
