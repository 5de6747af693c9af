"""Answering the rows that are left, several at a time."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator

from react_agent.agent import checked_question
from react_agent.batch.outcome import Answer, Answerer, Outcome, Summary
from react_agent.batch.output import Output
from react_agent.batch.progress import Entry, Progress
from react_agent.errors import AgentError, AuthError, ContentFilterError, ContextError, QuotaError, UsageError
from react_agent.result import Status
from react_agent.threads import off_loop

_MAX_FAILURES = 50  # in a row


class Work:
    def __init__(self, progress: Progress, output: Output, report: Callable[[Summary], object]) -> None:
        self._progress = progress
        self._output = output
        self._report = report
        self._summary = progress.ended()
        self._failures = 0

    async def run(self, answerer: Answerer, concurrency: int) -> Summary:
        self._report(self._summary)
        left = self._summary.rows - self._summary.done
        if not left:
            return self._summary
        entries = self._progress.left()
        async with answerer.connect() as answer:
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
                await self._keep(entry, Outcome.failure(error), earlier=False)
                continue
            outcome, earlier = await answer(entry.run_id, question)
            failure = outcome.exception() if outcome.status == Status.FAILED else None
            if isinstance(failure, AuthError | QuotaError):  # every other row would fail too
                raise failure
            await self._keep(entry, outcome, earlier=earlier)
            self._watch_for_outage(entry, failure)

    async def _keep(self, entry: Entry, outcome: Outcome, *, earlier: bool) -> None:
        await off_loop(self._progress.save, entry, outcome)
        self._summary = self._summary._with(outcome, earlier=earlier)
        self._report(self._summary)

    def _watch_for_outage(self, entry: Entry, failure: AgentError | None) -> None:
        """Rows that have failed before do not count, or they could hold up the rest for ever."""
        if not failure:
            self._failures = 0
        elif not entry.outcome and not isinstance(failure, ContentFilterError | ContextError):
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
