"""Answering rows in this process, and stopping without cutting a tool call short."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from react_agent import events
from react_agent.agent import Agent, hosted
from react_agent.batch.outcome import AnswerRow, RowOutcome
from react_agent.batch.setup import setup_of
from react_agent.drivers.host import Host
from react_agent.errors import RunBusyError, StoreError, UnavailableError
from react_agent.loop.requests import Ask, Work
from react_agent.providers.model import backend_of
from react_agent.store.journal import Journal
from react_agent.support.home import is_address
from react_agent.support.language import phrase
from react_agent.support.resources import TOO_MANY_FILES, is_out_of_files, within_file_limit
from react_agent.support.threads import off_loop
from react_agent.toolkit.schema import Schema

_log = logging.getLogger("react_agent")


class LocalExecutor:
    """The `RowExecutor` for an agent. `spare_journal` is used if the agent has no store."""

    def __init__(
        self,
        agent: Agent,
        *,
        host: Host,
        approve: bool | None,
        schema: Schema | None,
        spare_journal: Path,
        grace: float,
    ) -> None:
        self._agent = agent
        self._schema = schema
        self._spare_journal = spare_journal
        self._grace = grace
        self._approve = approve
        self._host = replace(host, gate=self._stop_at_request, on_event=self._stop_before_call)
        self._runs: set[asyncio.Task[Any]] = set()
        self._asking: set[Any] = set()  # the tasks that are waiting for the model
        self._stopping = False
        self.scope: str | None = None
        self.records_location = agent.store.location if agent.store else ""
        self.setup = setup_of(agent)

    @contextlib.asynccontextmanager
    async def connect(self, others: list[str], wanted: int) -> AsyncIterator[tuple[AnswerRow, int]]:
        backend = backend_of(self._agent.model)
        await off_loop(backend.prepare)
        async with contextlib.AsyncExitStack() as opened:
            own = self._agent.store or opened.enter_context(
                contextlib.closing(Journal(self._spare_journal))
            )
            journals = []
            for location in others:
                journal = await off_loop(_if_found, location or str(self._spare_journal))
                if journal:
                    journals.append(opened.enter_context(contextlib.closing(journal)))
                elif location:
                    _log.warning(
                        phrase(
                            "Rows that were left unfinished in {} cannot be found, and start over.",
                            location,
                        )
                    )
            opened.push_async_callback(self._stop)
            at_once = within_file_limit(min(wanted, backend.slots or wanted))
            yield partial(self._answer, own, journals), at_once

    async def _answer(
        self, own: Journal, others: list[Journal], run_id: str, question: str
    ) -> tuple[RowOutcome, bool]:
        journal = await off_loop(_journal_of, run_id, own, others) if others else own
        agent = hosted(self._agent, replace(self._host, journal=journal, run_id=run_id))
        run = asyncio.create_task(agent.arun(question, output=self._schema, approve=self._approve))
        self._runs.add(run)
        await asyncio.wait([run])  # If this wait is cancelled, the run is left for `_stop` to end.
        self._runs.remove(run)
        try:
            return RowOutcome.of(run.result()), False
        except RunBusyError as error:
            return RowOutcome.failure(error, []), False
        except StoreError:
            raise
        except Exception as error:
            cause = UnavailableError(TOO_MANY_FILES) if is_out_of_files(error) else error
            recorded = await off_loop(journal.load, run_id)
            return RowOutcome.failure(cause, recorded.records), False

    async def _stop(self) -> None:
        """Drop the requests in flight, and give running calls the grace period to finish."""
        self._stopping = True
        for run in self._asking:
            run.cancel()
        try:
            if any(not run.done() for run in self._runs - self._asking):
                _log.info(
                    phrase("Stopping. Running tool calls have {:g} seconds to finish.", self._grace)
                )
                await asyncio.wait(self._runs, timeout=self._grace)
        finally:
            for run in self._runs:
                run.cancel()
            await asyncio.gather(*self._runs, return_exceptions=True)

    @contextlib.contextmanager
    def _stop_at_request(self, step: Work) -> Iterator[None]:
        if isinstance(step, Ask):
            if self._stopping:
                raise asyncio.CancelledError
            self._asking.add(asyncio.current_task())
        try:
            yield
        finally:
            self._asking.discard(asyncio.current_task())

    async def _stop_before_call(self, event: events.Event) -> None:
        """The gate would be too late for a call, which by then has been recorded as started."""
        if isinstance(event, events.Nested):
            await self._stop_before_call(event.event)
        elif self._stopping and isinstance(event, events.ToolCall):
            raise asyncio.CancelledError


def _if_found(location: str) -> Journal | None:
    """The journal of an earlier attempt. Its address was recorded without any password."""
    if not is_address(location):
        return Journal(location) if Path(location).is_file() else None
    journal = Journal(location)
    try:
        journal.check()
    except StoreError as error:
        # Unlike a file that is gone, it still has their records. A call must not run twice.
        raise StoreError(
            phrase(
                "This batch's unfinished rows may be in a journal that it used before. "
                "{} If that journal is gone for good, pass --restart to ask every row again.",
                error,
            )
        ) from None
    return journal


def _journal_of(run_id: str, own: Journal, others: list[Journal]) -> Journal:
    """The one that has the run. A run that has been imported into our own goes on there."""
    return next((each for each in (own, *others) if each.has(run_id)), own)
