"""Answering the rows that are left, several at a time."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from react_agent.batch.outcome import UNKNOWN_CALL, AnswerRow, RowExecutor, Summary
from react_agent.batch.output import OutputFile
from react_agent.batch.progress import ProgressFile, StoredRow
from react_agent.errors import AgentError, AuthError, ContentFilterError, ContextError, QuotaError
from react_agent.run.result import Status
from react_agent.support.language import phrase
from react_agent.support.threads import off_loop

# The batch stops after so many consecutive ones.
_MAX_FAILURES = 50
_MAX_REFUSALS = 3  # of the key
_log = logging.getLogger("react_agent")


class RowScheduler:
    def __init__(
        self,
        progress: ProgressFile,
        output: OutputFile,
        *,
        report: Callable[[Summary], object],
        at_once: int,
    ) -> None:
        self._progress = progress
        self._output = output
        self._report = report
        self._at_once = at_once
        self._summary = progress.summary()
        self._failures = 0
        self._refusals = 0
        self._has_worked = False
        self.task: asyncio.Task[object] | None = None  # the one that is in `run`

    async def run(self, executor: RowExecutor) -> Summary:
        self.task = asyncio.current_task()
        self._report(self._summary)
        left = self._summary.rows - self._summary.done
        if not left:
            return self._summary
        rows = self._progress.unfinished()
        places = self._progress.metadata()["places"]
        others = [place for place in places if place != executor.records_location]
        async with executor.connect(others, min(self._at_once, left)) as (answer, count):
            answering = [asyncio.create_task(self._answer_rows(rows, answer)) for _ in range(count)]
            tasks = [*answering, asyncio.create_task(self._refresh_output())]
            try:
                await asyncio.gather(*answering)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
        return self._summary

    async def _answer_rows(self, rows: Iterator[StoredRow], answer: AnswerRow) -> None:
        for row in rows:
            outcome, had_ended = await answer(row.run_id, row.question)
            await off_loop(self._progress.save, row, outcome)
            self._summary = replace(
                self._summary,
                **{outcome.status: getattr(self._summary, outcome.status) + 1},
                earlier=self._summary.earlier + had_ended,
                tokens=self._summary.tokens + outcome.prompt_tokens + outcome.completion_tokens,
                cached_tokens=self._summary.cached_tokens + outcome.cached_tokens,
            )
            self._report(self._summary)
            is_waiting = outcome.status in (Status.NEEDS_APPROVAL, Status.NEEDS_INPUT)
            if outcome.in_doubt and not is_waiting:
                _log.warning(phrase("Run {}: {}", row.run_id, UNKNOWN_CALL))
            if outcome.status == Status.FAILED:
                self._consider_stopping(row, outcome.exception())
            else:
                self._has_worked = True
                self._refusals = 0
                self._failures = 0

    def _consider_stopping(self, row: StoredRow, failure: AgentError) -> None:
        """Raise the failure if every other row would fail too."""
        if isinstance(failure, AuthError):
            self._refusals += 1
        # A key that has worked may not be at fault: a firewall refuses some questions with 403.
        max_refusals = _MAX_REFUSALS if self._has_worked else 1
        if isinstance(failure, QuotaError) or self._refusals >= max_refusals:
            raise failure
        # Rows that have failed before are likely to again, and say nothing about the service.
        if not row.outcome and not isinstance(failure, ContentFilterError | ContextError):
            self._failures += 1
            if self._failures >= _MAX_FAILURES and self._summary.done < self._summary.rows:
                raise type(failure)(
                    phrase(
                        "{} rows in a row failed, so the batch stopped: {}", _MAX_FAILURES, failure
                    )
                )

    async def _refresh_output(self) -> None:
        """Rewrite the output as rows end, spending at most a twentieth of the time on that."""
        pause = 1.0
        written = self._summary
        while True:
            await asyncio.sleep(pause)
            if written is not self._summary:
                start = time.monotonic()
                written = self._summary
                with contextlib.suppress(AgentError):  # the final write reports a lasting error
                    await off_loop(self._output.write, self._progress)
                pause = max(1, 20 * (time.monotonic() - start))
