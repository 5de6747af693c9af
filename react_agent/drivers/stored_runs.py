"""Opens a run in the journal. A run of a session first waits its turn, and is given the turns before it."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from react_agent.drivers.config import Config
from react_agent.drivers.driver import Driver
from react_agent.errors import RunBusyError
from react_agent.run.records import Run
from react_agent.run.result import Status
from react_agent.store import sessions
from react_agent.store.database import RunLock
from react_agent.store.journal import Journal, OpenRun

_POLL_SECONDS = 0.05


async def begin(journal: Journal, run: Run, config: Config, driver: Driver) -> OpenRun:
    # A run's place in its session is the one that it is stored in, so the turn comes first.
    turn = await _turn(journal, run, config, driver)
    open = journal.begin_or_take if config.hosting.run_id else journal.begin
    return await _opened(journal, partial(open, run), turn, config, driver)


async def take(
    journal: Journal, which: Run | str | None, config: Config, driver: Driver
) -> OpenRun:
    return await _opened(
        journal, partial(_take, journal, which, config.session), None, config, driver
    )


async def _opened(
    journal: Journal,
    open: Callable[[], OpenRun],
    turn: RunLock | None,
    config: Config,
    driver: Driver,
) -> OpenRun:
    opened: Future[OpenRun] = Future()
    try:
        await driver.block(lambda: opened.set_result(open()))
        stored, run = opened.result(), opened.result().run
        turn = turn or await _turn(journal, run, config, driver)
        if run.session:
            run.history = await driver.block(sessions.history_of, journal, run)
            run.waiting_elsewhere = await driver.block(sessions.waiting_calls, journal, run)
    except BaseException:
        # If the task is cancelled, its thread goes on, and the run that it opens must still be closed.
        opened.add_done_callback(lambda _: opened.result().close(Status.CANCELLED, None))
        if turn:
            turn.release(delete_file=False)
        raise
    stored.turn = turn
    return stored


def _take(journal: Journal, which: Run | str | None, session: str | None) -> OpenRun:
    if not isinstance(which, Run):
        return journal.take(which if session is None else sessions.find(journal, session, which))
    if not which.has_travelled:
        return journal.take(which.id)
    stored = journal.begin_or_take(replace(which, records=which.records.copy()))
    records = stored.run.records
    if (
        records == which.records[: len(records)]
    ):  # it has gone on elsewhere since this journal saw it
        for record in which.records[len(records) :]:
            stored.append(record, None)
            records.append(record)
    return stored


async def _turn(journal: Journal, run: Run, config: Config, driver: Driver) -> RunLock | None:
    deadline = time.monotonic() + config.limits.seconds
    while run.session:
        try:
            return sessions.lock(journal, run.session)
        except RunBusyError:
            if time.monotonic() > deadline:
                raise
        await driver.sleep(_POLL_SECONDS)
    return None
